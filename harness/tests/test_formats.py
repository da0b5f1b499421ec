"""TAP and JUnit, read back by the programs that CI services use."""

import re
import shutil

import pytest
from junitparser import JUnitXml
from support import CORPUS, framecheck, run, wrong_adapter

pytestmark = pytest.mark.host

RECORDINGS = [CORPUS / arch / "leaf-static.fcr" for arch in ("s390x", "x86_64")]
AWKWARD = ["a<b>&\"']]> # TODO.fcr", "a\x1b\nnot ok 9 \uffff.fcr"]


def report(folder, name, *arguments, status):
    path = folder / f"report.{name}"
    path.write_text(framecheck("check", "--format", name, *arguments, status=status).stdout)
    return path


def prove(path, status):
    return run("prove", "--norc", "--exec", "cat", path, status=status).stdout


def junit_outcomes(path):
    return {(case.classname, case.name): [type(result).__name__ for result in case.result]
            for suite in JUnitXml.fromfile(str(path)) for case in suite}


def test_prove_agrees_with_the_exit_status(tmp_path):
    good = report(tmp_path, "tap", "--unwinder=reference", "--layout=full,minimal", *RECORDINGS, status=0)
    assert "Tests=4" in prove(good, 0)
    bad = report(tmp_path, "tap", "--unwinder=reference", "--unwinder", wrong_adapter("pc"), *RECORDINGS, status=1)
    assert re.search(r"Failed tests: +3-4", prove(bad, 1))
    assert "NEW wrong-frame pc" in bad.read_text()


def test_known_findings_and_undeclared_targets_fail_neither_format(tmp_path):
    arguments = ["--unwinder", wrong_adapter("pc"), "--expect", tmp_path, RECORDINGS[1]]
    framecheck("expect", *arguments)
    for file in tmp_path.glob("*.expect"):
        file.write_text(file.read_text().replace("TODO", "planted"))
    arguments += ["--unwinder", wrong_adapter("foreign"), "--as-shard=1/2"]
    tap = report(tmp_path, "tap", *arguments, status=0)
    assert "Result: PASS" in prove(tap, 0)
    assert re.findall(r"(?m)^(ok|not ok) .* # (\w+)", tap.read_text()) == [("not ok", "TODO"), ("ok", "SKIP")]
    assert list(junit_outcomes(report(tmp_path, "junit", *arguments, status=0)).values()) == [[], ["Skipped"]]


def test_names_do_not_depend_on_what_was_found(tmp_path):
    good = junit_outcomes(report(tmp_path, "junit", "--unwinder", wrong_adapter("none"), *RECORDINGS, status=0))
    path = report(tmp_path, "junit", "--unwinder", wrong_adapter("drops-last"), *RECORDINGS, status=1)
    bad = junit_outcomes(path)
    assert list(good) == list(bad) and [name for _, name in good] == ["s390x/full", "x86_64/full"]
    assert list(good.values()) == [[], []] and list(bad.values()) == [["Failure"]] * 2
    assert (JUnitXml.fromfile(str(path)).tests, JUnitXml.fromfile(str(path)).failures) == (2, 2)


@pytest.mark.parametrize("name", AWKWARD, ids=["markup", "controls"])
def test_paths_and_an_adapters_words_stay_text(tmp_path, name):
    arguments = ["--unwinder", wrong_adapter("crashes"), shutil.copy(RECORDINGS[1], tmp_path / name)]
    output = prove(report(tmp_path, "tap", *arguments, status=1), 1)
    assert "Tests: 1 Failed: 1" in output and "Parse errors" not in output
    [[case]] = JUnitXml.fromfile(str(report(tmp_path, "junit", *arguments, status=1)))
    assert case.result[0].type == "crash" and "about to" in case.result[0].text
    assert name != AWKWARD[0] or "a<b>&" in case.result[0].text


def test_audit_has_a_test_for_each_module_and_each_required_function(tmp_path):
    def audited(name, *arguments, status):
        (tmp_path / name).write_text(framecheck("audit", "--format", name, *arguments, status=status).stdout)
        return tmp_path / name

    assert "Tests=2" in prove(audited("tap", *RECORDINGS, status=0), 0)
    arguments = ["--require-run=frameless", "--require-run=no # TODO", RECORDINGS[1], CORPUS / "x86_64/wrong_cfi-static.fcr"]
    assert re.search(r"Failed tests: +2, 4", prove(audited("tap", *arguments, "--function=*", status=1), 1))
    path = audited("junit", *arguments, "--function=*", status=1)
    assert junit_outcomes(path) == {("audit", "x86_64/leaf-static"): [], ("audit", "x86_64/wrong_cfi-static"): ["Failure"],
                                    ("audit", "required/frameless"): [], ("audit", "required/no # TODO"): ["Failure"]}
    assert "bad-cfi: rsp in wrong_cfa" in path.read_text()
