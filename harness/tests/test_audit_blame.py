"""Which function `framecheck audit` blames, and what it says of code that it did not judge."""

import os
import resource
import subprocess
import time
from pathlib import Path

import pytest
from support import CHOSEN_MAIN_ARCHES, FRAMECHECK, ROOT, TRIPLES, framecheck, run
from test_audit import LEAF, POP_RBX, PUSH_RBX, aarch64, assemble, audit, brief, function, x86_64

CASES = ROOT / "harness/tests/cases"
CLANG = max(Path("/usr/bin").glob("clang-[0-9][0-9]"), default="clang")


def failures(*arguments, **options):
    report = audit(*arguments, status=None, **options)
    return [(f["evidence"], f["function"], f["register"]) for f in report["findings"] if f["fails"]]


@x86_64
def test_a_tail_call_through_the_plt_does_not_move_the_blame(tmp_path):
    (tmp_path / "lib.s").write_text(function("clobber", "mov $42, %r15; jmp strlen@PLT")
                                    + function("forget", f"{PUSH_RBX}; inc %rbx; add $8, %rsp; .cfi_adjust_cfa_offset -8; jmp strlen@PLT"))
    (tmp_path / "main.c").write_text('long clobber(char *), forget(char *); int main(void) { clobber("a"); forget("b"); return 0; }')
    run("gcc", "-shared", "-Wl,-z,now,-z,noexecstack", "-o", "libclobber.so", "lib.s", cwd=tmp_path)
    run("gcc", "-Wl,-z,now", "main.c", "-L.", "-lclobber", f"-Wl,-rpath,{tmp_path}", cwd=tmp_path)
    expected = [("abi-violation", "clobber", "r15"), ("abi-violation", "forget", "rbx")]
    assert [f for f in failures("-o", "a.fcr", "--", "./a.out", cwd=tmp_path) if f[0] == "abi-violation"] == expected
    assert failures("--module", "libclobber.so", tmp_path / "a.fcr") == expected


@x86_64
def test_a_suppressed_callee_does_not_hide_its_callers_fault(tmp_path):
    inner = function("inner", "mov $41, %rbx; mov $42, %r12; ret")
    program = assemble(tmp_path, "call top", function("top", "call outer; ret"), inner, function("outer", f"{PUSH_RBX}; call inner; {POP_RBX}; ret"))
    (tmp_path / "known.ini").write_text("[Private]\nevidence = abi-violation\nfunction = inner\nreason = outer saves them\n")
    assert {name for _, name, _ in failures("--", program)} == {"inner"}
    for option in (["--suppressions", tmp_path / "known.ini"], ["--function", "outer"]):
        assert failures(*option, "--", program) == [("abi-violation", "outer", "r12")]


@x86_64
def test_an_overwritten_return_address_is_blamed_on_its_writer(tmp_path):
    run("gcc", "-O2", "-fno-omit-frame-pointer", "-o", tmp_path / "guest", CASES / "hooked_return.c")
    (finding,) = [f for f in audit("--module", "guest", "--", tmp_path / "guest", status=1)["findings"] if f["fails"]]
    assert (finding["evidence"], finding["function"], finding["register"]) == ("abi-violation", "hook", "rip")
    assert "of traced was overwritten by hook" in finding["hint"]


@x86_64
def test_a_return_address_that_a_function_moves_without_a_rule_is_bad_cfi(tmp_path):
    program = assemble(tmp_path, "call moves", function("moves", "mov (%rsp), %rax; movq $5, (%rsp); nop; mov %rax, (%rsp); ret"))
    assert failures("--", program) == [("bad-cfi", "moves", "rip")]


@aarch64
def test_outlined_fragments_are_no_violations(tmp_path):
    run(CLANG, "--target=aarch64-linux-gnu", "-Oz", "-fasynchronous-unwind-tables", "-mllvm", "-enable-machine-outliner",
        "-o", tmp_path / "guest", CASES / "outlined_fragments.c")
    assert {f[:2] for f in failures("--function", "OUTLINED*", "--", tmp_path / "guest")} == {("bad-cfi", "OUTLINED_FUNCTION_0")}


@x86_64
def test_a_fragments_change_is_its_callers(tmp_path):
    program = assemble(tmp_path, "call careless", function("careless", "call OUTLINED_FUNCTION_1; ret"),
                       function("OUTLINED_FUNCTION_1", "inc %rbx; ret"))
    assert failures("--", program) == [("abi-violation", "careless", "rbx")]


@x86_64
def test_v8s_builtins_preserve_nothing_but_its_entries_must(tmp_path):
    code = [function("Builtins_Add", "inc %rbx; ret"), function("Builtins_JSEntry", "inc %r12; ret"), function("careless", "inc %r13; ret")]
    start, proof = "call Builtins_Add; call Builtins_JSEntry; call careless", "v8_Default_embedded_blob_code_:\n"
    assert len(failures("--", assemble(tmp_path, start, *code))) == 3
    program = assemble(tmp_path, start, proof, *code)
    assert sorted(failures("--", program)) == [("abi-violation", "Builtins_JSEntry", "r12"), ("abi-violation", "careless", "r13")]
    report = audit("--function", "Builtins_Add", "-o", tmp_path / "a.fcr", "--", program)
    assert report["modules"][0]["pc_and_sp_only"] and (report["judged_instructions"], report["excused_instructions"]) == (0, 2)
    audit("--function", "Builtins_Add", "--require-judged", tmp_path / "a.fcr", status=1)
    assert audit("--function", "Builtins_Add", "--require-judged", "--registers", "pc,sp", tmp_path / "a.fcr")["judged_instructions"] == 2


@x86_64
def test_ocaml_is_judged_on_pc_and_sp(tmp_path):
    (tmp_path / "m.ml").write_text('let () = (try ignore (int_of_string "x") with Failure _ -> ()); Gc.minor (); print_endline "done"')
    run("ocamlopt", "-g", "m.ml", "-o", "guest", cwd=tmp_path)
    report = audit("--module", "guest", "--", tmp_path / "guest", status=None)
    assert {f["register"] for f in report["findings"] if f["fails"]} <= {"rip", "rsp"} and report["modules"][0]["pc_and_sp_only"]


@pytest.mark.parametrize("arch", CHOSEN_MAIN_ARCHES)
def test_a_zstd_table_is_read_and_a_damaged_one_is_unreadable(tmp_path, arch):
    program, tools = tmp_path / "guest", TRIPLES[arch]
    run(f"{tools}-gcc", "-O2", "-g", "-static", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-o", program, CASES / "zstd_debug_frame.c")
    run(f"{tools}-objcopy", "--compress-debug-sections=zstd", program)
    assert audit("--function", "choose", "--", program)["findings"] == []
    program.write_bytes(program.read_bytes().replace(b"\x28\xb5\x2f\xfd", b"\0\0\0\0"))
    (finding,) = audit("--function", "choose", "-o", tmp_path / "a.fcr", "--", program, status=1)["findings"]
    assert finding["evidence"] == "unreadable" and "compressed" in finding["hint"]
    for form in ("text", "tap", "junit"):
        assert finding["hint"] in framecheck("audit", "--format", form, "--function", "choose", tmp_path / "a.fcr", status=1).stdout


@x86_64
def test_clangs_fault_is_found_in_a_zstd_table(tmp_path):
    run(CLANG, "-O2", "-g", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-o", tmp_path / "guest", CASES / "zstd_debug_frame.c")
    run("objcopy", "--compress-debug-sections=zstd", tmp_path / "guest")
    findings = [f for f in audit("--module", "guest", "--", tmp_path / "guest", status=1)["findings"] if f["fails"]]
    assert {(f["evidence"], f["function"], f["table"]) for f in findings} == {("bad-cfi", "choose", "debug_frame")}


@x86_64
def test_the_last_line_gives_the_share_that_was_judged(tmp_path):
    program = assemble(tmp_path, "call bare; call leaf", LEAF, ".globl bare\nbare: nop\nret\n")
    assert "77.7% of the selected code that ran (7 of 9 " in framecheck("audit", "--", program).stdout.splitlines()[-1]


@x86_64
def test_code_that_ran_without_a_truth_can_be_made_to_fail(tmp_path):
    leaves = function("leaves", "lea 4096+stack(%rip), %rsp; lea stray(%rip), %rax; jmp *%rax")
    program = assemble(tmp_path, "call leaves", leaves, function("stray", "mov $231, %eax; xor %edi, %edi; syscall"), ".bss\nstack: .zero 8192\n")
    assert "stray" in [f["function"] for f in audit("--", program, status=None)["unjudged"]]
    assert ("truth-lost", "stray", None) in failures("--require-judged", "--", program)


@x86_64
def test_more_modules_than_descriptors(tmp_path):
    (tmp_path / "main.c").write_text("#include <dlfcn.h>\nint main(int n, char **v) { while (--n) dlopen(v[n], RTLD_NOW); }")
    run("gcc", "main.c", cwd=tmp_path)
    run("gcc", "-shared", "-xc", "/dev/null", "-o", tmp_path / "l.so")
    names = [f"./{number}.so" for number in range(100)]
    for name in names:
        (tmp_path / name).write_bytes((tmp_path / "l.so").read_bytes() + name.encode())
    report = audit("--module", "*.so", "--", "./a.out", *names, cwd=tmp_path, status=2,  # crtstuff has no CFI
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
    assert len(report["modules"]) == 100


@x86_64
def test_the_next_run_removes_what_a_killed_one_left(tmp_path):
    command = [FRAMECHECK, "record", "-o", tmp_path / "a.fcr", "--", assemble(tmp_path, "1: mov $34, %eax; syscall; jmp 1b")]
    with subprocess.Popen(command) as killed:
        while not list(tmp_path.glob("a.fcr.partial*")) and killed.poll() is None:
            time.sleep(0.01)
        killed.kill()
    assert list(tmp_path.glob("a.fcr.partial*"))
    framecheck("record", "--max-instructions", "1", *command[2:])
    assert [path.name for path in tmp_path.glob("a.fcr*")] == ["a.fcr"]


@x86_64
def test_a_recording_stops_at_the_limit_that_a_reader_has(tmp_path):
    program = assemble(tmp_path, "call leaf; lea top(%rip), %rsp; mov $1100000, %ecx; call down", LEAF,
                       function("down", "dec %ecx; jz 1f; call down; 1: ret"), ".bss\n.zero 10000000\ntop: .zero 4096\n")
    assert "limit of 1048576 frames" in framecheck("record", "-o", tmp_path / "a.fcr", "--", program).stderr
    assert brief(audit("--function", "leaf", tmp_path / "a.fcr")["findings"]) == []


def test_stack_crosses_from_an_alternate_stack(tmp_path):
    run(os.environ.get("CC", "gcc"), "-O2", "-w", "-o", tmp_path / "waiter", CASES / "stack_on_altstack.c")
    with subprocess.Popen([tmp_path / "waiter"], stdout=subprocess.PIPE) as waiter:
        waiter.stdout.readline()
        done = framecheck("stack", waiter.pid, status=None)
        waiter.kill()
    assert "_start" in done.stdout and "stopped" not in done.stdout


def test_stack_reads_a_library_inside_an_archive(tmp_path):
    (tmp_path / "lib.c").write_text('void waits(long (*put)(int, char *, long), int (*rest)(int)) { put(1, "in\\n", 3); rest(20); }')
    run("gcc", "-shared", "-fPIC", "-nostdlib", "-o", "lib.so", "lib.c", cwd=tmp_path)
    (tmp_path / "archive").write_bytes(bytes(65536) + (tmp_path / "lib.so").read_bytes() + bytes(1 << 20))
    entry = run("nm", "-D", tmp_path / "lib.so").stdout.split(" T waits")[0].split()[-1]
    (tmp_path / "main.c").write_text(f"""#include <fcntl.h>\n#include <sys/mman.h>\n#include <unistd.h>
        int main(void) {{ char *base = mmap(0, 1 << 20, PROT_READ | PROT_EXEC, MAP_PRIVATE, open("archive", 0), 65536);
        ((void (*)(void *, void *))(base + 0x{entry}))(write, sleep); }}""")
    run("gcc", "main.c", cwd=tmp_path)
    with subprocess.Popen(["./a.out"], stdout=subprocess.PIPE, cwd=tmp_path) as waiter:
        waiter.stdout.readline()
        done = framecheck("stack", waiter.pid, status=None)
        waiter.kill()
    assert "/archive" in done.stdout and "_start" in done.stdout and "stopped" not in done.stdout
