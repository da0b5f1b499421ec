"""The subjects that `make setup` installs only on request. `make subject-scores` judges them on the whole corpus."""

import pytest
from support import CHOSEN_MAIN_ARCHES, CORPUS, check


@pytest.mark.skipif("ppc64le" not in CHOSEN_MAIN_ARCHES, reason="it needs ppc64le")
def test_lldb_finds_in_the_red_zone_what_a_real_core_has():
    """The CFI still says that r31 is unchanged. lldb emulates the prologue, and so reads it from below sp."""
    report = check("--unwinder=lldb", CORPUS / "ppc64le/leaf-debug.fcr", status=None)
    assert "pass" in report["results"][0]["verdicts"] and "short" not in report["results"][0]["verdicts"]


@pytest.mark.parametrize("subject", ["lldb", "llvm-libunwind"])
def test_a_subject_has_only_its_known_bugs(subject):
    recordings = [path for arch in CHOSEN_MAIN_ARCHES for name in ("tail_calls-shared", "pointer_auth-static") for path in (CORPUS / arch).glob(f"{name}.fcr")]
    report = check("--unwinder", subject, "--expect", CORPUS / "expectations", "--allow-unlisted", *recordings)
    judged = [result for result in report["results"] if "not-run" not in result["verdicts"]]
    assert judged and all(result["whole_stacks"] > 0.7 * result["samples"] for result in judged)
