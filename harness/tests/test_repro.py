"""Reproducers, and what `explain` adds to the frames."""

import re
import shlex
import sys

import pytest
from support import BUILD, CORPUS, ROOT, check, framecheck, run

RECORDING = CORPUS / "x86_64/preserved-static.fcr"
PREFIX = BUILD / "elfutils/0.196"
# Those of elfutils' config/eu.am.
WARNINGS = ["-O2", "-std=gnu11", "-D_FORTIFY_SOURCE=2", "-Werror", "-Wall", "-Wextra", "-Wshadow", "-Wformat=2", "-Wunused",
            "-Wold-style-definition", "-Wstrict-prototypes", "-Wnull-dereference", "-Wimplicit-fallthrough"]
SILENT = "int dwflst_sample_getframes(void) { return RESULT; } int dwflst_perf_sample_getframes(void) { return RESULT; }"


@pytest.fixture(name="programs", scope="module")
def fixture_programs(tmp_path_factory):
    """The reproducers' program with libdw 0.196, and with entry points that give no frames."""
    folder = tmp_path_factory.mktemp("programs")
    (folder / "silent.c").write_text(SILENT)
    run("cc", *WARNINGS, f"-I{PREFIX}/include", "-c", "-xc", ROOT / "harness/reproducer/reproducer.c.in", "-o", "main.o", cwd=folder)
    for name, more in {"libdw": [], "succeeds": ["-DRESULT=0", "silent.c"], "fails": ["-DRESULT=-1", "silent.c"]}.items():
        run("cc", "main.o", *more, f"-L{PREFIX}/lib", f"-Wl,--disable-new-dtags,-rpath,{PREFIX}/lib", "-ldw", "-o", name, cwd=folder)
    return folder


@pytest.mark.parametrize("unwinder, case, actual", [
    ("elfutils", "undamaged", "unknown"), ("elfutils", "no-register", "0x0"), ("elfutils", "no-sp", "0x0"), ("elfutils", "stack-words", "1"),
    ("elfutils", "stack-inside-word", "Segmentation fault"), ("elfutils-perf", "perf-extra-bits", "0x0"), ("elfutils-perf", "stream-after-bad", "another"),
    ("elfutils", "tracker-end-live", "0 left open, 1 closed twice"), ("elfutils", "tracker-file-rewritten-soon", "another")])
def test_a_reproducer_fails_on_the_fault_and_on_a_libdw_that_gives_no_frames(unwinder, case, actual, programs, tmp_path):
    finding = check(f"--unwinder={unwinder}@0.196", f"--case={case}", RECORDING, status=1)["findings"][0]
    framecheck("repro", "-o", tmp_path, *shlex.split(finding["command"])[2:])
    written = set(tmp_path.iterdir())
    assert run(programs / "libdw", cwd=tmp_path, status=1).stdout.endswith(f"actual:   {actual}\n")
    for silent in ("succeeds", "fails"):
        assert "no such frame" in run(programs / silent, cwd=tmp_path, status=1).stdout
    assert set(tmp_path.iterdir()) == written


def test_a_query_gets_a_reproducer(programs, tmp_path):
    framecheck("repro", "--unwinder=elfutils-perf@0.196", "--case=arch-queries", "--sample=3", "-o", tmp_path, CORPUS / "riscv64/leaf-static.fcr")
    assert "Segmentation fault" in run(programs / "libdw", cwd=tmp_path, status=1).stdout


def test_samples_pass_without_the_faulty_value_skip_an_unsupported_target_and_must_be_whole(programs, tmp_path):
    framecheck("repro", "--unwinder=elfutils@0.196", "--register=rbx", "--sample=43", "-o", tmp_path, RECORDING)
    samples = tmp_path / "repro.samples"
    samples.write_text(re.sub(r"^is \d+ 3 rbx .*\n", "", samples.read_text(), flags=re.M))
    run(programs / "libdw", samples)
    samples.write_text(samples.read_text().removesuffix("done\n"))
    run(programs / "libdw", samples, status=99)

    framecheck("repro", "--unwinder=elfutils@0.196", "--sample=3", "-o", tmp_path, CORPUS / "s390x/leaf-static.fcr")
    run(programs / "libdw", samples, status=1)
    samples.write_text(samples.read_text().replace("must-support\n", ""))
    run(programs / "libdw", samples, status=77)


def test_explain_shows_the_perf_entry_its_mask_and_every_value():
    text = framecheck("explain", "--unwinder=elfutils-perf@0.196", "--layout=perf", "--sample=43", RECORDING).stdout
    assert "the perf mask 0xff0fff, abi 2, and 20 registers" in text and "regs_mapping" not in text
    assert " 9:-=0xf111e4f111e4f111" in text and " 20:r12=0x" in text


def test_explain_gives_the_backtrace_of_a_crash():
    text = framecheck("explain", "--unwinder=elfutils@0.196", "--sample=3", CORPUS / "s390x/leaf-static.fcr").stdout
    assert re.search(r"in ebl_sample_sp_pc(\.cold)?, \S+eblinitreg_sample.c:\d+ .*\n.* in dwflst_sample_getframes, ", text)


@pytest.mark.parametrize("change, hint", [
    ("int.from_bytes(r[RBX].to_bytes(8, 'big'), 'little')", "the true value byte-swapped"), ("r[RBX] & 0xffffffff", "the true value cut to 32 bits"),
    ("r[RBX] - 1", "off by one"), ("r[14]", "the value of r14 in frame 1"), ("frames[0]['regs'][RBX]", "still its value in frame 0"), ("12345", None)])
def test_explain_says_what_a_false_value_looks_like(change, hint, tmp_path):
    source = (ROOT / "harness/tests/tools/wrong_adapter.py").read_text().replace("RBX, RSP, R12 = 3,", "RBX, RSP, R12 = 13,")
    (tmp_path / "a.py").write_text(source.replace("    last = frames[-1] if frames else None\n", f"    r = frames[1]['regs']\n    r[RBX] = {change}\n"))
    adapter = shlex.join([sys.executable, str(tmp_path / "a.py"), "none", str(BUILD / "adapters/reference")])
    text = framecheck("explain", "--unwinder", adapter, "--sample=43", RECORDING).stdout
    assert f"That is {hint}." in text if hint else "at fault" in text and "That is" not in text
