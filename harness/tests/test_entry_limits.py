"""An entry that is limited to a frame, a crash or a kind of host excuses nothing else."""

import os
import platform

import pytest
from support import CORPUS, assert_one_line_error, framecheck, samples, wrong_adapter

LEAF = CORPUS / "x86_64/leaf-static.fcr"
ENVIRONMENT = {**os.environ, "VICTIM_PC": str(int(samples(LEAF)[20]["frames"][0]["pc"], 16))}
IS_X86 = platform.machine() in ("x86_64", "i686")


def check_with(folder, fault, lines, status):
    """The catalogue is of another version, so its entries decide without pins."""
    (folder / "wrong.expect").write_text(f"[planted]\nmodule = *\nreason = Planted.\n{lines}\n")
    (folder / "wrong@1.pins").write_text("[declared]\n")
    return framecheck("check", "--no-probes", "--expect", folder, "--unwinder", wrong_adapter(fault), LEAF, status=status, env={**ENVIRONMENT, "VERSION": "2"})


@pytest.mark.parametrize("fault, lines, is_excused", [
    ("forgets", "verdict = lost-register\nframe = 0", True),
    ("forgets", "verdict = lost-register\nframe = 1-end", False),
    ("forgets", "verdict = lost-register\nfixed-in = 10", True),
    ("forgets", "verdict = lost-register\nfixed-in = 1", False),
    ("aborts", "verdict = crash\nsignal = abrt\ncrash-in = out*", True),
    ("aborts", "verdict = crash\nsignal = SIGSEGV", False),
    ("aborts", "verdict = crash\nsignal = SIGABRT\ncrash-in = other", False),
    ("forgets", "verdict = lost-register\nhost = same-family+same-byte-order", IS_X86),
    ("forgets", "verdict = lost-register\nhost = other-family", not IS_X86),
])
def test_a_limit_decides_whether_the_fault_is_excused(fault, lines, is_excused, tmp_path):
    check_with(tmp_path, fault, lines, 0 if is_excused else 1)


@pytest.mark.parametrize("line", ["frame = 3-1", "signal = SIGNONE", "host = middle-endian", "kind = nuisance"])
def test_a_wrong_limit_names_its_line(line, tmp_path):
    assert_one_line_error(check_with(tmp_path, "none", f"verdict = crash\n{line}", 2), "wrong.expect:5")


def test_only_a_crash_has_a_signal(tmp_path):
    assert_one_line_error(check_with(tmp_path, "none", "verdict = short\nsignal = SEGV", 2), "wrong.expect:5", "only a crash")


@pytest.mark.parametrize("options, status", [([], 1), (["--partial"], 0)])
def test_partial_pins_leave_other_recordings_to_the_entries(options, status, tmp_path):
    (tmp_path / "wrong.expect").write_text("[planted]\nrequirement = initial-integer\nverdict = lost-register\nreason = Planted.\n")
    arguments = ["--expect", tmp_path, "--unwinder", wrong_adapter("forgets")]
    framecheck("expect", *options, *arguments, LEAF)
    framecheck("check", *arguments, CORPUS / "x86_64/alloca-static.fcr", status=status)
