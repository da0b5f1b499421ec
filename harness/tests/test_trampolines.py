"""A signal trampoline's bytes reach unwinders."""

import shlex
import sys

import pytest
from support import BUILD, CORPUS, ROOT, check, framecheck, samples

# In the first release's form: it names QEMU 7.2's page for s390x, and does not hold its bytes.
WITHOUT_BYTES = ROOT / "harness/tests/trampoline_without_bytes.fcr"
KERNELS = sorted(CORPUS.glob("*/signal_kernel_trampoline-static.fcr"))
# Stands before the reference, and keeps the code that comes with each MAP.
SPY = """
import os, struct, subprocess, sys
reading, writing = os.pipe()
requests, onward, seen = open(os.dup(3), "rb"), open(writing, "wb", 0), open(sys.argv[1], "ab", 0)
os.dup2(reading, 3)
subprocess.Popen(sys.argv[2], pass_fds=(3, 4))
while head := requests.read(8):
    kind, size = struct.unpack("<II", head)
    payload = requests.read(size)
    if kind == 2:
        seen.write(payload[28:].split(b"\\0", 3)[3])
    onward.write(head + payload)
"""


def code_sent(recording, log):
    check("--unwinder", shlex.join([sys.executable, "-c", SPY, str(log), str(BUILD / "adapters/reference")]), "-j1", recording)
    return log.read_bytes()


def judged_in(unwinder, recording, function):
    number = samples(recording, "--function", function)[0]["sample"]
    return check("--unwinder", unwinder, "--timeout=120", "--sample", number, recording, status=None)["results"][0]


@pytest.mark.host
@pytest.mark.parametrize("recording", [*KERNELS, WITHOUT_BYTES], ids=lambda path: path.parent.name)
def test_the_reference_crosses_by_the_bytes_that_it_is_sent(recording):
    assert "[qemu-sigreturn]" in framecheck("show", recording).stdout
    for handler in ("with_info", "without_info"):
        result = judged_in("reference", recording, handler)
        # m68k's older signal frame lacks the frame pointer, which the interrupted function's CFA needs.
        whole = (recording.parent.name, handler) != ("m68k", "without_info")
        assert (result["evidence"], result["verdicts"], result["whole_stacks"]) == ({"complete" if whole else "no-cfi": 1}, {"pass": 1}, whole)


@pytest.mark.host
def test_an_old_recording_gives_the_bytes_that_a_new_one_holds(tmp_path):
    recorded = code_sent(CORPUS / "s390x/signal_kernel_trampoline-static.fcr", tmp_path / "new")
    assert recorded.startswith(b"\x00\x10\x00\x00" b"\x0a\x77\x0a\xad") and code_sent(WITHOUT_BYTES, tmp_path / "old") == recorded


@pytest.mark.parametrize("unwinder, arch, handler", [
    ("gdb", "aarch64", "with_info"), ("gdb", "riscv64", "with_info"), ("elfutils-callbacks", "s390x", "without_info")])
def test_other_unwinders_cross_a_trampoline_that_they_know(unwinder, arch, handler):
    assert judged_in(unwinder, CORPUS / arch / "signal_kernel_trampoline-static.fcr", handler)["whole_stacks"] == 1
