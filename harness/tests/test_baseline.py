"""check --baseline fails on whatever got worse, and on nothing else."""

import json
import os

import pytest
from support import CORPUS, assert_one_line_error, check, framecheck, samples, wrong_adapter

LEAF, OTHER, THIRD = (CORPUS / f"x86_64/{name}-static.fcr" for name in ("leaf", "alloca", "varargs"))
ENVIRONMENT = {**os.environ, "VICTIM_PC": str(int(samples(LEAF)[20]["frames"][0]["pc"], 16))}


def baseline(folder, fault, *arguments):
    (folder / "old.json").write_text(json.dumps(check("--unwinder", wrong_adapter(fault), *arguments, status=None, env=ENVIRONMENT)))
    return ["--baseline", folder / "old.json"]


def test_the_same_faults_pass_and_so_do_those_of_a_recording_that_is_new(tmp_path):
    old = baseline(tmp_path, "forgets", LEAF, OTHER)
    report = check("--unwinder", wrong_adapter("forgets"), *old, LEAF, THIRD)
    assert report["bugs"] and not report["since_baseline"]["broke"]
    assert check("--unwinder", wrong_adapter("none"), *old, LEAF)["since_baseline"]["fixed"]


@pytest.mark.parametrize("before, after, change", [("none", "aborts", "pass -> crash"), ("forgets", "forgets-two", "rbx wrong or lost as well"),
                                                   ("drops-last", "drops-two", "fewer frames are right")])
def test_one_sample_that_got_worse_fails_though_the_recordings_differ(before, after, change, tmp_path):
    arguments = ["--unwinder", wrong_adapter(after), *baseline(tmp_path, before, "--no-probes", LEAF, OTHER), "--no-probes", LEAF, THIRD]
    assert change in [line["change"] for line in check(*arguments, status=1, env=ENVIRONMENT)["since_baseline"]["broke"]]
    tap = framecheck("check", "--format=tap", *arguments, status=1, env=ENVIRONMENT).stdout
    assert [line for line in tap.splitlines() if line.startswith("not ok") and "TODO" not in line]


def test_a_probe_that_got_worse_fails_without_any_recording_in_common(tmp_path):
    arguments = ["--unwinder", wrong_adapter("forgets"), *baseline(tmp_path, "none", LEAF), OTHER]
    assert [line["change"] for line in check(*arguments, status=1)["since_baseline"]["broke"]] == ["initial-integer: met -> failed"]
    assert "<failure" in framecheck("check", "--format=junit", *arguments, status=1).stdout


def test_a_baseline_with_nothing_in_common_is_an_error(tmp_path):
    old = baseline(tmp_path, "none", "--no-probes", LEAF)
    for recording in (OTHER, CORPUS / "aarch64/leaf-static.fcr"):
        assert_one_line_error(framecheck("check", "--unwinder", wrong_adapter("none"), *old, "--no-probes", recording, status=2), "in common")
    assert_one_line_error(framecheck("check", "--baseline", tmp_path / "absent.json", LEAF, status=2), "absent.json")
