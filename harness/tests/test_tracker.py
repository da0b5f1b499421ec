"""The tracker suite."""

import os

import pytest
from support import BUILD, CORPUS, assert_one_line_error, check, framecheck

RECORDING = CORPUS / "x86_64/preserved-shared.fcr"


def verdicts(report):
    return {result["case"].removeprefix("tracker-"): verdict for result in report["results"] for verdict in result["verdicts"]}


@pytest.mark.parametrize("recording", ["x86_64/preserved-shared", "s390x/recursion-debug"])
def test_the_reference_passes_every_story_and_no_file_is_left(recording, tmp_path):
    found = verdicts(check("--suite=tracker", "--unwinder=reference", CORPUS / f"{recording}.fcr", env={**os.environ, "TMPDIR": str(tmp_path)}))
    uncounted = {case for case, verdict in found.items() if verdict != "pass"}
    assert len(found) == 18 and not list(tmp_path.iterdir())
    # A sanitizer's malloc cannot be asked for its size.
    assert uncounted == ({"end-memory", "churn-processes"} if b"__asan_init" in (BUILD / "adapters/reference").read_bytes() else set())


def test_the_faults_of_libdws_tracker_show_and_no_others():
    found = verdicts(check("--suite=tracker", "--unwinder=elfutils-perf@0.196", RECORDING, status=1))
    assert found.pop("churn-processes") in ("leak", "not-run") and found.pop("end-memory") in ("pass", "not-run")
    assert {case: verdict for case, verdict in found.items() if verdict != "pass"} == {
        "file-rewritten-soon": "short", "end-live": "bad-close", "end-not-elf": "bad-close", "end-rewritten": "leak", "churn-files": "leak"}


def test_an_adapter_that_declares_no_tracker_is_not_asked():
    report = check("--suite=tracker", "--unwinder=reference", "--unwinder=elfutils-callbacks", "--case=tracker-one-process", RECORDING, status=None)
    assert {r["unwinder"].split("@")[0]: list(r["verdicts"]) for r in report["results"]} == {"reference": ["pass"], "elfutils-callbacks": ["not-run"]}


def test_explain_tells_the_story_up_to_the_fault():
    text = framecheck("explain", "--unwinder=elfutils@0.196", "--case=tracker-file-rewritten-soon", "--sample=16", RECORDING).stdout
    assert "folder 0 has its files overwritten: the modules, with the mtime T+500 ms" in text
    assert "=>    8  pid 4000001 is sampled" in text and "stopped before that frame" in text


def test_a_folder_that_cannot_be_made_is_an_error(tmp_path):
    done = framecheck("check", "--suite=tracker", "--unwinder=reference", RECORDING, env={**os.environ, "TMPDIR": str(tmp_path / "none")}, status=2)
    assert_one_line_error(done, "TMPDIR")
