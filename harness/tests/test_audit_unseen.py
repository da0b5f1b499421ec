"""Nothing that `audit` did not check looks clean, in any format."""

import json
import platform
import re
import struct
from pathlib import Path

import pytest
from support import CHOSEN_MAIN_ARCHES, TRIPLES, compile_guest, framecheck, run
from test_audit import LEAF, assemble, audit, function, x86_64
from test_audit_blame import CASES, failures

each_target = pytest.mark.parametrize("arch", CHOSEN_MAIN_ARCHES)
RETURN = {"aarch64": "ret", "ppc64le": "blr", "riscv64": "ret", "s390x": "br %r14", "x86_64": "ret"}
MOVE_SP = {"aarch64": "add sp, sp, {}", "ppc64le": "addi 1, 1, {}", "riscv64": "addi sp, sp, {}", "s390x": "aghi %r15, {}", "x86_64": "add ${}, %rsp"}
JUMP = {"aarch64": "b", "ppc64le": "b", "riscv64": "j", "s390x": "j", "x86_64": "jmp"}
EXIT = {"aarch64": "mov x8, 93; mov x0, 0; svc 0", "ppc64le": "li 0, 1; li 3, 0; sc", "riscv64": "li a7, 93; li a0, 0; ecall",
        "s390x": "lghi %r2, 0; svc 1", "x86_64": "mov $60, %eax; xor %edi, %edi; syscall"}


def move_sp(arch, distance, described=True):
    return MOVE_SP[arch].format(distance) + (f"; .cfi_adjust_cfa_offset {-distance}" if described else "") + "\n"


def with_c(folder, arch, assembly, source="void f(void); int main(void) { f(); return 0; }", *flags):
    (folder / "f.s").write_text(assembly + '.section .note.GNU-stack, "", %progbits\n')
    return compile_guest(arch, source, folder, "-static", folder / "f.s", *flags)


def freestanding(folder, arch, assembly):
    (folder / "guest.s").write_text((".abiversion 2\n" if arch == "ppc64le" else "") + assembly)
    run(f"{TRIPLES[arch]}-gcc", "-nostdlib", "-static", "-o", folder / "guest", folder / "guest.s")
    return folder / "guest"


def build(folder, case, *flags, arch="x86_64"):
    run(f"{TRIPLES[arch]}-gcc", "-O2", "-w", *flags, "-o", folder / "guest", CASES / case)
    return folder / "guest"


def caveats(report):
    return {caveat["name"]: caveat["text"] for caveat in report["caveats"]}


@each_target
def test_a_guest_that_dies_is_a_test_of_its_own(tmp_path, arch):
    program = compile_guest(arch, "int main(void) { __builtin_trap(); }", tmp_path, "-static")
    options = ["--function", "main", tmp_path / "a.fcr"]
    assert "a process died" in framecheck("audit", "--function", "main", "-o", tmp_path / "a.fcr", "--", program).stdout.splitlines()[-1]
    assert re.search(r"\nok \d - audit/ending # SKIP guest was killed by SIG", framecheck("audit", "--format=tap", *options).stdout)
    assert '<failure type="ending"' in framecheck("audit", "--format=junit", "--require-judged", *options, status=1).stdout


@x86_64
def test_qemus_misaligned_handler_is_named(tmp_path):
    report = audit("--function", "main", "--", build(tmp_path, "guest_dies.c", "-fno-builtin", "-static"))
    assert report["recordings"][0]["ending"] == "exited with status 0" or "entered with sp misaligned" in caveats(report)["ending"]


LACKED = {"aarch64": ("cortex-a53", ".arch armv8.1-a; ldadd x0, x1, [sp]"), "ppc64le": ("power8", ".machine power9; modsw 3, 4, 5"),
          "riscv64": ("rv64,zbb=false", ".option arch, +zbb; clz a0, a1"), "s390x": ("qemu", ".machine z15; dfltcc %r2, %r4, %r6"),
          "x86_64": ("qemu64", "sha256msg1 %xmm1, %xmm0")}


@each_target
@pytest.mark.parametrize("main", ["f();", "if (!fork()) f(); wait(0);"], ids=["itself", "child"])
def test_an_instruction_that_the_emulator_lacks_ends_the_audit(tmp_path, arch, main):
    cpu, instruction = LACKED[arch]
    program = with_c(tmp_path, arch, function("f", f"{instruction}; {RETURN[arch]}"),
                     f"#include <sys/wait.h>\n#include <unistd.h>\nvoid f(void); int main(void) {{ int status; {main.replace('(0)', '(&status)')} }}")
    done = framecheck("audit", "--format=tap", "--cpu", cpu, "--function", "f", "--", program, status=2)
    assert re.search(r"not ok \d - audit/ending", done.stdout)
    assert all(words in done.stderr.splitlines()[-1] for words in ("SIGILL at f+0x0", "emulator lacks", "--engine native"))


@x86_64
def test_a_raised_sigill_is_not_the_emulators(tmp_path):
    program = compile_guest("x86_64", "#include <signal.h>\nint main(void) { raise(SIGWINCH); return raise(SIGILL); }", tmp_path, "-static")
    assert caveats(audit("--function", "main", "--", program))["ending"] == "guest was killed by SIGILL"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86_64 host")
@x86_64
def test_the_hosts_features_that_the_guest_lacked_are_named(tmp_path):
    program = build(tmp_path, "missing_cpu_feature.c", "-static")
    named = set(caveats(audit("--cpu", "Nehalem", "--function", "main", "--", program, "sha"))["cpu-features"].split(": ")[-1].split())
    host = set(Path("/proc/cpuinfo").read_text().split())
    assert named >= host & {"avx", "avx2", "aes", "sha_ni", "avx512vl"} and "sse4_2" not in named and named & host


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86_64 host")
@x86_64
def test_a_native_recording_says_that_it_holds_only_what_was_selected(tmp_path):
    program = assemble(tmp_path, "call leaf; call other", LEAF, function("other", "ret"))
    assert caveats(audit("--engine=native", "--function=leaf", "--require-judged", "-o", tmp_path / "a.fcr", "--", program)) == {}
    assert caveats(audit("--require-judged", tmp_path / "a.fcr", status=1)) == {"left-out": "guest was recorded only in --function leaf"}


@each_target
def test_an_audit_that_judged_nothing_could_not_be_done(tmp_path, arch):
    program = freestanding(tmp_path, arch, f".globl _start\n_start: {EXIT[arch]}\n")
    done = framecheck("audit", "--format=tap", "--", program, status=2)
    assert "/guest # SKIP" in done.stdout and "not ok 2 - audit/nothing-judged" in done.stdout and "--strict" in done.stderr
    assert failures("--strict", "--", program) == [("no-cfi", "_start", None)]


CLOBBER = {"aarch64": ("add x19, x19, 1", "x19"), "ppc64le": ("addi 20, 20, 1", "r20"), "riscv64": ("addi s5, s5, 1", "s5"),
           "s390x": ("aghi %r9, 1", "r9"), "x86_64": ("inc %r12", "r12")}


@each_target
def test_a_runtimes_names_prove_nothing(tmp_path, arch):
    instruction, register = CLOBBER[arch]
    marks = ".globl runtime.text, camlA__code_begin\nruntime.text:\ncamlA__code_begin:\n"
    program = with_c(tmp_path, arch, marks + function("Builtins_init", f"{instruction}; {RETURN[arch]}") + "runtime.etext:\ncamlA__code_end:\n"
                     '.section .go.buildinfo, "aw"\n.quad 0\n', "void Builtins_init(void); int main(void) { Builtins_init(); return 0; }")
    ((evidence, _, named),) = failures("--function", "Builtins_init", "--", program)
    assert (evidence, named) == ("abi-violation", register)


PLANT = {"aarch64": ("x30", "adr x30, entry"), "ppc64le": ("65", "lis 3, entry@ha; addi 3, 3, entry@l; mtlr 3"), "riscv64": ("ra", "lla ra, entry"),
         "s390x": ("14", "larl %r14, entry"), "x86_64": ("rip", "push $entry")}


@each_target
def test_only_a_runtime_may_plant_a_caller(tmp_path, arch):
    column, plant = PLANT[arch]
    program = freestanding(tmp_path, arch, function("_start", f".cfi_undefined {column}; {plant}; {JUMP[arch]} entry") + function("entry", EXIT[arch]))
    assert [each[:2] for each in failures("--", program)] == [("bad-cfi", "entry")]


@x86_64
@pytest.mark.parametrize("way, words", [("zero", None), ("guard", "does not end in a zero"), ("junk", "closing zero"), ("damaged", "cannot be read")])
def test_a_damaged_table_that_a_jit_registers_is_a_finding(tmp_path, way, words):
    report = audit("--module", "[*", "--", build(tmp_path, "jit_no_terminator.c", "-static"), way, status=int(bool(words)))
    assert [(f["evidence"], words in f["hint"]) for f in report["findings"] if f["fails"]] == ([("bad-cfi", True)] if words else [])


LLVM_LIKE = """void __unw_add_dynamic_fde(void *fde) { __asm__ volatile(""); }
    void __register_frame(void *fde) { __asm__ volatile(""); }
    int _Unwind_Backtrace(void) { return 0; }"""


@x86_64
def test_libgcc_reads_on_from_an_fde_and_llvm_does_not(tmp_path):
    program = build(tmp_path, "jit_first_fde.c", "-static")
    assert failures("--module", "[*", "--strict", "--", program, "fde") == []
    assert [each[0] for each in failures("--module", "[*", "--", program, "fde", "wrong")] == ["bad-cfi"]
    (tmp_path / "llvm.c").write_text(LLVM_LIKE)
    program = build(tmp_path, "jit_first_fde.c", tmp_path / "llvm.c")
    assert [each[0] for each in failures("--module", "[*", "--strict", "--", program, "fde", "wrong")] == ["no-cfi"]
    assert "one FDE at a time" in framecheck("audit", "--module", "[*", "--", program, "cie", status=1).stdout


def object_arguments(folder, arch, body):
    (folder / "code.s").write_text(function("f", body))
    run(f"{TRIPLES[arch]}-gcc", "-c", *(["-mno-relax"] if arch == "riscv64" else []), "-o", folder / "code.o", folder / "code.s")
    listing = run("readelf", "-SW", folder / "code.o").stdout
    places = [re.search(rf" \.{name} +\w+ +\w+ (\w+) (\w+)", listing).groups() for name in ("text", "eh_frame")]
    return [folder / "code.o", *(int(number, 16) for place in places for number in place)]


@each_target
def test_a_jitdump_is_read_though_it_is_written_late(tmp_path, arch):
    program = build(tmp_path, "jit_dumped.c", "-static", arch=arch)

    def report(way, described, status):
        body = move_sp(arch, -16, described) + move_sp(arch, 16, described) + RETURN[arch]
        arguments = object_arguments(tmp_path, arch, body)
        return audit("--module", "[*", "--", program, way, *arguments, cwd=tmp_path, status=status)

    assert [(f["evidence"], f["function"]) for f in report("once", False, 1)["findings"]] == [("bad-cfi", "dumped")]
    if arch == "x86_64":
        right = report("cut", True, 0)
        assert right["judged_instructions"] == 3 and "cut short" in caveats(right)["jitdump"]
        assert "several pieces" in caveats(report("twice", False, 2))["jitdump"]


@each_target
def test_fdes_that_no_unwinder_can_find(tmp_path, arch):
    source = "int main(void) { return 0; }"
    program = compile_guest(arch, source, tmp_path, "-Wl,--no-eh-frame-hdr")
    (finding,) = audit("--function", "main", "--", program, status=1)["findings"]
    assert (finding["evidence"], finding["table"]) == ("bad-cfi", "eh_frame_hdr")
    data = bytearray(compile_guest(arch, source, tmp_path).read_bytes())
    at = data.index(struct.pack("<>"[data[5] - 1] + "I", 0x6474e550))
    data[at + 8:at + 56] = bytes(48)
    program.write_bytes(data)
    assert "does not lead to .eh_frame" in framecheck("audit", "--function", "main", "--", program, status=1).stdout


@each_target
def test_a_function_takes_in_its_fragments(tmp_path, arch):
    """f jumps with its frame in place to parts that do not describe it, and ends in a tail call."""
    jump = JUMP[arch]
    program = with_c(tmp_path, arch, function("f", f"{move_sp(arch, -16)}{jump} f.lukewarm.1\n1: {jump} nameless\n2: {move_sp(arch, 16)}{jump} tail")
                     + function("f.lukewarm.1", f"{jump} 1b") + function("nameless", f"{jump} 2b") + function("tail", RETURN[arch]))
    report = audit("--function", "f", "--", program, status=1)
    assert [f["function"] for f in report["findings"]] == ["f.lukewarm.1", "nameless"]
    assert caveats(report)["fragments"].endswith(": tail (from f)")


@x86_64
def test_a_nameless_part_is_taken_in_though_its_jump_was_sampled_long_before(tmp_path):
    hot = function("f", "push %rax; .cfi_adjust_cfa_offset 8; cmp $1, %esi; je cold; 2: pop %rax; .cfi_adjust_cfa_offset -8; ret")
    program = assemble(tmp_path, "mov $2, %esi; 1: call f; call leaf; dec %esi; jnz 1b", hot, function("cold", "jmp 2b"), LEAF)
    assert failures("--function", "f", "--", program) == [("bad-cfi", "cold", "rsp")]


@pytest.mark.skipif("ppc64le" not in CHOSEN_MAIN_ARCHES, reason="only Power preserves whole vectors")
def test_a_vector_register_is_compared_whole(tmp_path):
    program = build(tmp_path, "vector_half.c", "-static", arch="ppc64le")
    names = ["over_float", "second_half", "first_half", "whole", "scalar"]
    found = failures("--cpu", "power10", *(f"--function={name}" for name in names), "--", program)
    assert found == [("abi-violation", name, register) for name, register in zip(names, ["f14", "v20", "v21", "v22", "v23"])]
    change = ".machine power9; li 6, -16; stvx 21, 1, 6; {}; mfvsrld 4, 53; li 5, 77; mtvsrdd 53, 5, 4; lvx 21, 1, 6; .cfi_restore 98; blr"
    half_saved = ".machine power9; li 6, -16; li 5, 9; std 5, -8(1); mfvsrld 4, 53; mfvsrd 7, 53; std 4, -16(1); .cfi_offset 98, -16\n" \
                 "mtvsrdd 53, 5, 5; mtvsrdd 53, 6, 4; mtvsrdd 53, 7, 4; .cfi_restore 98; blr"
    for body, expected in [(change.format(".cfi_offset 98, -16"), []), (change.format("nop"), ["bad-cfi"]), (half_saved, ["bad-cfi"])]:
        program = with_c(tmp_path, "ppc64le", function("f", body))
        assert failures("--cpu", "power10", "--function", "f", "--", program) == [(evidence, "f", "v21") for evidence in expected]


@x86_64
def test_each_run_of_stripped_code_without_cfi_has_its_own_range(tmp_path):
    program = assemble(tmp_path, "call one; call leaf; call three", "one: nop\nret\n", LEAF, "two: ret\n", function("other", "ret"), "three: ret\n")
    starts = {line.split()[2]: int(line.split()[0], 16) for line in run("nm", program).stdout.splitlines()}
    run("strip", program)
    assert [name for _, name, _ in failures("--strict", "--", program)] == [f"{starts['one']:#x}..{starts['leaf']:#x}", f"{starts['three']:#x}..{starts['three'] + 1:#x}"]
    offset = starts["three"] - starts["_start"]
    (tmp_path / "known.ini").write_text(f"[By its section]\nfunction = .text\noffsets = {offset}\nreason = As releases have named it.\n")
    report = json.loads(framecheck("audit", "--format=json", "--suppressions", tmp_path / "known.ini", "--", program).stdout)
    assert [int(f["address"], 16) for f in report["suppressed"]] == [starts["three"]]
