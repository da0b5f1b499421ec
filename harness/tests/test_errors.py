"""Bad input, missing tools, full disks and interruptions."""

import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import (ARCHES, BUILD, CORPUS, FRAMECHECK, ROOT, assert_one_line_error, compile_guest, fixture, framecheck, run,
                     samples, wrong_adapter)

PROGRAM = fixture("aarch64", "leaf-static")
RECORDING = CORPUS / "x86_64/leaf-static.fcr"


def record(tmp_path, program, *options, **run_options):
    return framecheck("record", *options, "-o", tmp_path / "out.fcr", "--", program, **{"status": None, **run_options})


@pytest.mark.parametrize("spoil, words", [
    (lambda elf: b"plain text", "not an ELF file"),
    (lambda elf: b"#!/bin/sh\n", "a script"),
    (lambda elf: elf[:18] + b"\x4b\x00" + elf[20:], "unknown architecture (ELF machine 75"),
])
def test_a_file_that_cannot_be_recorded(tmp_path, spoil, words):
    (tmp_path / "program").write_bytes(spoil(PROGRAM.read_bytes()))
    assert_one_line_error(record(tmp_path, tmp_path / "program"), words)
    assert os.listdir(tmp_path) == ["program"]


def test_missing_program_qemu_and_loader(tmp_path):
    assert_one_line_error(record(tmp_path, tmp_path / "nothing"), "No such file")
    assert_one_line_error(record(tmp_path, PROGRAM, env={"PATH": str(tmp_path), "FRAMECHECK_HOME": str(tmp_path)}), "qemu-aarch64 is not installed")
    assert_one_line_error(record(tmp_path, fixture("aarch64", "callback-libc-dynamic"), "--sysroot", tmp_path), "needs the loader")


@pytest.mark.skipif("sparc64" not in ARCHES, reason="only its pages are larger than the host's")
def test_a_program_that_qemu_copies_has_no_module_and_is_refused(tmp_path):
    program = compile_guest("sparc64", 'void _start(void) { __asm__("mov 1, %g1; clr %o0; ta 0x6d"); }', tmp_path,
                            "-g0", "-s", "-static", "-nostdlib")
    assert_one_line_error(record(tmp_path, program), "has no module")


def test_a_missing_compiler(tmp_path):
    done = run("make", f"BUILD={tmp_path}", "s390x.cc=no-such-gcc", tmp_path / "fixtures/s390x/leaf-static", cwd=ROOT, status=2,
               env={"PATH": os.environ["PATH"]})
    assert_one_line_error(done, "no-such-gcc is not installed", "make setup")


@pytest.mark.host
@pytest.mark.parametrize("command", [["show"], ["check"], ["explain", "--sample=0"]])
@pytest.mark.parametrize("spoil, words", [
    (lambda good: b"", "not a recording"),
    (lambda good: good[:-5], "cut short"),
    (lambda good: good[:200] + b"????" + good[204:], "damaged at byte 12"),
    (lambda good: good[:8] + b"\x63" + good[9:], "format version 99"),
])
def test_a_file_that_is_no_good_recording(tmp_path, command, spoil, words):
    (tmp_path / "bad.fcr").write_bytes(spoil(RECORDING.read_bytes()))
    assert_one_line_error(framecheck(*command, tmp_path / "bad.fcr", status=2), "bad.fcr", words)


@pytest.mark.host
@pytest.mark.parametrize("arguments, words", [
    (["frobnicate"], "unknown command"), (["check", ROOT / "docs"], "holds no .fcr"),
    (["check", "--unwinder=nonesuch", RECORDING], "no such unwinder"), (["check", "--unwinder=elfutils@0.1", RECORDING], "no such libdw"),
    (["check", "--layout=wide", RECORDING], "unknown layout"), (["check", "--format=xml", RECORDING], "unknown format"),
    (["check", "--expect=/nonexistent", RECORDING], "not a folder"), (["check", "--wrap=gdb", RECORDING], "add --sample"),
])
def test_bad_usage(arguments, words):
    assert_one_line_error(framecheck(*arguments, status=2), words)


def test_shared_modules_must_travel_with_their_recording(tmp_path):
    shutil.copy(BUILD / "recordings/x86_64/leaf-pie.fcr", tmp_path)
    assert_one_line_error(framecheck("check", tmp_path, status=2), "copy the modules folder")


@pytest.mark.parametrize("engine", ["plugin", "gdb"])
def test_a_full_disk_keeps_the_old_file(tmp_path, tmp_path_factory, engine):
    assert_one_line_error(framecheck("record", "--engine", engine, "-o", "/dev/full", "--", PROGRAM, status=2), "No space left", "free some")
    (tmp_path / "out.fcr").write_text("old")
    # Under `make coverage` the limit would also cut the files of counts short.
    environment = {**os.environ, "GCOV_PREFIX": str(tmp_path_factory.mktemp("counts")), "GCOV_ERROR_FILE": "/dev/null"}
    done = record(tmp_path, PROGRAM, "--engine=gdb", env=environment,
                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)))
    assert_one_line_error(done, "cannot write")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.host
def test_results_that_cannot_be_written():
    with open("/dev/full", "w") as full:
        assert_one_line_error(framecheck("check", "--unwinder=reference", RECORDING, stdout=full, status=2), "No space left")


def test_the_stub_stands_in_for_a_qemu_without_plugins(tmp_path):
    qemu = tmp_path / "static qemu"
    qemu.write_text('#!/bin/sh\ncase "$*" in *-plugin*) exit 1;; esac\nexec ' + shutil.which("qemu-aarch64") + ' "$@"\n')
    qemu.chmod(0o755)
    assert_one_line_error(record(tmp_path, PROGRAM, "--qemu", qemu, "--engine=plugin"), "use --engine gdb")
    assert "used the gdb stub" in record(tmp_path, PROGRAM, "--qemu", qemu, status=0).stderr
    assert len(samples(tmp_path / "out.fcr")) == len(samples(BUILD / "corpus/aarch64/leaf-static.fcr"))


def test_the_guest_has_our_streams_but_not_our_environment(tmp_path):
    folder = tmp_path / "a, b $(c)"
    folder.mkdir()
    source = '#include <stdio.h>\nint main(int c, char **v, char **e) { while (*e) puts(*e++); puts(v[1]); return getchar(); }'
    done = framecheck("record", "--env", "A=b c", "-o", folder / "out.fcr", "--", compile_guest("aarch64", source, folder), "-o;x",
                      stdin=None, input="\x03", env={**os.environ, "SECRET": "x"})
    assert done.stdout == "A=b c\n-o;x\n" and "exited with status 3" in done.stderr


def descendants(pid):
    found = []
    for task in Path(f"/proc/{pid}/task").glob("*"):
        try:
            for child in (task / "children").read_text().split():
                found += [int(child), *descendants(child)]
        except OSError:
            pass
    return found


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def interrupt(arguments, children, **options):
    """Sends SIGINT to framecheck alone once it has run with that many descendants for a while."""
    with subprocess.Popen([FRAMECHECK, *arguments], **options) as process:
        deadline, started = time.monotonic() + 60, []
        while time.monotonic() < deadline and not (len(started) >= children and started == descendants(process.pid)):
            started = descendants(process.pid)
            time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT and len(started) >= children
    while any(map(is_running, started)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(map(is_running, started))


@pytest.mark.parametrize("engine", ["plugin", "gdb"])
def test_interrupting_record_leaves_nothing(tmp_path, engine, tmp_path_factory):
    program = compile_guest("aarch64", "int main(void) { for (volatile int i = 0;; i++); }", tmp_path_factory.mktemp("guest"), "-static")
    interrupt(["record", "--engine", engine, "-o", "out.fcr", "--", program], 1, cwd=tmp_path, env={**os.environ, "TMPDIR": "."})
    assert os.listdir(tmp_path) == []


def test_interrupting_check_leaves_no_adapter():
    interrupt(["check", "--timeout=600", "--unwinder", wrong_adapter("hangs"), RECORDING], 2)


@pytest.mark.host
def test_doctor_says_what_each_gap_costs(tmp_path):
    (tmp_path / "adapters").symlink_to(BUILD / "adapters")
    text = framecheck("doctor", env={"PATH": str(tmp_path), "FRAMECHECK_HOME": str(tmp_path)}).stdout
    assert "No qemu-s390x: s390x programs cannot be recorded" in text and "\nreference " in text
