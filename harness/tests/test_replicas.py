"""The subjects that are given a replica of the process: perf, tools for core files, and the runtimes' unwinders."""

import os
import shlex
import sys

import pytest
from support import BUILD, CHOSEN_MAIN_ARCHES, CORPUS, assert_one_line_error, check, framecheck, wrong_adapter

EXPECT = ["--expect", CORPUS / "expectations", "--allow-unlisted"]
EU_STACK = "core@eu-stack --core {core}"


def verdicts(report):
    [result] = report["results"]
    return result["verdicts"]


def script(folder, text):
    path = folder / "a tool"
    path.write_text(f"#!{sys.executable}\nimport os, subprocess, sys\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("build", ["preserved-pie", "tail_calls-pie"])
def test_perf_gets_whole_stacks_right(build):
    report = check("--unwinder=perf", "--no-probes", CORPUS / "x86_64" / f"{build}.fcr", status=None)
    assert report["results"][0]["layout"] == "perf" and report["results"][0]["whole_stacks"] > 0.4 * report["results"][0]["samples"]
    assert "wrong-frame" not in verdicts(report)


def test_a_crash_of_perf_is_blamed_on_its_sample_and_costs_no_other(tmp_path):
    """The stand-in dies, with all its output, if the real one prints the eighth sample of a file."""
    perf = script(tmp_path, "text = subprocess.run(['perf', *sys.argv[1:]], stdout=subprocess.PIPE, text=True).stdout\n"
                            "if '0.000008:' in text and not os.path.exists(__file__ + str(text.count(':') == 8)):\n"
                            "    open(__file__ + 'False', 'w') if text.count(':') == 8 else None\n"
                            "    os.abort()\nprint(text)")
    report = check("--unwinder", f"perf@{perf}", "--no-probes", "--limit=12", CORPUS / "x86_64/preserved-pie.fcr", status=1)
    assert verdicts(report) == {"crash": 1, "pass": 11}


def test_a_stack_beyond_perfs_limit_is_outside_the_sample():
    [result] = check("--unwinder=perf", "--no-probes", CORPUS / "x86_64/huge_frame-static.fcr", status=None)["results"]
    assert result["evidence"]["outside-sample"]


@pytest.mark.parametrize("arch", CHOSEN_MAIN_ARCHES)
def test_a_command_that_prints_a_cores_frames_is_an_unwinder(arch):
    report = check("--unwinder", EU_STACK, "--no-probes", "--limit=20", CORPUS / arch / "recursion-pie.fcr")
    assert report["unwinders"][0]["name"] == "eu-stack" and report["results"][0]["whole_stacks"] == 20


def test_a_core_tools_registers_and_crashes_are_judged_and_its_files_are_removed(tmp_path):
    recording, environment = CORPUS / "x86_64/leaf-static.fcr", {**os.environ, "TMPDIR": str(tmp_path / "it is {program}")}
    os.mkdir(environment["TMPDIR"])
    tool = shlex.quote(str(script(tmp_path, "text = subprocess.run(['eu-stack', '--core', sys.argv[1]], stdout=subprocess.PIPE, text=True).stdout\n"
                                            "print(text.replace('\\n', ' rbx=0xbad\\n'))\nif sys.argv[2:]: os.abort()")))
    for command, verdict in ((f"{tool} {{core}}", "pass"), (f"--registers=rbx {tool} {{core}}", "wrong-register"),
                             (f"{tool} {{core}} die", "crash"), ("true {core}", "unsupported")):
        assert verdicts(check("--unwinder", f"core@{command}", "--sample=20", recording, env=environment, status=None)) == {verdict: 1}
    assert os.listdir(environment["TMPDIR"]) == []


@pytest.mark.parametrize("argument, word", [("core", "command"), ("core@eu-stack", "{core}"), ("core@no-such-tool {core}", "no such program"),
                                            ("core@--registers=rbz eu-stack {core}", "registers"), ("lldb@/nowhere", "SUBJECTS=lldb")])
def test_a_bad_name_is_one_line(argument, word):
    assert_one_line_error(framecheck("check", "--unwinder", argument, CORPUS / "x86_64/leaf-static.fcr", status=2), word)


def test_an_adapter_that_is_unable_ends_the_run_and_blames_nobody():
    done = framecheck("check", "--unwinder", EU_STACK, CORPUS / "x86_64/leaf-static.fcr", env={**os.environ, "TMPDIR": "/nonexistent"}, status=2)
    assert_one_line_error(done, "cannot be asked", "TMPDIR")


@pytest.mark.parametrize("arch", CHOSEN_MAIN_ARCHES)
def test_libgcc_has_only_its_known_bugs_and_no_artefact_of_the_replay(arch):
    names = ["preserved-shared", "anonymous_code-static", "signal_other_stack-static", "wrong_cfi-static", "pointer_auth-static", "replaced_library-static"]
    report = check("--unwinder=libgcc", *EXPECT, *(path for name in names for path in (CORPUS / arch).glob(f"{name}.fcr")))
    assert [bug for bug in report["bugs"] if not bug["known"] and bug["level"] != "optional"] == []
    [result] = check("--unwinder=libgcc", "--no-probes", CORPUS / arch / "preserved-shared.fcr")["results"]
    assert result["whole_stacks"] == result["samples"]


def test_a_missing_subject_is_named_with_its_remedy(tmp_path):
    (tmp_path / "adapters").mkdir()
    (tmp_path / "adapters/inside").write_bytes((BUILD / "adapters/inside").read_bytes())
    (tmp_path / "adapters/inside").chmod(0o755)
    assert "make setup SUBJECTS=llvm-libunwind" in framecheck("doctor", "x86_64", env={**os.environ, "FRAMECHECK_HOME": str(tmp_path)}).stdout


@pytest.mark.host
def test_lookup_pcs_are_held_to_the_call_and_not_to_the_return_address():
    recording = CORPUS / "x86_64/leaf-static.fcr"
    assert "wrong-frame" in verdicts(check("--unwinder", wrong_adapter("declares $ as \nlookup-pcs=yes"), recording, status=1))


@pytest.mark.host
def test_an_endless_walk_can_be_explained():
    assert "verdict runaway" in framecheck("explain", "--unwinder", wrong_adapter("endless"), "--sample=20", CORPUS / "x86_64/leaf-static.fcr").stdout


def test_explain_takes_the_first_layout_of_its_unwinder():
    said = framecheck("explain", "--unwinder=perf", "--sample=20", CORPUS / "x86_64/preserved-pie.fcr", status=None).stdout
    assert "layout perf" in said and "not-run" not in said


def test_a_tool_that_gives_only_pcs_is_charged_with_the_register_that_it_loses():
    """libdw has no default rule for rbx."""
    report = check("--unwinder", EU_STACK, "--limit=600", CORPUS / "x86_64/cfi_instructions-static.fcr", status=1)
    assert [bug["requirements"] for bug in report["bugs"] if bug["faults"]] == [["default-integer"]]
    assert {row["outcome"] for row in report["requirements"] if row["name"] in ("registered-code", "table-in-debug-file")} == {"not declared"}
