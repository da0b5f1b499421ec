"""The truth through signals, exceptions, context switches, libraries, threads, fork and exec."""

import functools
import re

import corpus_gate
import pytest
from support import (ARCHES, BUILD, CHOSEN_MAIN_ARCHES, LIBC_ARCHES, MAIN_ARCHES, ROOT, TRIPLES, assert_one_line_error, check, compile_guest,
                     fixture, framecheck, functions, run, samples)

each_arch = pytest.mark.parametrize("arch", LIBC_ARCHES)
LIBC = {"raise", "gsignal", "sigprocmask", "pthread_sigmask", "start_thread", "thread_start", "clone", "makecontext"}
DYNAMIC = ["lazy_binding", "dlopen"]
SWITCHING = ["signal_longjmp", "exceptions", "contexts", "threads"]
STEADY = ["signal_raise", "signal_fault", "signal_nested", "signal_altstack", "fork_exec", *DYNAMIC]


def recording(arch, name):
    return BUILD / "recordings" / arch / f"{name}-libc-{'dynamic' if name in DYNAMIC else 'static'}.fcr"


@functools.cache
def sampled_in(path, function):
    found = samples(path, "--function", function)
    assert found and all(sample["truth"] == "known" for sample in found)
    return found


def own_frames(sample):
    """The fixture's functions, with ! for each interruption. libc's frames differ between targets."""
    names = []
    for index, frame in enumerate(sample["frames"]):
        names += ["!"] * (index > 0 and frame["interrupted"])
        name = frame["function"]
        if name == "main":
            break
        if name and not name.startswith("_") and name not in LIBC:
            names.append(name)
    return " ".join(names)


def stacks(arch, name, function):
    return {own_frames(sample) for sample in sampled_in(recording(arch, name), function)}


def judged(*paths):
    """The evidence counts, after making sure that the reference passes and no truth is lost."""
    report = check("--unwinder=reference", "-j1", corpus_gate.CORPUS_GAPS, corpus_gate.TOOLCHAIN_GAPS, *paths, status=None)
    assert report["findings"] == []
    evidence = report["results"][0]["evidence"]
    assert not evidence.get("truth-lost")
    # The compilers of the further targets have faults in nearly every function.
    strict = report["results"][0]["arch"] in MAIN_ARCHES
    return evidence, {gap["function"] for gap in report["cfi_gaps"] if gap["evidence"] == "bad-cfi" and (strict or not gap["entry"])}


@each_arch
def test_all_bad_cfi_in_fresh_recordings_is_on_a_list(arch):
    """A wrong truth looks just like bad CFI, so each finding must have been traced."""
    report = check("--unwinder=reference", corpus_gate.CORPUS_GAPS, corpus_gate.TOOLCHAIN_GAPS, corpus_gate.NEWER_TOOLCHAIN_GAPS,
                   *sorted((BUILD / "recordings" / arch).glob("*-libc-*.fcr")), status=None)
    assert [gap for gap in report["cfi_gaps"] if gap["evidence"] == "bad-cfi" and not gap["entry"]] == []
    assert report["results"][0]["register_evidence"]["complete"] and not report["results"][0]["evidence"].get("truth-lost")


@pytest.mark.parametrize("arch", CHOSEN_MAIN_ARCHES)
def test_a_longjmp_that_a_handler_abandons_blames_no_cfi(arch, tmp_path):
    program = compile_guest(arch, (ROOT / "harness/tests/cases/abandoned_longjmp.c").read_text(), tmp_path, "-static")
    framecheck("record", "--every=all", "-o", tmp_path / "out.fcr", "--", program)
    evidence, faulty = judged(tmp_path / "out.fcr")
    assert evidence["switching"] and not [name for name in faulty if "longjmp" in name or name in ("main", "tick")]


@pytest.mark.parametrize("arch", CHOSEN_MAIN_ARCHES)
def test_a_signal_over_the_frames_that_a_longjmp_leaves_costs_no_truth(arch, tmp_path):
    """`land` also lies in a segment of its own, which has not run when a static program registers its table."""
    program = compile_guest(arch, (ROOT / "harness/tests/cases/signal_at_landing.c").read_text(), tmp_path, "-static")
    framecheck("record", "--every=all", "-o", tmp_path / "out.fcr", "--", program)
    judged(tmp_path / "out.fcr")
    assert {own_frames(sample) for sample in sampled_in(tmp_path / "out.fcr", "landed")} == {"landed land"}
    assert "[jit-" not in framecheck("show", tmp_path / "out.fcr").stdout


@pytest.mark.skipif("x86_64" not in ARCHES, reason="it is in that target's assembly")
def test_a_longjmp_that_is_abandoned_inside_a_helper_blames_no_cfi(tmp_path):
    program = compile_guest("x86_64", (ROOT / "harness/tests/cases/abandoned_helper.c").read_text(), tmp_path, "-static")
    framecheck("record", "--every=all", "-o", tmp_path / "out.fcr", "--", program)
    evidence, faulty = judged(tmp_path / "out.fcr")
    assert evidence["switching"] and "own_longjmp" not in faulty


@each_arch
def test_nothing_is_switching_where_nothing_switches(arch):
    evidence, _ = judged(*(recording(arch, name) for name in STEADY))
    assert not evidence.get("switching")


@each_arch
def test_switching_stays_inside_the_routines_that_switch(arch):
    paths = [recording(arch, name) for name in SWITCHING]
    _, faulty = judged(*paths)
    assert not [name for name in faulty if name and (name.startswith(("_Unwind", "uw_")) or name in ("guarded", "rethrower", "yield"))]
    for path in paths:
        lines = [line.split("] ", 1)[1] for line in framecheck("show", path).stdout.splitlines() if "[switching]" in line]
        assert len(lines) < 400 and (lines or arch == "sparc64")  # there one trap makes the whole switch
        routine = r"\S*(longjmp|setjmp|context|_Unwind_|restore_core_regs)"
        assert [line for line in lines if not re.search(routine, line)] == []
        # A routine may call a helper in the middle of a switch. These two are always called so.
        assert len([line for line in lines if not re.match(routine, line) and not re.search("arm_za_disable|uw_install_context_1", line)]) < 30


@each_arch
@pytest.mark.parametrize("name, function, expected", [
    ("signal_raise", "plain", {"plain ! raiser fixture_main", "plain fixture_main"}),
    ("signal_raise", "with_info", {"with_info ! raiser fixture_main"}),
    ("signal_fault", "repair", {f"repair ! {victim} fixture_main" for victim in ("at_entry", "in_leaf", "in_frame")}),
    ("signal_nested", "inner", {"inner ! outer ! fixture_main"}),
    ("signal_altstack", "on_alternate", {"on_alternate ! raise_on fixture_main"}),
    ("signal_altstack", "on_higher", {"on_higher ! raise_on fixture_main"}),
    ("signal_longjmp", "after_escape", {"after_escape catch_signal fixture_main"}),
    ("exceptions", "in_cleanup", {"in_cleanup guarded rethrower fixture_main"}),
    ("exceptions", "in_catch", {"in_catch rethrower fixture_main", "in_catch fixture_main"}),
    ("contexts", "ping", {"ping"}),
    ("contexts", "pong", {"pong"}),
    ("contexts", "after_switches", {"after_switches fixture_main"}),
    ("lazy_binding", "first_call", {"first_call fixture_main"}),
])
def test_stacks(arch, name, function, expected):
    if (arch, function) == ("sparc64", "after_switches"):
        pytest.skip("QEMU's setcontext loads no register window, so uc_link is lost and the program exits")
    assert {stack.replace(".cold", "") for stack in stacks(arch, name, function)} == expected


@each_arch
def test_two_pending_signals_nest_before_either_handler_runs(arch):
    found = stacks(arch, "signal_nested", "first_pending") | stacks(arch, "signal_nested", "second_pending")
    assert found == {"second_pending ! first_pending ! release_both fixture_main", "first_pending ! release_both fixture_main"}


@each_arch
def test_an_interrupted_frame_has_the_registers_that_were_sampled_there(arch):
    path = recording(arch, "signal_fault")
    for handler in sampled_in(path, "repair"):
        _, trampoline, interrupted, *_ = handler["frames"]
        before, = [s["frames"][0] for s in sampled_in(path, interrupted["function"]) if s["frames"][0]["pc"] == interrupted["pc"]][:1]
        before["regs"].pop("zero", None)
        assert interrupted["regs"] == before["regs"] and interrupted["sp"] == before["sp"]
        assert not trampoline["interrupted"]


@each_arch
def test_a_trampoline_that_qemu_supplies_is_named(arch):
    sample = sampled_in(recording(arch, "signal_raise"), "with_info")[0]
    shown = framecheck("show", "--json", "--input", "--sample", sample["sample"], recording(arch, "signal_raise")).stdout
    in_libc = arch in ("x86_64", "i386", "arm", "sparc64")
    assert ("[qemu-sigreturn]" in shown) == (not in_libc and "[qemu-vdso]" not in shown)


@each_arch
@pytest.mark.parametrize("name", ["contexts", "signal_longjmp"])
def test_a_switch_is_followed_the_second_time_too(arch, name, tmp_path):
    framecheck("record", "--every=all", "-o", tmp_path / "out.fcr", "--", fixture(arch, f"{name}-libc-static"))
    _, faulty = judged(tmp_path / "out.fcr")
    assert not faulty & {"ping", "pong", "yield", "escape", "catch_signal", "fixture_main"}


@each_arch
def test_a_timer_may_interrupt_anywhere(arch, tmp_path):
    framecheck("record", "--every=97", "-o", tmp_path / "out.fcr", "--", fixture(arch, "signal_timer-libc-static"))
    evidence, faulty = judged(tmp_path / "out.fcr")
    assert not evidence.get("switching") and not faulty & {"tick", "descend", "touch", "fixture_main"}


@each_arch
def test_another_library_at_the_same_address_is_sampled_anew(arch):
    entries = {}
    for sample in sampled_in(recording(arch, "dlopen"), "plugin_entry"):
        entries.setdefault(sample["frames"][0]["module"], sample["frames"][0]["pc"])
    assert list(entries) == ["dlopen.1.so", "dlopen.2.so"] and len(set(entries.values())) == 1


@each_arch
def test_threads_have_their_own_stacks_and_names(arch):
    last = [sampled_in(recording(arch, "threads"), name)[-1] for name in ("first", "second", "third")]
    assert [own_frames(sample) for sample in last] == ["first", "second", "third"]
    assert [sample["thread"] for sample in last] == ["by-itself", "by-another", None]
    assert sorted(sample["tid"] for sample in last) == [2, 3, 4]


@each_arch
def test_fork_and_exec_are_reported_and_the_child_is_not_recorded(arch, tmp_path):
    said = framecheck("record", "-o", tmp_path / "out.fcr", "--", fixture(arch, "fork_exec-libc-static")).stderr
    assert "forked once" in said and "called exec" in said
    assert sampled_in(tmp_path / "out.fcr", "in_parent") and not samples(tmp_path / "out.fcr", "--function", "in_child")


# Without libc's start-up, which would cost the stub seconds.
BARE = r"""
#include <signal.h>
#include <sys/syscall.h>
long guest_syscall(long, long, long, long, long, long, long);
#define CALL(number, a, b, c) guest_syscall((long)(a), (long)(b), (long)(c), 8, 0, 0, number)
#ifdef __x86_64__
__asm__(".pushsection .text; restore: mov $15, %%rax; syscall; .popsection");
void restore(void);
#define RESTORER 0x4000000, (long)restore
#else
#define RESTORER 0, 0
#endif
static volatile int count;
static void send(int number) { CALL(SYS_kill, CALL(SYS_getpid, 0, 0, 0), number, 0); }
__attribute__((noipa)) static void handler(int number) { count++; if (number == SIGUSR1) send(SIGUSR2); count++; }
static void handle(int number, long flags) { long action[] = {(long)handler, flags | RESTORER, 0}; CALL(SYS_rt_sigaction, number, action, 0); }
void guest_start(void) {
    handle(SIGUSR1, 0);
    handle(SIGUSR2, SA_SIGINFO);
    %s;
    CALL(SYS_exit_group, count, 0, 0);
}"""


def bare_program(arch, body, tmp_path):
    return compile_guest(arch, BARE % body, tmp_path, "-static", "-nostdlib", "-fno-pie", ROOT / "arch" / arch / "start.S")


@each_arch
def test_engines_agree_on_signals(arch, tmp_path):
    # BARE has the main targets' struct sigaction.
    bare = arch in MAIN_ARCHES
    program = bare_program(arch, "send(SIGURG); send(SIGUSR1)", tmp_path) if bare else fixture(arch, "signal_nested-libc-static")
    listings = []
    for engine in ("plugin", "gdb"):
        assert f"status {4 * bare}" in framecheck("record", "--every=all", "--engine", engine, "-o", tmp_path / "out.fcr", "--", program).stderr
        listings.append([[sample["truth"], *((f["pc"], f["sp"], f["interrupted"]) for f in sample["frames"])] for sample in samples(tmp_path / "out.fcr")])
    assert listings[0] == listings[1] and max(sum(frame[2] for frame in stack[1:]) for stack in listings[0]) == 3


@pytest.mark.parametrize("arch", [arch for arch in ("ppc", "sparc64") if arch in ARCHES])
def test_the_stub_says_that_it_cannot_follow_a_switch_by_the_kernel(arch, tmp_path):
    done = framecheck("record", "--engine=gdb", "-o", tmp_path / "out.fcr", "--", fixture(arch, "contexts-libc-static"), status=2)
    assert_one_line_error(done, "context", "--engine plugin")


def test_the_stub_reports_fork_and_exec(tmp_path):
    program = bare_program("x86_64", 'char *argv[] = {"true", 0}; if (CALL(SYS_fork, 0, 0, 0)) CALL(SYS_execve, "/bin/true", argv, 0)', tmp_path)
    said = framecheck("record", "--engine=gdb", "-o", tmp_path / "out.fcr", "--", program).stderr
    assert "forked once" in said and "called exec" in said


@pytest.mark.parametrize("body, word", [("send(SIGTRAP)", "SIGTRAP"), ("CALL(SYS_clone, 0x50f00, 0, 0)", "thread")])
def test_the_stub_says_what_it_cannot_follow(body, word, tmp_path):
    done = framecheck("record", "--engine=gdb", "-o", tmp_path / "out.fcr", "--", bare_program("x86_64", body, tmp_path), status=2)
    assert_one_line_error(done, word, "--engine plugin")


@pytest.mark.parametrize("engine", ["plugin", "gdb"])
def test_a_breakpoint_instruction_reaches_its_handler(engine, tmp_path):
    program = bare_program("x86_64", 'handle(SIGTRAP, 0); __asm__("int3")', tmp_path)
    assert "status 2" in framecheck("record", "--engine", engine, "-o", tmp_path / "out.fcr", "--", program).stderr
    assert all(sample["frames"][2]["interrupted"] for sample in sampled_in(tmp_path / "out.fcr", "handler"))


def test_a_handler_that_edits_its_context_blames_no_cfi(tmp_path):
    source = r"""
    #define _GNU_SOURCE
    #include <signal.h>
    __attribute__((noipa)) static void after(void) {}
    static void skip(int number, siginfo_t *info, void *context) { ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] += 2; }
    int main(void) {
        sigaction(SIGILL, &(struct sigaction){.sa_sigaction = skip, .sa_flags = SA_SIGINFO}, 0);
        __asm__("ud2");
        after();
    }"""
    framecheck("record", "-o", tmp_path / "out.fcr", "--", compile_guest("x86_64", source, tmp_path, "-static"))
    evidence, faulty = judged(tmp_path / "out.fcr")
    assert 0 < evidence["switching"] < 5 and not faulty
    assert functions(sampled_in(tmp_path / "out.fcr", "after")[0])[:2] == ["after", "main"]


def test_signals_may_fall_inside_a_switch(tmp_path):
    source = r"""
    #include <csetjmp>
    #include <csignal>
    #include <sys/time.h>
    #include <ucontext.h>
    static volatile long ticks;
    static ucontext_t home, away;
    static jmp_buf target;
    static char stack[1 << 16];
    static void tick(int) { ticks = ticks + 1; }
    extern "C" void coroutine() { for (;;) swapcontext(&away, &home); }
    __attribute__((noipa)) static void leave(bool by_throwing) { if (by_throwing) throw 1; longjmp(target, 1); }
    int main() {
        signal(SIGALRM, tick);
        getcontext(&away);
        away.uc_stack = {stack, 0, sizeof(stack)};
        for (int round = 0; round < 100; round++) {
            itimerval once = {{}, {0, 1 + 7 * round}};
            setitimer(ITIMER_REAL, &once, 0);
            makecontext(&away, coroutine, 0);
            swapcontext(&home, &away);
            swapcontext(&home, &away);
            if (!setjmp(target)) leave(false);
            try { leave(true); } catch (int) {}
        }
    }"""
    (tmp_path / "guest.cc").write_text(source)
    run(f"{TRIPLES.get('x86_64', 'x86_64-linux-gnu')}-g++", "-O2", "-static", "-o", tmp_path / "guest", tmp_path / "guest.cc")
    framecheck("record", "--every=101", "-o", tmp_path / "out.fcr", "--", tmp_path / "guest")
    _, faulty = judged(tmp_path / "out.fcr")
    assert faulty <= {"swapcontext", "__start_context"}
