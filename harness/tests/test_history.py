"""Faults that depend on earlier samples, or do not repeat, are one bug that says so."""

import os
import shlex

import pytest
from support import CORPUS, assert_one_line_error, check, framecheck, run, samples, wrong_adapter

RECORDING = CORPUS / "x86_64/leaf-static.fcr"
PCS = [int(sample["frames"][0]["pc"], 16) for sample in samples(RECORDING)]
REMEMBERS = {**os.environ, "CULPRIT_PC": str(PCS[3]), "VICTIM_PC": str(PCS[20])}


@pytest.mark.parametrize("phase", "013")
def test_an_adapter_that_is_wrong_on_every_fourth_request_has_one_bug(phase):
    report = check("--unwinder", wrong_adapter(f"every-fourth-{phase}"), *sorted((CORPUS / "x86_64").glob("[al]*-debug.fcr")), status=1)
    [bug] = report["bugs"]
    assert bug["history"] and not bug["requirements"]
    assert not [outcome for outcome in report["requirements"] if outcome["outcome"] in ("failed", "blocked")]
    assert "The unwinder is at fault" in run(*shlex.split(bug["command"])).stdout


def test_the_shortest_history_is_found_and_the_command_shows_it():
    report = check("--unwinder", wrong_adapter("remembers"), "--no-probes", RECORDING, status=1, env=REMEMBERS)
    [bug] = report["bugs"]
    assert (bug["history"], bug["title"]) == (True, "the answer depends on earlier samples")
    assert "--after=3 " in bug["command"] and report["findings"][0]["command"] == bug["command"]
    assert "verdict short" in run(*shlex.split(bug["command"]), env=REMEMBERS).stdout


def test_explain_finds_the_history_by_itself_and_says_when_there_is_no_fault():
    explain = ["explain", "--unwinder", wrong_adapter("remembers"), RECORDING, "--sample"]
    shown = framecheck(*explain, 20, env=REMEMBERS).stdout
    assert "was first given 3." in shown and "verdict short" in shown
    assert "No fault could be reproduced" in framecheck(*explain, 21, env=REMEMBERS).stdout
    assert_one_line_error(framecheck(*explain, 20, "--after=3-x", env=REMEMBERS, status=2), "--after", "3-x")


def test_a_fault_that_does_not_repeat_fails_the_run_and_has_no_command(tmp_path):
    report = check("--unwinder", wrong_adapter("once-ever"), "--no-probes", RECORDING, status=1, env={**os.environ, "MARK": str(tmp_path / "mark")})
    [bug] = report["bugs"]
    assert (bug["title"], bug["history"], bug["repeats"], bug["command"]) == ("faults that do not repeat", False, "never", None)


def test_a_steady_fault_that_no_probe_shows_is_unexplained_and_names_its_place():
    [bug] = check("--unwinder", wrong_adapter("aborts"), "--no-probes", RECORDING, status=1, env=REMEMBERS)["bugs"]
    assert (bug["requirements"], bug["history"], bug["level"]) == ([], False, "core")
    assert samples(RECORDING)[20]["frames"][0]["function"] in bug["hints"]
