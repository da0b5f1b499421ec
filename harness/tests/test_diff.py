"""framecheck diff."""

import functools
import json

import pytest
from support import CORPUS, FRAMECHECK, assert_one_line_error, check, framecheck, run, wrong_adapter

pytestmark = pytest.mark.host

RECORDING = CORPUS / "x86_64/leaf-static.fcr"


@functools.cache
def results(fault, *options):
    return json.dumps(check("--unwinder", wrong_adapter(fault), *options, RECORDING, status=None))


def diff(folder, old, new, *options, status):
    for name, text in (("old.json", old), ("new.json", new)):
        (folder / name).write_text(text)
    return framecheck("diff", *options, folder / "old.json", folder / "new.json", status=status)


def changes(folder, old, new, status):
    report = json.loads(diff(folder, old, new, "--format=json", status=status).stdout)
    return {effect: [line["change"] for line in lines] for effect, lines in report.items() if lines}


def test_verdicts_that_get_worse_are_regressions(tmp_path):
    assert changes(tmp_path, results("pc"), results("pc"), 0) == {}
    assert changes(tmp_path, results("none"), results("refuses"), 1) == {"broke": ["pass -> unsupported"]}
    assert changes(tmp_path, results("refuses"), results("none"), 0) == {"fixed": ["unsupported -> pass"]}
    assert changes(tmp_path, results("none"), results("foreign"), 1) == {"broke": ["pass -> not-run"]}
    assert "pass -> crash, 1 sample, such as --sample 5" in diff(tmp_path, results("none"), results("crashes"), status=1).stdout


def test_a_fault_that_progress_uncovers_is_no_regression(tmp_path):
    assert changes(tmp_path, results("refuses"), results("forgets"), 0) == {
        "fixed": ["unsupported -> lost-register"], "other": ["more lost-register r12"]}


def test_a_fix_does_not_hide_a_break_with_the_same_counts(tmp_path):
    moved = json.loads(results("crashes"))
    last = moved["results"][0]["samples"] - 1
    moved["sample_verdicts"][0]["verdicts"] = {"crash": "0", "pass": f"1-{last}"}
    assert changes(tmp_path, results("crashes"), json.dumps(moved), 1) == {"broke": ["pass -> crash"], "fixed": ["crash -> pass"]}


def test_one_more_lost_register_is_a_regression_though_no_verdict_changes(tmp_path):
    worse = json.loads(results("forgets"))
    worse["findings"].append(worse["findings"][0] | {"register": "r13"})
    assert changes(tmp_path, results("forgets"), json.dumps(worse), 1) == {"broke": ["more lost-register r13"]}


def test_two_versions_are_paired_and_counts_alone_will_do(tmp_path):
    def report(version, verdicts):
        rows = [{"unwinder": name, "arch": "s390x", "layout": "full", "samples": 9, "verdicts": counts}
                for name, counts in (("reference", {"pass": 9}), (f"elfutils@{version}", verdicts))]
        return json.dumps({"results": rows, "findings": []})

    assert changes(tmp_path, report("0.194", {"pass": 9}), report("0.196", {"pass": 5, "short": 4}), 1) == {"broke": ["pass -> short"]}


def test_a_layout_that_is_gone_is_a_regression(tmp_path):
    assert changes(tmp_path, results("none", "--layout=full,perf"), results("none"), 1) == {"broke": ["no longer in the results"]}


def test_runs_that_cannot_be_compared_are_refused(tmp_path):
    drawn = [results("none", "--limit=5", f"--seed={seed}") for seed in (1, 2)]
    assert_one_line_error(diff(tmp_path, *drawn, status=2), "different samples")
    assert_one_line_error(diff(tmp_path, results("none"), "", status=2), "new.json:1")
    assert_one_line_error(diff(tmp_path, "[]", results("none"), status=2), "old.json")


def test_git_bisect_finds_the_commit_and_skips_one_without_results(tmp_path):
    def git(*words):
        return run("git", "-c", "user.name=Test", "-c", "user.email=test@example.org", *words, cwd=tmp_path).stdout

    git("init", "-q")
    (tmp_path / "good.json").write_text(results("none"))
    for number, text in enumerate([results("none"), results("none"), "", results("none"), results("refuses"), results("refuses")]):
        (tmp_path / "new.json").write_text(text)
        git("add", "new.json")
        git("commit", "-q", "--allow-empty", "-m", f"commit {number}")
    git("bisect", "start", "HEAD", "HEAD~5")
    git("bisect", "run", FRAMECHECK, "diff", "--bisect", "good.json", "new.json")
    assert git("log", "-1", "--format=%s", "bisect/bad") == "commit 4\n"
