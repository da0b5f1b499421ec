"""The committed corpus, the fresh recordings, and every installed unwinder on both."""

import filecmp
import os
import shlex

import corpus_gate
import pytest
from support import ARCHES, BUILD, CORPUS, MAIN_ARCHES, ROOT, check, framecheck, run, samples

COMMITTED = sorted(path.parent.name for path in CORPUS.glob("*/evidence.txt"))


@pytest.mark.host
@pytest.mark.parametrize("arch", COMMITTED)
def test_reference_passes_and_evidence_is_as_pinned(arch):
    report = corpus_gate.reference_report(arch)
    assert corpus_gate.problems(arch, report) == []
    for result in report["results"]:
        assert sum(result["evidence"].values()) == sum(result["verdicts"].values()) == result["samples"]
        assert result["verdicts"]["pass"] == result["samples"] - result["evidence"].get("switching", 0)
    full = report["results"][0]
    # The compilers of some other targets describe no epilogue.
    least = 0.95 if arch in MAIN_ARCHES else 0.85
    assert full["layout"] == "full" and full["evidence"]["complete"] >= least * (full["samples"] - full["through_qemu_sigreturn"])


@pytest.mark.host
def test_every_target_is_in_the_corpus_and_every_listed_gap_exists():
    assert COMMITTED == sorted(path.parent.name for path in ROOT.glob("arch/*/arch.mk"))
    assert sum(path.stat().st_size for path in CORPUS.rglob("*")) < 16e6
    # Past 2,048 interned strings GLib abandons its old table on purpose, which LeakSanitizer cannot tell from a leak of ours.
    environment = {**os.environ, "PATH": "/nonexistent", "ASAN_OPTIONS": "detect_leaks=0"}
    assert check("--unwinder=reference", corpus_gate.CORPUS_GAPS, CORPUS, env=environment)["unused_gap_entries"] == []


@pytest.mark.host
def test_bad_cfi_that_no_list_has_fails_and_an_entry_without_a_gap_is_named(tmp_path):
    (tmp_path / "list").write_text("[one]\nfunction = other\nreason = traced\n[elsewhere]\narch = arm\nreason = traced\n")
    arguments = ["--unwinder=reference", "--known-gaps", tmp_path / "list", CORPUS / "x86_64/wrong_cfi-static.fcr"]
    assert check(*arguments, status=1)["unused_gap_entries"] == ["one"]
    (tmp_path / "list").write_text("[one]\nfunction = wrong_*\nreason = traced\n")
    assert {gap["function"]: gap["entry"] for gap in check(*arguments)["cfi_gaps"]} == {"wrong_cfa": "one", "false_end": None}


@pytest.mark.parametrize("arch", ARCHES)
def test_installed_unwinders_have_only_their_expected_findings(arch):
    report = check("--expect", CORPUS / "expectations", "--allow-unlisted", "--gate=elfutils", "--newest", "--without=gdb", "--layout=all", "-j1", CORPUS / arch)
    assert any(unwinder["name"].startswith("elfutils@") for unwinder in report["unwinders"])


@pytest.mark.parametrize("arch", ARCHES)
def test_reference_passes_fresh_recordings_and_none_loses_the_truth(arch):
    [result] = check("--unwinder=reference", BUILD / "recordings" / arch)["results"]
    assert "truth-lost" not in result["evidence"]
    assert result["verdicts"]["pass"] == result["samples"] - result["evidence"].get("switching", 0)


def toolchain(recording):
    return [line for line in framecheck("show", recording).stdout.split("\n\n")[0].splitlines() if line.startswith(("compiler", "qemu"))]


@pytest.mark.parametrize("arch", ARCHES)
def test_the_same_toolchain_gives_the_same_bytes(arch):
    # What lld links names only lld, though it has GCC's start-up code.
    same_gcc = toolchain(BUILD / "corpus" / arch / "leaf-static.fcr") == toolchain(CORPUS / arch / "leaf-static.fcr")
    for committed in set((CORPUS / arch).glob("*.fcr")) - set(CORPUS.glob("*/*.sframe?.fcr")):
        fresh = BUILD / "corpus" / arch / committed.name
        if same_gcc and toolchain(fresh) == toolchain(committed):
            assert filecmp.cmp(fresh, committed, shallow=False), f"{committed} differs; run 'make corpus expectations'"
        else:
            assert samples(fresh)


MUTANTS = {
    "wrong values are not noticed": ("step.c", "regset_add(&step->wrong, index);", "(void)0;"),
    "callers are looked up past their call": ("step.c", "frame_lookup_pc(sample->frames[step->frame])", "sample->frames[step->frame]->regs.value[REG_PC]"),
    "the window ends a word early": ("evidence.c", "> view->stack_size)", ">= view->stack_size)"),
    "obstacles are not inherited": ("evidence.c", "inherit(&after, regset_of(index), before, step->regs[index].regs_read);", ""),
    "slots are read a word off": ("derivation.c", "RULE_EXPRESSION)\n\t\t\tresult->value = fetch_memory(context, ",
                                  "RULE_EXPRESSION)\n\t\t\tresult->value = fetch_memory(context, 8 + "),
}


@pytest.mark.parametrize("bug", MUTANTS)
def test_a_bug_seeded_into_the_checker_is_caught(bug, tmp_path):
    name, old, new = MUTANTS[bug]
    source = (ROOT / "harness/checker" / name).read_text()
    assert source.count(old) == 1
    (tmp_path / name).write_text(source.replace(old, new))
    objects = [BUILD / "obj/harness/cli" / f"{path.stem}.o" for path in ROOT.glob("harness/cli/*.c")]
    run(*shlex.split(os.environ["FC_COMPILE"]), "-w", "-o", tmp_path / "framecheck", tmp_path / name, *objects,
        BUILD / "libharness.a", *shlex.split(os.environ["FC_LIBS"]), cwd=ROOT)
    report = corpus_gate.reference_report("x86_64", tmp_path / "framecheck", env={**os.environ, "FRAMECHECK_HOME": str(BUILD)})
    assert corpus_gate.problems("x86_64", report)
