"""Each requirement is exercised, and one bug that is planted in the reference shows as that one bug."""

import json
import os
import shlex
from fnmatch import fnmatch

import pytest
from support import BUILD, CORPUS, MAIN_ARCHES, ROOT, check, framecheck, run

CATALOGUE = json.loads(framecheck("requirements", "--json").stdout)["requirements"]
RECORDINGS = sorted(path for pattern in ("cfi_*", "preserved-*", "leaf-*", "alloca-*", "signal_at_entry-*", "noreturn-*") for path in (CORPUS / "aarch64").glob(pattern))

# What is planted where. The variable BUGS chooses among them when the adapter runs.
HOOKS = {
    "unwind/expression.c": [("\tswitch (op) {\n\tcase OP_LIT0 ... OP_LIT31:", 'if (has_bug("op", op)) return walk_fail(e->walk, FC_STOP_BAD_CFI);'
                             'if (has_bug("fatal", op)) abort();')],
    "tables/instructions.c": [("\tswitch (opcode) {\n\tcase CFA_ADVANCE_LOC ...", 'if (has_bug("cfa", opcode)) cursor_fail(code);')],
    "tables/fde.c": [("\tif (version != 1 && version != 3", 'if (has_bug("version", version) || (has_bug("letter", 76) && strchr(augmentation, 76))) return false;')],
}
SWITCH = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static int has_bug(const char *kind, int number)
{
    char word[40];
    snprintf(word, sizeof(word), " %s:%d ", kind, number);
    return !!strstr(getenv("BUGS"), word);
}
"""
OPERATIONS = {"addr": 0x03, "deref": 0x06, "const1u": 0x08, "const1s": 0x09, "const2u": 0x0a, "const2s": 0x0b, "const4u": 0x0c, "const4s": 0x0d,
              "const8u": 0x0e, "const8s": 0x0f, "constu": 0x10, "consts": 0x11, "dup": 0x12, "drop": 0x13, "over": 0x14, "pick": 0x15, "swap": 0x16,
              "rot": 0x17, "xderef": 0x18, "abs": 0x19, "and": 0x1a, "div": 0x1b, "minus": 0x1c, "mod": 0x1d, "mul": 0x1e, "neg": 0x1f, "not": 0x20,
              "or": 0x21, "plus": 0x22, "plus-uconst": 0x23, "shl": 0x24, "shr": 0x25, "shra": 0x26, "xor": 0x27, "bra": 0x28, "eq": 0x29, "ge": 0x2a,
              "gt": 0x2b, "le": 0x2c, "lt": 0x2d, "ne": 0x2e, "skip": 0x2f, "bregx": 0x92, "deref-size": 0x94, "xderef-size": 0x95, "nop": 0x96}
INSTRUCTIONS = {"offset-extended": 0x05, "restore-extended": 0x06, "register": 0x09, "def-cfa-register": 0x0d, "offset-extended-sf": 0x11,
                "def-cfa-sf": 0x12, "def-cfa-offset-sf": 0x13, "val-offset": 0x14, "val-offset-sf": 0x15, "gnu-args-size": 0x2e,
                "gnu-negative-offset-extended": 0x2f, "set-loc": 0x01, "advance-loc1": 0x02, "advance-loc2": 0x03, "advance-loc4": 0x04}
BUGS = {**{f"op-{name}": f"op:{code}" for name, code in OPERATIONS.items()}, **{f"cfa-{name}": f"cfa:{code}" for name, code in INSTRUCTIONS.items()},
        "rule-same-value": "cfa:8", "cie-version-3": "version:3", "cie-version-4": "version:4", "cie-lsda": "letter:76"}


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    for name, hooks in HOOKS.items():
        source = (ROOT / "harness" / name).read_text()
        for place, code in hooks:
            assert source.count(place) == 1
            source = source.replace(place, code + place)
        (folder / os.path.basename(name)).write_text(SWITCH + source)
    run(*shlex.split(os.environ["FC_COMPILE"]), "-w", "-O0", "-o", folder / "adapter", *folder.glob("*.c"), "harness/adapters/reference.c",
        "harness/adapters/kit_holdings.c", "harness/adapters/kit_backtrace.c", BUILD / "libharness.a", *shlex.split(os.environ["FC_LIBS"]), cwd=ROOT)
    return lambda *bugs: shlex.join(["env", f"BUGS= {' '.join(bugs)} ", str(folder / "adapter")])


def failed(report):
    return {outcome["name"] for outcome in report["requirements"] if outcome["outcome"] == "failed"}


@pytest.mark.parametrize("name", BUGS)
def test_one_bug_is_charged_to_its_requirement_and_no_other(planted, name):
    report = check("--unwinder", planted(BUGS[name]), "-j1", *RECORDINGS, status=1)
    assert [bug["requirements"] for bug in report["bugs"]] == [[name]] and failed(report) == {name}


@pytest.mark.parametrize("first, second", [("op-abs", "op-rot"), ("op-shl", "cfa-def-cfa-sf"), ("cie-version-4", "cfa-def-cfa-register")])
def test_two_bugs_show_as_two_across_targets_and_layouts(planted, first, second):
    report = check("--unwinder", planted(BUGS[first], BUGS[second]), "--layout=all", *RECORDINGS, *(CORPUS / "x86_64").glob("cfi_*"), status=1)
    assert sorted(bug["requirements"] for bug in report["bugs"]) == sorted([[first], [second]])
    assert all(bug["arches"] == ["aarch64", "x86_64"] for bug in report["bugs"])


def test_a_crash_is_charged_to_its_step_and_its_example_shows_it(planted):
    [bug] = check("--unwinder", planted(f"fatal:{OPERATIONS['rot']}"), *RECORDINGS, status=1)["bugs"]
    assert bug["requirements"] == ["op-rot"] and "SIGABRT" in bug["detail"]
    assert "verdict crash" in run(*shlex.split(bug["command"])).stdout


def test_a_known_bug_covers_its_own_faults_and_no_others_with_that_symptom(planted, tmp_path):
    (tmp_path / "reference.expect").write_text("[abs]\nrequirement = op-abs\nverdict = lost-register short\nreason = Planted.\n")
    fresh = tmp_path / "fresh.fcr"
    fresh.write_bytes((CORPUS / "aarch64/cfi_operations-pie.fcr").read_bytes())
    framecheck("expect", "--expect", tmp_path, "--unwinder", planted(BUGS["op-abs"]), fresh)
    assert [bug["known"] for bug in check("--expect", tmp_path, "--unwinder", planted(BUGS["op-abs"]), fresh)["bugs"]] == [True]
    report = check("--expect", tmp_path, "--unwinder", planted(BUGS["op-abs"], BUGS["op-rot"]), fresh, status=1)
    assert [(bug["requirements"], bug["known"]) for bug in report["bugs"]] == [(["op-rot"], False), (["op-abs"], True)]


def test_diff_names_the_bugs_that_came_and_went(planted, tmp_path):
    for name in ("op-abs", "op-rot"):
        (tmp_path / name).write_text(json.dumps(check("--unwinder", planted(BUGS[name]), *RECORDINGS, status=1)))
    diff = json.loads(framecheck("diff", "--format=json", tmp_path / "op-abs", tmp_path / "op-rot", status=1).stdout)
    assert [{title for line in diff[key] for title in line["bugs"]} for key in ("fixed", "broke")] == [{"op-abs fails"}, {"op-rot fails"}]
    assert "New bugs:\n  reference: op-rot fails" in framecheck("diff", tmp_path / "op-abs", tmp_path / "op-rot", status=1).stdout


def test_jobs_and_shards_do_not_change_the_charges(planted, tmp_path):
    arguments = ["--unwinder", planted(BUGS["op-abs"], BUGS["cfa-def-cfa-register"], "fatal:23"), *RECORDINGS]
    whole = check("-j1", *arguments, status=1)
    for shard in (1, 2, 3):
        (tmp_path / str(shard)).write_text(json.dumps(check("--shard", f"{shard}/3", *arguments, status=None)))
    merged = json.loads(framecheck("merge", "--format=json", *sorted(tmp_path.iterdir()), status=1).stdout)
    assert len(whole["bugs"]) == 3 and check("-j3", *arguments, status=1) == whole
    assert (merged["bugs"], merged["requirements"]) == (whole["bugs"], whole["requirements"])


def test_every_format_can_say_which_requirement_fails(planted):
    arguments = ["check", "--unwinder", planted(BUGS["op-abs"]), "--tests=requirements", *RECORDINGS]
    tap = framecheck(*arguments, "--format=tap", status=1).stdout
    assert [line.split()[-1] for line in tap.splitlines() if line.startswith("not ok")] == ["reference/aarch64/op-abs"]
    assert framecheck(*arguments, "--format=junit", status=1).stdout.count("<failure") == 1
    [row] = [line for line in framecheck(*arguments, "--format=html", status=1).stdout.splitlines() if "id=req-op-abs>" in line]
    assert "class=most" in row and "#bug-1" in row


@pytest.mark.parametrize("arch", MAIN_ARCHES)
def test_the_corpus_exercises_every_requirement_in_the_fixture_that_it_names(arch):
    wanted = [entry for entry in CATALOGUE if arch in entry["arches"]]
    assert len(wanted) >= 80
    unmet = []
    for fixture in {entry["fixture"] for entry in wanted}:
        recordings = [path for path in (CORPUS / arch).glob("*.fcr") if fnmatch(path.stem.split("-")[0], fixture)]
        unwinders = ["--unwinder=reference", *(["--unwinder=reference-sframe"] if any("sframe" in path.name for path in recordings) else [])]
        report = check(*unwinders, "--layout=all", *recordings) if recordings else {"requirements": []}
        met = {outcome["name"] for outcome in report["requirements"] if outcome["outcome"] == "met" and outcome["steps"]}
        unmet += [entry["name"] for entry in wanted if entry["fixture"] == fixture and entry["name"] not in met]
    cases = check("--unwinder=reference", "--suite=all", "-j1", CORPUS / arch / "preserved-static.fcr")["requirements"]
    assert set(unmet) - {outcome["name"] for outcome in cases if outcome["outcome"] == "met"} == set()


def test_elfutils_comes_out_as_its_bugs_on_one_screen():
    arguments = ["--unwinder=elfutils@0.196", *(CORPUS / arch for arch in MAIN_ARCHES)]
    assert framecheck("check", *arguments, status=1).stdout.count("\n") <= 60
    report = check(*arguments, status=1)
    bugs = report["bugs"]
    assert len({bug["id"] for bug in bugs}) == len(bugs) < 15
    assert sum(bug["faults"] for bug in bugs if not bug["requirements"]) < sum(bug["faults"] for bug in bugs) / 100
    assert {"outcome": "blocked", "name": "op-abs", "arch": "s390x"}.items() <= next(
        outcome for outcome in report["requirements"] if (outcome["name"], outcome["arch"]) == ("op-abs", "s390x")).items()
