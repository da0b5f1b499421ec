"""The subjects that `make setup` installs only on request. `make subject-scores` judges them on the whole corpus."""

import pytest
from support import CHOSEN_MAIN_ARCHES, CORPUS, check


@pytest.mark.skipif("ppc64le" not in CHOSEN_MAIN_ARCHES, reason="it needs ppc64le")
def test_lldb_finds_in_the_red_zone_what_a_real_core_has():
    """The CFI still says that r31 is unchanged. lldb emulates the prologue, and so reads it from below sp."""
    report = check("--unwinder=lldb", "--no-probes", CORPUS / "ppc64le/leaf-debug.fcr", status=None)
    assert "pass" in report["results"][0]["verdicts"] and "short" not in report["results"][0]["verdicts"]


@pytest.mark.parametrize("subject", ["lldb", "llvm-libunwind", "drgn", "libunwindstack", "libunwind@own"])
def test_a_subject_has_only_its_known_bugs(subject):
    recordings = [path for arch in CHOSEN_MAIN_ARCHES for name in ("tail_calls-shared", "pointer_auth-static") for path in (CORPUS / arch).glob(f"{name}.fcr")]
    report = check("--unwinder", subject, "--expect", CORPUS / "expectations", "--allow-unlisted", "--no-probes", *recordings)
    judged = [result for result in report["results"] if "not-run" not in result["verdicts"]]
    assert judged and all(result["whole_stacks"] > 0.7 * result["samples"] for result in judged)


@pytest.mark.skipif("x86_64" not in CHOSEN_MAIN_ARCHES, reason="a stage under QEMU reports no time")
@pytest.mark.parametrize("subject", ["drgn", "gdb", "libgcc", "libunwind", "libunwindstack", "lldb"])
def test_a_subject_reports_its_time_only_when_asked(subject):
    arguments = ["--unwinder", subject, "--no-probes", "--timeout=120", "--limit=5", CORPUS / "x86_64/preserved-pie.fcr"]
    [timed] = check("--time", *arguments, status=None)["results"]
    assert timed["nanoseconds"] > 0 and timed["timed_frames"] >= 5
    assert not check(*arguments, status=None)["results"][0].get("nanoseconds")


@pytest.mark.skipif("x86_64" not in CHOSEN_MAIN_ARCHES, reason="it needs x86_64")
def test_a_stage_keeps_an_index_that_follows_eh_frame():
    [result] = check("--unwinder=libgcc", "--no-probes", "--limit=100", CORPUS / "x86_64/generated-gold.fcr", status=None)["results"]
    assert result["verdicts"]["pass"] > 90


@pytest.mark.skipif("s390x" not in CHOSEN_MAIN_ARCHES, reason="it needs s390x")
def test_libunwind_gets_float_registers_under_its_own_numbers():
    """Leaves keep r11 and r12 in f2 and f4, whose DWARF numbers are not in the order of their names."""
    report = check("--unwinder=libunwind@own", "--no-probes", "--limit=200", CORPUS / "s390x/generated-gold.fcr", status=None)
    assert report["results"][0]["verdicts"]["pass"] > 100
    assert not [finding for finding in report["findings"] if finding["verdict"] == "wrong-register"]


@pytest.mark.skipif("aarch64" not in CHOSEN_MAIN_ARCHES, reason="it needs aarch64")
def test_a_stage_names_the_function_of_its_crash():
    report = check("--unwinder=llvm-libunwind", "--no-probes", "--sample=28", CORPUS / "probes/aarch64/personality_aligned.fcr", status=None)
    assert any("SIGABRT" in finding["detail"] and "getEncodedP" in finding["detail"] for finding in report["findings"] if finding["verdict"] == "crash")


def charges(subject, recording):
    report = check("--unwinder", subject, "-j1", CORPUS / recording, status=1)
    return {(*(bug["requirements"] or ["unexplained"]), bug["symptoms"]) for bug in report["bugs"] if bug["faults"]}


@pytest.mark.skipif("x86_64" not in CHOSEN_MAIN_ARCHES, reason="it needs x86_64")
def test_a_crash_after_a_wrong_frame_is_charged_like_that_frame():
    """libgcc takes a frame's pc for its caller's, and then aborts in the row before."""
    found = charges("libgcc", "x86_64/cfi_operations-pie.fcr")
    [symptoms] = [symptoms for name, symptoms in found if name in ("restore-to-cie", "unexplained")]
    assert "crash" in symptoms and "wrong-frame" in symptoms


@pytest.mark.skipif("aarch64" not in CHOSEN_MAIN_ARCHES, reason="it needs aarch64")
def test_a_step_without_cfi_is_not_charged_to_an_instruction():
    """A signal frame has d8, whose number the probes can reach only with an instruction that libunwindstack gets wrong."""
    assert not [name for name, _ in charges("libunwindstack", "aarch64/signal_bare_trampoline-static.fcr") if name.startswith("cfa-")]


@pytest.mark.parametrize("subject, arch, expected", [
    ("libgcc", "x86_64", {"trampoline-by-code": "met", "sampled-trampoline": "failed"}),
    ("libunwind@own", "s390x", {"trampoline-by-code": "met", "trampoline-without-siginfo": "failed"}),
    ("llvm-libunwind", "aarch64", {"reads-constant-register": "failed"}),  # it dies of a value that it does not owe
    ("llvm-libunwind", "x86_64", {"trampoline-by-code": "blocked"}),  # a neighbour's FDE must not make it pass
    ("lldb", "x86_64", {"caller-without-rule": "failed", "first-instruction": "met", "cie-64-bit": "failed", "rare-entry-beside": "failed"}),
    ("libunwindstack", "i386", {"alternate-stack": "met", "trampoline-by-cfi": "met"})])
def test_outcomes_agree_with_the_subject_s_source(subject, arch, expected):
    if arch != "i386" and arch not in CHOSEN_MAIN_ARCHES:
        pytest.skip(f"it needs {arch}")
    report = check("--unwinder", subject, "--suite=probes", "--timeout=120", CORPUS / "probes" / arch, status=None)
    assert {row["name"]: row["outcome"] for row in report["requirements"] if row["name"] in expected} == expected
