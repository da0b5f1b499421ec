"""The checklist for a port, and the tests that `keep` writes."""

import re

from support import BUILD, CORPUS, assert_one_line_error, framecheck, run

PREFIX = BUILD / "elfutils/0.196"
RECORDINGS = [CORPUS / f"x86_64/{name}-static.fcr" for name in ("leaf", "preserved", "alloca", "recursion")]


def test_nothing_is_ticked_for_a_target_without_a_port():
    text = framecheck("port", "--libdw=0.196", "s390x", status=1).stdout
    assert "[x]" not in text and "0 of 28 are done" in text
    assert re.search(r"layout full +crash", text) and re.search(r"dwflst_arch_from_uname +says that s390x is not handled", text)


def test_an_unknown_target_is_refused():
    assert_one_line_error(framecheck("port", "vax", status=2), "target")


def test_kept_tests_fail_on_the_bug_pass_on_a_met_requirement_and_skip_without_a_port(tmp_path):
    framecheck("keep", "--unwinder=elfutils@0.196", "--bug=default-integer", "--requirement=saved-integer", "-o", tmp_path,
               *RECORDINGS, CORPUS / "s390x/preserved-static.fcr")
    run("cc", "unwind-samples.c", f"-L{PREFIX}/lib", f"-Wl,--disable-new-dtags,-rpath,{PREFIX}/lib", "-ldw", cwd=tmp_path)
    data = tmp_path / "unwind-samples.d"
    statuses = {test.stem: run(tmp_path / "a.out", test, status=None).returncode for test in data.glob("*.samples")}
    assert statuses == {"default-integer-x86_64": 1, "saved-integer-x86_64": 0, "saved-integer-s390x": 77}
    assert (data / "default-integer-x86_64.samples").read_text().count(" rbx ") == 3
    assert set(re.findall(r"unwind-samples\.d/(\S+)", (tmp_path / "unwind-samples.am").read_text())) == {file.name for file in data.iterdir()}


def test_a_bug_of_the_tracker_is_kept_and_one_that_the_run_lacks_is_an_error(tmp_path):
    arguments = ["keep", "--unwinder=elfutils@0.196", "--case=tracker-end-live", "-o", tmp_path, RECORDINGS[0]]
    assert framecheck(*arguments).stdout.endswith("/tracker-end-live-x86_64.samples\n")
    assert_one_line_error(framecheck(*arguments, "--bug=rbx", status=2), "rbx")
