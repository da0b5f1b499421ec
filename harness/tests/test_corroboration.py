"""Transfers that a recogniser alone takes for something else. Their truth is right, or not claimed."""

import json
import sys

import pytest
from support import BUILD, CHOSEN_MAIN_ARCHES, FRAMECHECK, ROOT, TRIPLES, compile_guest, framecheck, functions, run, samples

CASES = ROOT / "harness/tests/cases"
each_arch = pytest.mark.parametrize("arch", CHOSEN_MAIN_ARCHES)


def record(tmp_path, *command, every="new"):
    assert "exited with status 0" in framecheck("record", f"--every={every}", "-o", tmp_path / "out.fcr", "--", *command).stderr
    return tmp_path / "out.fcr"


def faults(recording, *selection):
    findings = json.loads(framecheck("audit", "--format=json", *selection, recording, status=None).stdout)["findings"]
    return {(each["evidence"], each["function"]) for each in findings if each["evidence"] in ("bad-cfi", "abi-violation")}


@each_arch
def test_coroutines_that_share_a_stack_keep_their_own_callers(arch, tmp_path):
    program = compile_guest(arch, (CASES / "shared_stack.c").read_text().replace("65536", "8192"), tmp_path, "-O1", "-static")
    recording = record(tmp_path, program, every="all")
    probed = samples(recording, "--function", "probe")
    entries = [functions(sample)[1:] for sample in probed if sample["frames"][0]["pc"] == probed[0]["frames"][0]["pc"]]
    assert [callers[:callers.index("middle") + 2] for callers in entries] == [
        [*inner, "middle", owner] for owner in ("first", "second") * 2 for inner in (["yield"], [])]
    assert faults(recording, *(f"--function={name}" for name in ("probe", "yield", "middle", "first", "second"))) == set()


@pytest.mark.parametrize("arch", [arch for arch in CHOSEN_MAIN_ARCHES if arch in ("x86_64", "s390x", "ppc64le")])
def test_a_throw_across_split_stacks_blames_no_unwinder(arch, tmp_path):
    """GCC splits stacks on these targets only."""
    built = run(f"{TRIPLES[arch]}-g++", "-O2", "-fsplit-stack", "-fuse-ld=gold", "-o", tmp_path / "guest", CASES / "split_stack_throw.cc", status=None)
    if "failed to match split-stack sequence" in built.stderr:
        pytest.skip("this gold cannot link this GCC's split stacks")
    assert built.returncode == 0, built.stderr
    assert faults(record(tmp_path, tmp_path / "guest"), "--function=_Unwind_*") == set()


@each_arch
def test_code_that_takes_the_place_of_other_code_is_not_taken_for_it(arch, tmp_path):
    for name, size in (("a.so", 16), ("b.so", 128)):
        run(f"{TRIPLES[arch]}-gcc", "-O1", "-fasynchronous-unwind-tables", "-shared", "-fPIC", "-nostartfiles", f"-DFRAME={size}",
            "-o", tmp_path / name, CASES / "moved_mapping.c")
    program = compile_guest(arch, (CASES / "moved_mapping.c").read_text(), tmp_path)
    for call, second in (("mmap", "b.so"), ("mremap", "b.so"), ("shmat", "")):
        recording = record(tmp_path, program, tmp_path / "a.so", tmp_path / "b.so", call)
        callers = {sample["frames"][1]["module"]: None for sample in samples(recording, "--function", "probe")}
        assert [module.endswith("/a.so") for module in callers] == [True, False], call
        assert list(callers)[1].endswith(second)
        assert faults(recording, "--module=?.so") == set()


@each_arch
@pytest.mark.parametrize("jumps", [1, 90])
def test_code_whose_first_samples_are_voided_is_sampled_again(arch, jumps, tmp_path):
    program = compile_guest(arch, (CASES / "first_calls_jump.c").read_text(), tmp_path, "-static")
    assert faults(record(tmp_path, program, jumps), "--function=work") == {("bad-cfi", "work")}


def soak(arch, tmp_path, *options, account=BUILD / "tests/account", status=0):
    return run(sys.executable, ROOT / "generators/transfers/soak_transfers.py", "--framecheck", FRAMECHECK, "--account", account,
               "--folder", tmp_path, "--target", arch, TRIPLES[arch], "--jobs=1", *options, status=status).stdout


@each_arch
def test_random_transfers_agree_with_the_programs_own_account(arch, tmp_path):
    assert f"| {arch} | 16 |" in soak(arch, tmp_path, "--seed=9", "--count=16")


# One seed for each way in which a frame has been false.
HARD_SEEDS = {
    "aarch64": [151, 180, 460, 549, 596, 848, 874, 1225, 1244, 1318, 1447, 1632, 1667],
    "ppc64le": [1072, 1807],
    "riscv64": [118],
    "s390x": [744],
    "x86_64": [37, 41, 236, 275, 457, 523, 594, 757, 844, 845, 924, 937, 1090, 1682, 1798, 1807],
}


@each_arch
def test_the_hard_seeds_agree_too(arch, tmp_path):
    for seed in HARD_SEEDS[arch]:
        said = soak(arch, tmp_path, f"--seed={seed}", "--count=1", status=None)
        assert f"| {arch} | 1 |" in said and said.splitlines()[2].endswith("| 0 |"), said


@each_arch
def test_an_account_that_differs_is_noticed(arch, tmp_path):
    spoiler = tmp_path / "spoiler"
    # Exchanges the columns of the two preserved registers in the report's header.
    spoiler.write_text(f"""#!{sys.executable}
import os, sys
report = open("report", "rb").read()
open("report", "wb").write(report[:16] + report[24:32] + report[16:24] + report[32:])
os.execv({str(BUILD / "tests/account")!r}, sys.argv)
""")
    spoiler.chmod(0o755)
    assert "and the program says" in soak(arch, tmp_path, "--seed=4", "--count=1", "--kind=direct", account=spoiler, status=1)


@pytest.mark.skipif("x86_64" not in TRIPLES, reason="it is written in x86_64's assembly")
def test_a_return_address_that_is_pushed_again_is_no_other_stack(tmp_path):
    """As in V8's builtins, which put more arguments in its place. Its second callee then jumps by a return."""
    (tmp_path / "guest.s").write_text("""
        .globl _start
        _start: mov $early, %ebx; mov $2, %ebp
        1: call spread; mov $inner, %ebx; dec %ebp; jnz 1b
        mov $231, %eax; xor %edi, %edi; syscall
        .skip 128
        .globl spread
        spread: pop %rax; push $1; push $2; push %rax; call *%rbx; ret $16
        .skip 128
        early: ret
        .globl inner
        inner: lea 1f(%rip), %rax; push %rax; ret
        1: nop; ret
    """)
    run(f"{TRIPLES['x86_64']}-gcc", "-nostdlib", "-static", "-o", tmp_path / "guest", tmp_path / "guest.s")
    last = samples(record(tmp_path, tmp_path / "guest"), "--function", "inner")[-1]
    assert (last["truth"], *functions(last)) == ("known", "inner", "spread", "_start")
