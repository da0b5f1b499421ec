"""A feature that the reference lacks shows as that one bug, in every format and however the run is split."""

import json
import shlex

import pytest
from support import BUILD, CORPUS, MAIN_ARCHES, check, framecheck, run, wrong_adapter

RECORDINGS = sorted(path for pattern in ("cfi_*", "preserved-*", "leaf-*", "alloca-*", "signal_at_entry-*", "noreturn-*") for path in (CORPUS / "aarch64").glob(pattern))


def lacking(*features):
    return shlex.join(["env", f"FRAMECHECK_LACKS={' '.join(features)}", str(BUILD / "weakened/adapter")])


@pytest.mark.parametrize("first, second", [("op-abs", "op-rot"), ("op-shl", "cfa-def-cfa-sf"), ("cie-version-4", "cfa-def-cfa-register")])
def test_two_bugs_show_as_two_across_targets_and_layouts(first, second):
    report = check("--unwinder", lacking(first, second), "--layout=all", *RECORDINGS, *(CORPUS / "x86_64").glob("cfi_*"), status=1)
    assert sorted(bug["requirements"] for bug in report["bugs"]) == sorted([[first], [second]])
    assert all(bug["arches"] == ["aarch64", "x86_64"] for bug in report["bugs"])


def test_a_refusal_is_charged_to_the_step_that_causes_it():
    unwinder = "env FRAMECHECK_LACKS=op-abs " + wrong_adapter("all-or-nothing", "weakened/adapter")
    report = check("--unwinder", unwinder, CORPUS / "aarch64/cfi_operations-pie.fcr", status=1)
    assert [bug["requirements"] for bug in report["bugs"] if bug["faults"]] == [["op-abs"]]


def test_a_known_bug_covers_its_own_faults_and_no_others_with_that_symptom(tmp_path):
    (tmp_path / "reference.expect").write_text("[abs]\nrequirement = op-abs\nverdict = lost-register short wrong-frame\nreason = Planted.\n")
    fresh = tmp_path / "fresh.fcr"
    fresh.write_bytes((CORPUS / "aarch64/cfi_operations-pie.fcr").read_bytes())
    framecheck("expect", "--expect", tmp_path, "--unwinder", lacking("op-abs"), fresh)
    assert [bug["known"] for bug in check("--expect", tmp_path, "--unwinder", lacking("op-abs"), fresh)["bugs"]] == [True]
    report = check("--expect", tmp_path, "--unwinder", lacking("op-abs", "op-rot"), fresh, status=1)
    assert [(bug["requirements"], bug["known"]) for bug in report["bugs"]] == [(["op-rot"], False), (["op-abs"], True)]


def test_diff_names_the_bugs_that_came_and_went(tmp_path):
    for name in ("op-abs", "op-rot"):
        (tmp_path / name).write_text(json.dumps(check("--unwinder", lacking(name), *RECORDINGS, status=1)))
    diff = json.loads(framecheck("diff", "--format=json", tmp_path / "op-abs", tmp_path / "op-rot", status=1).stdout)
    assert [{title for line in diff[key] for title in line["bugs"]} for key in ("fixed", "broke")] == [{"op-abs fails"}, {"op-rot fails"}]
    assert "New bugs:\n  reference: op-rot fails" in framecheck("diff", tmp_path / "op-abs", tmp_path / "op-rot", status=1).stdout


def test_jobs_and_shards_do_not_change_the_charges(tmp_path):
    arguments = ["--unwinder", lacking("op-abs", "cfa-def-cfa-register", "op-rot"), *RECORDINGS]
    whole = check("-j1", *arguments, status=1)
    for shard in (1, 2, 3):
        (tmp_path / str(shard)).write_text(json.dumps(check("--shard", f"{shard}/3", *arguments, status=None)))
    merged = json.loads(framecheck("merge", "--format=json", *sorted(tmp_path.iterdir()), status=1).stdout)
    assert len(whole["bugs"]) == 3 and check("-j3", *arguments, status=1) == whole
    assert (merged["bugs"], merged["requirements"]) == (whole["bugs"], whole["requirements"])


def test_every_format_can_say_which_requirement_fails():
    arguments = ["check", "--unwinder", lacking("op-abs"), "--tests=requirements", *RECORDINGS]
    tap = framecheck(*arguments, "--format=tap", status=1).stdout
    assert [line.split()[-1] for line in tap.splitlines() if line.startswith("not ok")] == ["reference/aarch64/op-abs"]
    assert framecheck(*arguments, "--format=junit", status=1).stdout.count("<failure") == 1
    [row] = [line for line in framecheck(*arguments, "--format=html", status=1).stdout.splitlines() if "id=req-op-abs>" in line]
    assert "#bug-1" in row


def test_outcomes_are_the_same_whatever_else_is_checked(tmp_path):
    (tmp_path / "reference.expect").write_text("[abs]\nrequirement = cfa-by-sp\nverdict = lost-register short wrong-frame\nreason = Misplaced.\n")
    runs = [["--suite=probes", RECORDINGS[0]], RECORDINGS[:1], ["--layout=perf", "--stack-bytes=64", *RECORDINGS], ["--expect", tmp_path, *RECORDINGS]]
    outcomes = [{row["name"]: (row["outcome"], row["blocked_by"]) for row in check("--unwinder", lacking("cfa-by-expression"), *arguments, status=None)["requirements"]
                 if row["probed"]} for arguments in runs]
    assert outcomes[1:] == outcomes[:-1] and outcomes[0]["cfa-by-expression"] == ("failed", None)
    assert ("blocked", "cfa-by-expression") in outcomes[0].values()


def test_probes_add_nothing_to_the_counts_and_fail_only_their_own_suite():
    arguments = ["--unwinder", lacking("op-abs"), CORPUS / "aarch64/leaf-static.fcr"]
    report, without = check(*arguments), check("--no-probes", *arguments)
    assert [(bug["requirements"], bug["fails"], bug["samples"]) for bug in report["bugs"]] == [(["op-abs"], False, 0)]
    assert (report["results"], report["findings"]) == (without["results"], without["findings"]) and not without["bugs"]
    [bug] = check("--suite=probes", *arguments, status=1)["bugs"]
    assert "The unwinder is at fault" in run(*shlex.split(bug["command"])).stdout


def test_an_optional_requirement_fails_only_a_strict_run():
    arguments = ["--unwinder", lacking("op-xderef"), CORPUS / "aarch64/cfi_operations-pie.fcr"]
    assert [(bug["level"], bug["fails"], bug["samples"] > 0) for bug in check(*arguments)["bugs"]] == [("optional", False, True)]
    check("--strict", *arguments, status=1)


def test_bugs_are_ranked_by_level_and_the_counts_of_a_report_agree():
    arguments = ["--unwinder", lacking("op-abs", "default-float", "cfa-by-other-register"), *RECORDINGS]
    assert [bug["requirements"] for bug in check(*arguments, status=1)["bugs"]] == [["cfa-by-other-register"], ["default-float"], ["op-abs"]]
    text = framecheck("check", *arguments, status=1).stdout
    assert "reference: 3 bugs, 3 new" in text and "Bugs: 3 new, 0 known" in text


def test_another_version_s_bug_is_called_fixed_only_where_its_probes_pass(tmp_path):
    entry = "[abs]\nrequirement = op-abs\nverdict = lost-register short wrong-frame\nreason = Planted.\n"
    (tmp_path / "reference@1.pins").write_text("[declared]\n")

    def says_fixed(text, *arguments):
        (tmp_path / "reference.expect").write_text(text)
        return "fixed in" in framecheck("check", "--expect", tmp_path, *arguments, CORPUS / "aarch64/cfi_operations-pie.fcr", status=None).stdout

    versioned = ["--unwinder", wrong_adapter("declares name=wrong as name=reference\nversion=2")]
    assert says_fixed(entry, *versioned)
    assert not says_fixed(entry, *versioned, "--no-probes")
    assert not says_fixed(entry + "arch = aarch64 s390x\n", *versioned)


def test_a_bug_of_some_cases_is_not_called_fixed_by_whole_samples(tmp_path):
    (tmp_path / "reference@1.pins").write_text("[declared]\n")
    (tmp_path / "reference.expect").write_text("[cut]\nrequirement = saved-integer\ncase = perf-preferred-mask\nverdict = short\nreason = Planted.\n")
    versioned = wrong_adapter("declares name=wrong as name=reference\nversion=2")
    said = framecheck("check", "--expect", tmp_path, "--unwinder", versioned, "--suite=replay", "--suite=malformed", "--case=perf-preferred-mask",
                      CORPUS / "m68k/preserved-static.fcr", status=None).stdout
    assert "not-run" in said and "fixed in" not in said


def test_a_regression_is_not_charged_to_a_requirement_that_is_known_to_fail(tmp_path):
    recording = CORPUS / "aarch64/cfi_operations-pie.fcr"
    framecheck("expect", "--expect", tmp_path, "--unwinder", lacking("op-abs"), "--suite=replay", "--suite=probes", recording, status=None)
    for path in tmp_path.glob("*.expect"):
        path.write_text(path.read_text().replace("TODO", "Planted."))
    report = check("--expect", tmp_path, "--unwinder", lacking("op-abs", "first-of-row"), recording, status=1)
    assert [bug["requirements"] for bug in report["bugs"] if not bug["known"]] == [["first-of-row"]]


def test_elfutils_comes_out_as_its_bugs_with_few_unexplained():
    report = check("--unwinder=elfutils@0.196", *(CORPUS / arch for arch in MAIN_ARCHES), status=1)
    bugs = report["bugs"]
    assert len({bug["id"] for bug in bugs}) == len(bugs)
    assert sum(bug["faults"] for bug in bugs if not bug["requirements"]) < sum(bug["faults"] for bug in bugs) / 100
    assert {"outcome": "blocked", "blocked_by": "sample-accepted"}.items() <= next(
        outcome for outcome in report["requirements"] if (outcome["name"], outcome["arch"]) == ("op-abs", "s390x")).items()


def test_a_fault_is_charged_to_the_table_that_is_not_read_and_not_to_a_rule_in_it():
    report = check("--unwinder", lacking("debug-frame", "cfa-def-cfa-register"), CORPUS / "x86_64/alloca-debug.fcr", status=1)
    assert [bug["requirements"] for bug in report["bugs"] if bug["faults"]] == [["debug-frame"]]


def test_a_bug_s_example_has_no_other_cause():
    """So it passes once that one feature is there."""
    report = check("--unwinder", lacking("cfa-restore-state", "first-of-row"), *RECORDINGS, status=1)
    assert len(report["bugs"]) == 2
    for bug in report["bugs"]:
        [other] = {"cfa-restore-state", "first-of-row"} - set(bug["requirements"])
        words = shlex.split(bug["command"])
        check("--unwinder", lacking(other), "--sample", words[words.index("--sample") + 1], words[-1], status=0)
