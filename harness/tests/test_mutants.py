"""The tool behind `make mutants`, on a few mutants whose outcomes are known."""

import json
import sys

from support import BUILD, CORPUS, ROOT, run


def study(folder, only, committed, *options, status, expect=CORPUS / "expectations"):
    done = run(sys.executable, ROOT / "harness/mutants/mutants.py", "libframecheck", "--build", BUILD, "--work", folder / "work",
               "--expect", expect, "--only", only, "--committed", CORPUS / committed, *options, cwd=ROOT, status=status)
    return done.stdout, json.loads((folder / "work/mutants.json").read_text())


def test_a_fixture_that_the_corpus_lacks_is_shown(tmp_path):
    text, mutants = study(tmp_path, "unwind/fallback.c:*step_by_signal_frame: drop*frame_set*", "x86_64/without_cfi-static.fcr",
                          "--fresh", CORPUS / "x86_64/signal_bare_trampoline-static.fcr", status=1)
    assert [mutant["outcome"] for mutant in mutants] == ["caught by a fresh recording"]
    assert "worse in no committed recording" in text


def test_a_worse_guess_survives_only_where_no_extras_are_pinned(tmp_path):
    study(tmp_path, "unwind/plt.c:*: return before*", "aarch64/plt_stubs-shared.fcr", status=0)
    text, mutants = study(tmp_path, "unwind/plt.c:*: return before*", "aarch64/plt_stubs-shared.fcr", status=1, expect=tmp_path)
    assert "survived" in {mutant["outcome"] for mutant in mutants} and "survived: fewer-true-frames, evidence no-cfi" in text


def test_harmless_mutants_are_told_from_those_that_the_corpus_catches(tmp_path):
    outcomes = [study(tmp_path, "tables/instructions.c:*", "x86_64/leaf-static.fcr", "--count=6", f"--group={size}", status=None)[1] for size in (1, 64)]
    assert outcomes[0] == outcomes[1]
    assert {mutant["outcome"] for mutant in outcomes[0]} >= {"worsens no answer", "caught by the corpus"}
