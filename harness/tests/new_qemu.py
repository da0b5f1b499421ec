"""Both engines on QEMU 9 or later. `make check-new-qemu` runs this."""

import filecmp
import os
from pathlib import Path

import corpus_gate
import pytest
from support import ARCHES, BUILD, LIBC_ARCHES, check, compile_guest, framecheck, functions, record_fixture, samples
from test_truth import assert_engines_agree, test_the_recording_agrees_with_what_the_program_reports as agrees_with_witness

ENGINES = {arch: engine for arch, engine, _ in (line.split(" ", 2) for line in framecheck("doctor", "--engines", *ARCHES).stdout.splitlines())}
WITH_PLUGIN = [arch for arch in ARCHES if ENGINES[arch] == "plugin"]
WITH_VDSO = [arch for arch in ARCHES if arch not in ("m68k", "mips", "mips64el", "sparc64")]


def built(arches, patterns):
    return [(arch, path.name) for arch in arches for pattern in patterns for path in sorted((BUILD / "fixtures" / arch).glob(pattern))]


def assert_truth_holds(recording):
    """A wrong truth would show as bad-cfi that no list has."""
    report = check("--unwinder=reference", corpus_gate.CORPUS_GAPS, corpus_gate.TOOLCHAIN_GAPS, corpus_gate.NEWER_TOOLCHAIN_GAPS, recording, status=None)
    assert report["findings"] == [] and not report["results"][0]["evidence"].get("truth-lost")
    assert [gap for gap in report["cfi_gaps"] if gap["evidence"] == "bad-cfi" and not gap["entry"]] == []


@pytest.mark.parametrize("arch", ARCHES)
def test_it_is_a_new_qemu_and_takes_the_plugin_where_it_describes_the_registers(arch, tmp_path):
    record_fixture(arch, "preserved-static", tmp_path / "out.fcr")
    [version] = [line.split()[3] for line in framecheck("show", tmp_path / "out.fcr").stdout.splitlines() if line.startswith("qemu")]
    assert int(version.split(".")[0]) >= 9
    qemu = Path(os.environ["FRAMECHECK_QEMU"], f"qemu-{arch}").read_bytes()
    # mips has no description, and sparc64 only in newer releases.
    assert ENGINES[arch] == "plugin" or b"qemu_plugin_install" not in qemu or arch in ("mips", "mips64el", "sparc64")


@pytest.mark.parametrize("arch, build", built(WITH_PLUGIN, ["preserved-static", "preserved-pie", "tail_calls-static", "signal_*[!c]-static",
                                                            "vector_*-static", "sve_frame-static"]))
def test_the_engines_record_the_same_frames(arch, build, tmp_path):
    assert_engines_agree(arch, build, tmp_path)


@pytest.mark.parametrize("every", ["all", "7"])
@pytest.mark.parametrize("arch", WITH_PLUGIN)
def test_the_engines_agree_on_periodic_samples(arch, every, tmp_path):
    assert_engines_agree(arch, "switch_table-static", tmp_path, "--every", every)


@pytest.mark.parametrize("arch, engine", [(arch, engine) for arch in ARCHES for engine in sorted({ENGINES[arch], "gdb"})])
def test_recordings_repeat(arch, engine, tmp_path):
    for name in "abc":
        record_fixture(arch, "preserved-static", tmp_path / name, "--engine", engine)
    assert filecmp.cmp(tmp_path / "a", tmp_path / "b", shallow=False) and filecmp.cmp(tmp_path / "a", tmp_path / "c", shallow=False)


@pytest.mark.parametrize("arch", ARCHES)
def test_the_witness_agrees(arch, tmp_path):
    agrees_with_witness(arch, "static", tmp_path)


@pytest.mark.parametrize("arch, build", built(ARCHES, ["signal_*[!c]-static", "signal_fault-libc-static", "signal_nested-libc-static"]) +
                         built(WITH_PLUGIN, ["signal_timer-libc-static", "contexts-libc-static", "threads-libc-static", "dlopen-libc-dynamic"]))
def test_the_truth_holds(arch, build, tmp_path):
    assert "exited with status 0" in record_fixture(arch, build, tmp_path / "out.fcr").stderr
    assert_truth_holds(tmp_path / "out.fcr")
    if build.startswith("signal_") and "timer" not in build:
        assert any(frame["interrupted"] for sample in samples(tmp_path / "out.fcr") for frame in sample["frames"][1:])


@pytest.mark.parametrize("arch", [arch for arch in WITH_VDSO if arch in LIBC_ARCHES and arch in WITH_PLUGIN])
def test_the_vdso_is_a_module_with_its_cfi(arch, tmp_path):
    program = compile_guest(arch, "#include <time.h>\nint main(void) { return clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0}); }", tmp_path)
    framecheck("record", "-o", tmp_path / "out.fcr", "--", program)
    inside = [sample for sample in samples(tmp_path / "out.fcr") if sample["frames"][0]["module"] == "[qemu-vdso]"]
    # On i386 every system call goes through the vDSO, the loader's too.
    timing = [sample for sample in inside if arch != "i386" or "clock_gettime" in functions(sample)]
    assert timing and all("main" in functions(sample) for sample in timing)
    assert not [gap for gap in check("--unwinder=reference", tmp_path / "out.fcr", status=None)["cfi_gaps"] if gap["module"] == "[qemu-vdso]"]
