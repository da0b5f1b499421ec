"""The native engine on this machine, and --canaries under both engines that have them."""

import json
import os
import platform
import re
import select
import subprocess

import pytest
from native_scenes import SCENES, Result, compile_scenes
from support import (ARCHES, BUILD, CHOSEN_MAIN_ARCHES, CORPUS, FRAMECHECK, ROOT, assert_one_line_error, compile_guest, fixture, framecheck, functions,
                     record_fixture, run, samples)
from test_audit_modules import jit_arguments

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64" or "x86_64" not in ARCHES, reason="`make check-kernel` tests the other hosts")
CASES = ROOT / "harness/tests/cases"


def native(*arguments, **options):
    return framecheck("record", "--engine=native", *arguments, **options)


def audit(*arguments, **options):
    return json.loads(framecheck("audit", "--format=json", *arguments, **options).stdout)


def faults(report):
    return {(finding["evidence"], finding["function"], finding.get("register")) for finding in report["findings"]
            if finding["evidence"] in ("bad-cfi", "abi-violation")}


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    folders = {}

    def folder_for(arch):
        if arch not in folders:
            folders[arch] = tmp_path_factory.mktemp(arch)
            compile_scenes(arch, folders[arch])
        return folders[arch]
    return folder_for


I386 = ["own_account_agrees", "the_vdso_is_a_module", "a_system_call_is_restarted", "no_thread_slips_into_a_module", "canaries_are_distinct_and_taken_back"]


@pytest.mark.parametrize("arch, name", [("x86_64", name) for name in SCENES] + [("i386", name) for name in I386])
def test_scene(arch, name, scenes):
    words, check = SCENES[name]
    folder = scenes(arch)
    with open(folder / f"{name}.out", "wb") as output:
        said = native("-o", f"{name}.fcr", *words, cwd=folder, stdout=output, timeout=120).stderr
    check(Result(arch, folder / f"{name}.fcr", (folder / f"{name}.out").read_bytes(), said))


def outline(recording):
    """A line for each sample, with its thread, its truth and each frame's place in its function."""
    return [re.sub(r"(?<!\+)0x\w*(\w{3})", r"\1", line.split(None, 1)[1]) for line in framecheck("show", recording).stdout.split("\n\n", 1)[1].splitlines()]


@pytest.mark.parametrize("arch, build", [(arch, path.stem) for arch in ("x86_64", "i386") if arch in ARCHES
                                         for path in sorted((CORPUS / arch).glob("*.fcr")) if ".sframe" not in path.stem])
def test_the_plugin_gives_the_same_frames(arch, build, tmp_path):
    # Each of these would make many thousands of deep samples.
    every = "new" if build.startswith(("deep_recursion", "generated")) else "all"
    outlines = []
    for engine in ("plugin", "native"):
        record_fixture(arch, build, tmp_path / "out.fcr", "--engine", engine, "--every", every)
        outlines.append(outline(tmp_path / "out.fcr"))
    if build.startswith("cloned_threads"):  # how long one waits for another is the scheduler's choice
        outlines = [{re.sub(r"\+0x\w+", "", line) for line in lines} for lines in outlines]
    assert outlines[0] and outlines[0] == outlines[1]


@pytest.mark.parametrize("name, chosen", [
    ("signal_nested", ["inner", "first_pending", "second_pending"]), ("signal_fault", ["repair"]), ("signal_altstack", ["on_alternate", "on_higher"]),
    ("signal_longjmp", ["after_escape"]), ("contexts", ["ping", "pong", "after_switches"]),
])
def test_so_it_does_with_libc(name, chosen, tmp_path):
    native("-o", tmp_path / "out.fcr", "--", fixture("x86_64", f"{name}-libc-static"))
    found = [{(sample["truth"], *functions(sample)) for sample in samples(recording) if functions(sample)[0] in chosen}
             for recording in (tmp_path / "out.fcr", BUILD / "recordings/x86_64" / f"{name}-libc-static.fcr")]
    assert found[0] == found[1] and len(found[0]) >= len(chosen)


@pytest.mark.parametrize("choice", ["--function=plugin_entry", "--module=dlopen.?.so"])
def test_libraries_that_are_loaded_later_are_watched(choice, tmp_path):
    program = fixture("x86_64", "dlopen-libc-dynamic")
    assert "status 0" in native(choice, "-o", tmp_path / "out.fcr", "--", program, cwd=program.parent).stderr
    assert {(sample["frames"][0]["module"], *functions(sample)) for sample in samples(tmp_path / "out.fcr", "--function", "plugin_entry")} == {
        (f"dlopen.{number}.so", "plugin_entry", "visit") for number in (1, 2)}
    assert not samples(tmp_path / "out.fcr", "--function", "fixture_main")


@pytest.mark.parametrize("way", ["frames", "gdb"])
def test_cfi_that_is_registered_in_a_free_run_is_judged(way, tmp_path):
    run("gcc", "-O1", "-o", tmp_path / "jit", CASES / "jit_registered.c")
    report = audit("--engine=native", "--module=[jit*", "--", "./jit", way, *jit_arguments("x86_64", tmp_path, False), cwd=tmp_path, status=1)
    assert [finding["evidence"] for finding in report["findings"]] == ["bad-cfi"]


def test_what_a_limit_left_out_is_in_the_report(scenes):
    words = ["--engine=native", "--function=around_spin", "--max-call-steps=300", "--", scenes("x86_64") / "scenes", "long_call"]
    assert "--max-call-steps" in framecheck("audit", *words).stdout
    framecheck("audit", "--require-judged", *words, status=1)


def test_a_handler_that_needs_an_aligned_stack_survives(tmp_path):
    source = """#include <signal.h>
    #include <stdio.h>
    static void handler(int s) { char text[64]; snprintf(text, sizeof text, "%f", s * 1.5); }
    int main(void) { signal(SIGUSR1, handler); raise(SIGUSR1); }"""
    assert "status 0" in framecheck("audit", "--engine=native", "--", compile_guest("x86_64", source, tmp_path, "-static", "-fno-builtin")).stderr


def test_code_for_this_cpu_is_blamed(tmp_path):
    """SHA-NI is among what QEMU 7.2 lacks."""
    flags = open("/proc/cpuinfo", encoding="ascii").read().split()
    instruction = "sha256msg1 %xmm1, %xmm0" if "sha_ni" in flags else "vprolq $1, %zmm16, %zmm17" if "avx512f" in flags else "nop"
    source = f"""__asm__(".type wide, @function; wide: .cfi_startproc; {instruction}; push %rax; pop %rax; ret; .cfi_endproc; .size wide, . - wide");
    void wide(void); int main(void) {{ wide(); }}"""
    assert faults(audit("--engine=native", "--function=wide", "--", compile_guest("x86_64", source, tmp_path), status=1)) == {("bad-cfi", "wide", "rsp")}


def test_a_label_that_is_jumped_to_gets_no_false_caller(tmp_path):
    """The word at sp looks like a return address, and is none."""
    source = """__asm__(".type outer, @function; outer: .cfi_startproc; call 1f; 1: .cfi_adjust_cfa_offset 8; jmp inner;"
                        ".type inner, @function; inner: add $8, %rsp; .cfi_adjust_cfa_offset -8; ret; .cfi_endproc; .size inner, . - inner");
    void outer(void); int main(void) { outer(); return 0; }"""
    native("--function=inner", "-o", tmp_path / "out.fcr", "--", compile_guest("x86_64", source, tmp_path))
    assert {len(sample["frames"]) for sample in samples(tmp_path / "out.fcr")} == {1}


def test_a_wildcard_puts_no_breakpoint_into_a_table(tmp_path):
    source = """__asm__(".text; .globl fast_table, fast_sum; fast_table: .long 7; fast_sum: mov fast_table(%rip), %eax; ret");
    int fast_sum(void); int main(void) { return fast_sum() - 7; }"""
    assert "status 0" in native("--function=fast_*", "-o", tmp_path / "out.fcr", "--", compile_guest("x86_64", source, tmp_path)).stderr
    assert [functions(sample)[:2] for sample in samples(tmp_path / "out.fcr", "--function", "fast_sum")] == [["fast_sum", "main"]] * 2


def is_gone(pidfd):
    return bool(select.select([pidfd], [], [], 20)[0])


@pytest.mark.parametrize("how", ["limit", "killed"])
def test_nothing_outlives_the_engine(how, scenes, tmp_path):
    limit = ["--max-seconds=1.5"] * (how == "limit")
    with subprocess.Popen([FRAMECHECK, "record", "--engine=native", "--function=main", *limit, "-o", tmp_path / "out.fcr", "--",
                           scenes("x86_64") / "scenes", "orphans"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as recorder:
        children = [os.pidfd_open(int(recorder.stdout.readline())) for _ in range(2)]
        if how == "killed":
            recorder.kill()
    assert all(map(is_gone, children)) and recorder.returncode == (0 if limit else -9)


def test_the_limit_on_instructions_is_exact(scenes, tmp_path):
    said = native("--every=all", "--max-instructions=50", "-o", tmp_path / "out.fcr", "--", scenes("x86_64") / "scenes", "once").stderr
    assert "limit of 50 instructions" in said and len(samples(tmp_path / "out.fcr")) == 50


@pytest.mark.parametrize("options, word", [
    ("--engine=native --function=misspelt", "check the names"), ("--engine=native --function=rare", "ran none"), ("--function=once", "--engine native"),
    ("--engine=native --cpu=max", "QEMU's"), ("--engine=native --max-call-steps=9", "--function"), ("--canaries", "--function"),
    ("--canaries --engine=plugin --function=once", "--engine gdb"),
])
def test_bad_requests_are_explained(options, word, scenes, tmp_path):
    done = framecheck("record", *options.split(), "-o", tmp_path / "out.fcr", "--", scenes("x86_64") / "scenes", "once", status=2)
    assert word in done.stderr and done.stderr.count("\n") == 1 and not (tmp_path / "out.fcr").exists()


@pytest.mark.skipif("s390x" not in ARCHES, reason="s390x is not among ARCHES")
def test_a_program_for_another_cpu_is_refused(tmp_path):
    assert_one_line_error(native("-o", tmp_path / "out.fcr", "--", fixture("s390x", "leaf-static"), status=2), "s390x", "--engine plugin")


@pytest.mark.parametrize("request_number, error, words", [(0x4206, 1, "ptrace is forbidden"), (9, 5, "cannot single-step")])
def test_a_kernel_that_refuses_is_named(request_number, error, words, tmp_path):
    """PTRACE_SEIZE fails with EPERM as in a container, or PTRACE_SINGLESTEP with EIO as on riscv."""
    run("gcc", "-o", tmp_path / "refuse", CASES / "refuse_ptrace.c")
    refusing = [tmp_path / "refuse", request_number, error, FRAMECHECK]
    assert_one_line_error(run(*refusing, "record", "--engine=native", "-o", tmp_path / "out.fcr", "--", "true", status=2), words)
    assert words in run(*refusing, "doctor", "x86_64").stdout


def test_doctor_shows_the_engine():
    assert "native" in next(line for line in framecheck("doctor", "x86_64").stdout.splitlines() if line.startswith("x86_64"))


# Each clears a preserved register, which the program has just cleared itself.
WIPES = {"x86_64": ("xor %r13d, %r13d", "ret", "r13"), "aarch64": ("fmov d12, xzr", "ret", "d12"), "riscv64": ("li s5, 0", "ret", "s5"),
         "s390x": ("lzdr %f10", "br %r14", "f10"), "ppc64le": ("vxor 25, 25, 25", "blr", "v25")}


@pytest.mark.parametrize("arch, engine", [(arch, "gdb") for arch in CHOSEN_MAIN_ARCHES] + [("x86_64", "native")])
def test_canaries_find_a_register_that_was_zero_already(arch, engine, tmp_path):
    clear, leave, register = WIPES[arch]
    source = f"""__asm__(".text; .type wipe, @function; wipe: .cfi_startproc; {clear}; {leave}; .cfi_endproc; .size wipe, . - wipe");
    void wipe(void); void _start(void) {{ wipe(); __builtin_trap(); }}"""
    program = compile_guest(arch, source, tmp_path, "-static", "-nostdlib", "-fno-pie")
    words = ["--engine", engine, "--function=wipe", "--", program]
    assert not faults(audit(*words, status=None))
    assert faults(audit("--canaries", *words, status=1)) == {("abi-violation", "wipe", register)}


@pytest.mark.parametrize("arch", ARCHES)
def test_the_stub_takes_canaries_back(arch, tmp_path):
    said = record_fixture(arch, "preserved-static", tmp_path / "out.fcr", "--canaries", "--function=touch", "--function=fixture_main").stderr
    assert "gdb stub" in said and "status 0" in said
    for function in ("touch", "fixture_main"):
        found = samples(tmp_path / "out.fcr", "--function", function)
        assert {(sample["truth"], len(sample["frames"])) for sample in found} <= {("partial", 2)}
    assert sum("c500" in value for value in found[0]["frames"][1]["regs"].values()) >= 3


def test_canaries_settle_swapped_slots(tmp_path):
    source = """__asm__(".type swapped, @function; swapped: .cfi_startproc; push %r12; .cfi_adjust_cfa_offset 8; push %r13; .cfi_adjust_cfa_offset 8;"
        ".cfi_offset r13, -16; .cfi_offset r12, -24; pop %r13; .cfi_adjust_cfa_offset -8; .cfi_restore r12; .cfi_restore r13;"
        "pop %r12; .cfi_adjust_cfa_offset -8; ret; .cfi_endproc; .size swapped, . - swapped");
    void swapped(void); void _start(void) { swapped(); __builtin_trap(); }"""
    words = ["--engine=native", "--function=swapped", "--", compile_guest("x86_64", source, tmp_path, "-static", "-nostdlib")]
    assert {rule["register"] for rule in audit(*words)["unproven"]} == {"r12", "r13"}
    assert faults(audit("--canaries", *words, status=1)) == {("bad-cfi", "swapped", "r12"), ("bad-cfi", "swapped", "r13")}


def test_an_exception_takes_no_canary_to_its_handler(tmp_path):
    (tmp_path / "guest.cc").write_text("""
    extern "C" __attribute__((noipa)) void thrower(long n) { if (n) throw n; }
    __attribute__((noipa)) static long same(long n) { return n; }
    int main() { long a = same(1), b = same(2), c = same(3); try { thrower(a); } catch (long) { a += same(4); } return a + b + c - 10; }""")
    run("g++", "-O2", "-fno-omit-frame-pointer", "-o", tmp_path / "guest", tmp_path / "guest.cc", "-Wl,-z,now")
    assert "status 0" in native("--canaries", "--function=thrower", "-o", tmp_path / "out.fcr", "--", tmp_path / "guest").stderr
