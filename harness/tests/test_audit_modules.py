"""Code is found wherever a loader or a JIT puts it, and in whichever process it runs."""

import os
import re
import shlex

import pytest
from support import CHOSEN_MAIN_ARCHES, ROOT, TRIPLES, check, framecheck, run, samples
from test_audit import audit, x86_64

CASES = ROOT / "harness/tests/cases"
# Each lowers sp and raises it again, with no rule for that unless RIGHT is defined.
STEPS = {"x86_64": ("sub $32, %rsp", "add $32, %rsp", "ret"), "aarch64": ("sub sp, sp, 32", "add sp, sp, 32", "ret"),
         "riscv64": ("addi sp, sp, -32", "addi sp, sp, 32", "ret"), "s390x": ("aghi %r15, -32", "aghi %r15, 32", "br %r14"),
         "ppc64le": ("addi 1, 1, -32", "addi 1, 1, 32", "blr")}


def faulty(arch, folder, output, *flags, right=False):
    lower, lift, leave = STEPS[arch]
    rules = (".cfi_adjust_cfa_offset 32", ".cfi_adjust_cfa_offset -32") if right else ("", "")
    (folder / "faulty.s").write_text(
        (".abiversion 2\n" if arch == "ppc64le" else ".option norelax\n" if arch == "riscv64" else "")
        + f".globl faulty\n.type faulty, %function\nfaulty: .cfi_startproc\n{lower}\n{rules[0]}\n{lift}\n{rules[1]}\n{leave}\n"
        '.cfi_endproc\n.size faulty, . - faulty\n.section .note.GNU-stack, "", %progbits\n')
    run(f"{TRIPLES[arch]}-gcc", *flags, "-o", folder / output, folder / "faulty.s")


@pytest.fixture(scope="module", params=CHOSEN_MAIN_ARCHES)
def built(request, tmp_path_factory):
    arch, folder = request.param, tmp_path_factory.mktemp("loaders")
    faulty(arch, folder, "libfaulty.so", "-shared", "-nostdlib")
    run(f"{TRIPLES[arch]}-gcc", "-O1", "-pthread", "-o", folder / "loaders", CASES / "loaders.c")
    return arch, folder


def faults(report):
    return [(f["evidence"], f["register"] is not None) for f in report["findings"] if f["function"] == "faulty"]


@pytest.mark.parametrize("way", ["memfd", "deleted", "closed", "archive", "chroot", "thread", "fork", "orphan", "exec", "spawn"])
def test_a_library_is_audited_however_it_is_reached(built, way):
    arch, folder = built
    entry = int(run(f"{TRIPLES[arch]}-nm", "-D", folder / "libfaulty.so").stdout.split(" T faulty")[0].split()[-1], 16)
    if way == "chroot" and os.geteuid() != 0:
        pytest.skip("only root may change the root of a process that has threads, as QEMU has")
    report = audit("--function", "faulty", "--require-judged", "--", "./loaders", way, entry, cwd=folder, status=1)
    assert faults(report) == [("bad-cfi", True)] and len(report["findings"]) == 1
    assert (report["recordings"][0]["ending"], report["recordings"][0]["unrecorded"]) == ("exited with status 0", None)


def test_what_ran_unrecorded_is_in_every_report(built, tmp_path):
    framecheck("record", "-o", tmp_path / "a.fcr", "--", "./loaders", "fork", cwd=built[1])
    for form in ("text", "json", "tap", "junit"):
        assert "1 child process ran unrecorded" in framecheck("audit", "--format", form, "--function", "wait", tmp_path / "a.fcr", status=None).stdout
    assert "unrecorded code" in framecheck("audit", "--require-judged", "--function", "wait", tmp_path / "a.fcr", status=1).stdout


@x86_64
def test_a_script_behind_a_shell_is_followed(tmp_path):
    faulty("x86_64", tmp_path, "libfaulty.so", "-shared", "-nostdlib")
    run("gcc", "-pthread", "-o", tmp_path / "loaders", CASES / "loaders.c")
    (tmp_path / "a script").write_text('#!/bin/sh -e\necho "$1 $WORDS"\n./loaders plain\n')
    (tmp_path / "a script").chmod(0o755)
    done = framecheck("audit", "--function", "faulty", "-o", "a.fcr", "--", "./loaders", "system", f"WORDS=b,c {shlex.quote('./a script')} 'a a'",
                      cwd=tmp_path, status=1)
    assert "a a b,c\n" in done.stderr and done.stdout.endswith("FAILED: 1 bad-cfi\n")
    check("--unwinder", "reference", "--layout", "full", "--limit", "500", tmp_path / "a.fcr")


def jit_arguments(arch, folder, right):
    faulty(arch, folder, "faulty.o", "-c", right=right)
    listing = run("readelf", "-SW", folder / "faulty.o").stdout
    places = [re.search(rf"\[ ?(\d+)\] \.{name} +\S+ +\S+ (\S+) (\S+)", listing).groups() for name in ("text", "eh_frame")]
    header = int(re.search(r"offset (0x\w+)", listing)[1], 16) + 64 * int(places[0][0])
    return ["faulty.o", *(int(number, 16) for place in places for number in place[1:]), header]


@x86_64
@pytest.mark.parametrize("way", ["frames", "late", "gdb"])
def test_cfi_that_a_jit_registers_is_judged(way, tmp_path):
    arch, folder = "x86_64", tmp_path
    run("gcc", "-O1", "-o", folder / "jit", CASES / "jit_registered.c")
    report = audit("--module", "[jit*", "--", "./jit", way, *jit_arguments(arch, folder, False), cwd=folder, status=1)
    assert [f["evidence"] for f in report["findings"]] == ["bad-cfi"] and (report["findings"][0]["function"] == "faulty") == (way == "gdb")
    report = audit("--module", "[jit*", "--strict", "-o", tmp_path / "a.fcr", "--", "./jit", way, *jit_arguments(arch, folder, True), cwd=folder)
    assert report["judged_instructions"] == report["selected_instructions"] == 3


@x86_64
def test_unwinders_get_registered_cfi_until_it_is_withdrawn(tmp_path):
    run("gcc", "-O1", "-static", "-o", tmp_path / "jit", CASES / "jit_registered.c")
    arguments = jit_arguments("x86_64", tmp_path, True)
    assert "[jit" not in framecheck("audit", "--", "./jit", "withdrawn", *arguments, cwd=tmp_path, status=None).stdout
    framecheck("record", "-o", "a.fcr", "--", "./jit", "gdb", *arguments, cwd=tmp_path)
    number = [sample["sample"] for sample in samples(tmp_path / "a.fcr", "--function", "faulty")][1]
    (result,) = check("--unwinder", "reference", "--layout", "full", "--sample", number, tmp_path / "a.fcr")["results"]
    assert (result["evidence"], result["whole_stacks"]) == ({"complete": 1}, 1)


@x86_64
def test_a_jits_pages_are_one_mapping(tmp_path):
    run("gcc", "-O2", "-pthread", "-o", tmp_path / "scaling", ROOT / "harness/bench/scaling.c")
    report = audit("--module", "[anon]", "--", tmp_path / "scaling", "pages", 17000, status=2)  # it has no CFI
    assert report["recordings"][0]["unrecorded"] is None and report["selected_instructions"] == 17000
