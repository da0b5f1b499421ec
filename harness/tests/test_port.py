"""The checklist for a port, and the tests that `keep` writes."""

import platform
import re

import changed_libdw
import pytest
from support import BUILD, CORPUS, assert_one_line_error, framecheck, run

PREFIX = BUILD / "elfutils/0.196"
RECORDINGS = [CORPUS / f"x86_64/{name}-static.fcr" for name in ("leaf", "preserved", "alloca", "recursion")]


def test_only_the_refusal_is_ticked_for_a_target_without_a_port():
    text = framecheck("port", "--libdw=0.196", "s390x", status=1).stdout
    assert re.findall(r"\[x\] (\S+ \S+)", text) == ["malformed: names-errors"] and "1 of 30 are done" in text
    assert re.search(r"layout full +crash", text) and re.search(r"dwflst_arch_from_uname +says that s390x is not handled", text)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="0.196 has a perf mask only for its host's family")
def test_the_lines_of_a_port_that_works_are_ticked_and_a_wrong_query_is_not(tmp_path):
    prefix = changed_libdw.build(tmp_path, PREFIX, ("libdwfl_stacktrace/dwflst_sample_frame.c", r"(case EM_386:\s+return) 4", r"\1 5"))
    text = framecheck("port", "--libdw", prefix, "-j1", "i386", status=1).stdout
    [unticked] = re.findall(r"\[ \] (.*)", text)
    assert re.fullmatch(r"dwflst_arch_sp_dwarf_reg +gives 5, but sp's DWARF number is 4", unticked) and "29 of 30 are done" in text


def test_an_unknown_target_is_refused():
    assert_one_line_error(framecheck("port", "vax", status=2), "target")


def test_kept_tests_fail_on_the_bug_pass_on_a_met_requirement_and_skip_without_a_port(tmp_path):
    framecheck("keep", "--unwinder=elfutils@0.196", "--bug=rbx has no default", "--requirement=saved-integer", "-o", tmp_path,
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


def test_each_keep_adds_to_the_folder_and_open_bugs_are_expected_to_fail(tmp_path):
    def keep(*arguments):
        framecheck("keep", "--unwinder=elfutils@0.196", "--no-probes", *arguments, "-o", tmp_path, RECORDINGS[1])
        lists = (tmp_path / "unwind-samples.am").read_text().replace("\\\n", "")
        return [set(re.findall(r"([\w-]+)-x86_64.samples", re.search(rf"(?m)^{name} =.*", lists)[0])) for name in ("unwind_samples_tests", "XFAIL_TESTS")]

    keep("--case=tracker-end-live")
    assert keep("--requirement=saved-integer", "--requirement=default-integer", "--each=1")[0] == {"tracker-end-live", "saved-integer", "default-integer"}
    assert keep("--bug=rbx")[1] == {"tracker-end-live", "default-integer"}
    fragment = tmp_path / "unwind-samples.am"
    head, tail = fragment.read_text().split("XFAIL_TESTS")
    fragment.write_text(head + "XFAIL_TESTS" + tail.replace(" \\\n\tunwind-samples.d/tracker-end-live-x86_64.samples", ""))
    assert keep("--bug=rbx")[1] == {"default-integer"}
