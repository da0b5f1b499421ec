"""The recorder: its two engines against each other, and its truth against the program's own word."""

import struct

import pytest
from support import ARCHES, BUILD, CORPUS, LIBC_ARCHES, check, compile_guest, fixture, framecheck, functions, record_fixture, samples


def assert_same_but_moved(*pair):
    """From QEMU 9 on, the host places an x86_64 guest's stack and modules, and elsewhere when it has loaded the plugin."""
    def words(sample):
        return [int(word, 16) for frame in sample["frames"] for word in (frame["pc"], frame["sp"], *frame["regs"].values())]

    left, right = ([(sample["truth"], frame["function"], frame["interrupted"], [*frame["regs"]]) for frame in sample["frames"]] for sample in pair)
    assert left == right
    moves = {a - b for a, b in zip(*map(words, pair))}
    # Nothing, the stack, the program, and one mapping of its own.
    assert len(moves) <= 4 and not any(move % 4096 for move in moves)


def assert_engines_agree(arch, build, tmp_path, *options):
    listings = []
    for engine in ("plugin", "gdb"):
        record_fixture(arch, build, tmp_path / "out.fcr", "--engine", engine, *options)
        listings.append(samples(tmp_path / "out.fcr", "--input"))
    assert listings[0] and len(listings[0]) == len(listings[1])
    qemu = next(line.split()[3] for line in framecheck("show", tmp_path / "out.fcr").stdout.splitlines() if line.startswith("qemu"))
    for plugin, stub in zip(*listings):
        if arch == "x86_64" and int(qemu.split(".")[0]) >= 9:
            assert_same_but_moved(plugin, stub)
        else:
            assert plugin == stub


def is_quick(arch, build):
    return build.endswith("-static") or (arch == "x86_64" and not build.startswith("generated"))


@pytest.mark.parametrize("arch, build", [pytest.param(arch, path.stem, marks=[] if is_quick(arch, path.stem) else [pytest.mark.slow])
                                         for arch in ARCHES for path in sorted((CORPUS / arch).glob("*.fcr"))
                                         if not path.stem.startswith(("deep_recursion", "cloned_threads")) and ".sframe" not in path.stem])
def test_engines_record_the_same_samples(arch, build, tmp_path):
    assert_engines_agree(arch, build, tmp_path)


@pytest.mark.parametrize("every", ["all", "7"])
@pytest.mark.parametrize("arch", ARCHES)
def test_engines_agree_on_periodic_samples(arch, every, tmp_path):
    assert_engines_agree(arch, "switch_table-static", tmp_path, "--every", every)
    summary = dict(line.split(None, 1) for line in framecheck("show", tmp_path / "out.fcr").stdout.split("\n\n")[0].splitlines())
    assert int(summary["samples"]) == -(-int(summary["instructions"]) // (1 if every == "all" else 7))


def as_recorded(arch, name, value):
    """A claim as docs/recording.md says that it is kept."""
    if name == "pc" and arch == "arm":
        return value & ~1
    if name[0] == "f" and arch == "mips":
        return value & 0xffffffff
    if name[0] == "f" and arch == "m68k":  # the exponent, padding and 32 bits of an extended float
        return ((value >> 52) + 16383 - 1023) << 48 | 1 << 31 | value >> 21 & 0x7fffffff
    return value


@pytest.mark.parametrize("arch, variant", [(arch, path.stem.removeprefix("witness-")) for arch in ARCHES
                                           for path in sorted((CORPUS / arch).glob("witness-*.fcr"))])
def test_the_recording_agrees_with_what_the_program_reports(arch, variant, tmp_path):
    with open(tmp_path / "claims", "wb") as output:
        record_fixture(arch, f"witness-{variant}", tmp_path / "out.fcr", stdout=output)
    order = "<" if fixture(arch, f"witness-{variant}").read_bytes()[5] == 1 else ">"
    claims = [(name.rstrip(b"\0").decode(), index, value)
              for name, index, value in struct.iter_unpack(order + "8sQQ", (tmp_path / "claims").read_bytes())]
    in_leaf = samples(tmp_path / "out.fcr", "--function", "witness_leaf")
    assert in_leaf
    for sample in in_leaf:
        assert functions(sample)[:4] == ["witness_leaf", "middle", "outer", "fixture_main"]
        for name, index, value in claims:
            frame = sample["frames"][index]
            assert int({"pc": frame["pc"], **frame["regs"]}[name], 16) == as_recorded(arch, name, value), name
    if variant != "debug":
        # These hold the frame pointer or the return address even in optimised code.
        unplanted = {"aarch64": {"x29"}, "sparc64": {"i6", "i7"}}.get(arch, set())
        assert {name for name, _, _ in claims} | unplanted == {"pc", *in_leaf[0]["frames"][1]["regs"]}


@pytest.mark.parametrize("arch", ARCHES)
def test_tail_calls_leave_no_frame(arch):
    stacks = {tuple(functions(sample)[:2]) for sample in samples(CORPUS / arch / "tail_calls-static.fcr")}
    assert ("after_epilogue", "fixture_main") in stacks and ("after_epilogue", "direct") not in stacks
    assert ["after_epilogue", "direct"] in [functions(s)[:2] for s in samples(CORPUS / arch / "tail_calls-debug.fcr")]


@pytest.mark.parametrize("variant", ["static", "dynamic"])
@pytest.mark.parametrize("arch", LIBC_ARCHES)
def test_longjmp_drops_frames_and_only_the_jump_is_switching(arch, variant):
    recording = BUILD / "recordings" / arch / f"longjmp-libc-{variant}.fcr"
    after = samples(recording, "--function", "after_longjmp")
    assert after and all(functions(s)[:3] == ["after_longjmp", "catch_jump", "fixture_main"] and s["truth"] == "known" for s in after)
    switching = [line for line in framecheck("show", recording).stdout.splitlines() if "[switching]" in line]
    assert switching or arch == "sparc64"  # there one trap makes the whole jump
    assert len(switching) < 120 and not any("] descend" in line or "] catch_jump" in line for line in switching)


@pytest.mark.parametrize("arch", [arch for arch in ARCHES if arch in ("aarch64", "ppc64le")])
def test_the_stub_gets_through_atomic_sequences(arch, tmp_path):
    source = "static long n;\nvoid _start(void) { __atomic_add_fetch(&n, 1, __ATOMIC_SEQ_CST); __builtin_trap(); }"
    program = compile_guest(arch, source, tmp_path, "-static", "-nostdlib", *["-mno-outline-atomics"] * (arch == "aarch64"))
    listings = []
    for engine in ("plugin", "gdb"):
        framecheck("record", "--engine", engine, "-o", tmp_path / "out.fcr", "--", program, timeout=60)
        listings.append(samples(tmp_path / "out.fcr"))
    assert listings[0] == listings[1]


def test_a_callee_that_destroys_a_register_excuses_only_that_register(tmp_path):
    source = r"""
    __asm__(".type vandal, @function; vandal: .cfi_startproc; mov $7, %r14; nop; ret; .cfi_endproc; .size vandal, . - vandal");
    void vandal(void);
    int main(void) { vandal(); __builtin_trap(); }"""
    program = compile_guest("x86_64", source, tmp_path, "-static")
    assert "killed by SIGILL" in framecheck("record", "-o", tmp_path / "out.fcr", "--", program).stderr
    assert [s["frames"][1]["violated"] for s in samples(tmp_path / "out.fcr", "--function", "vandal")] == [["r14"]] * 3
    report = check("--unwinder=reference", tmp_path / "out.fcr")
    assert [gap for gap in report["cfi_gaps"] if gap["evidence"] == "bad-cfi"] == []


ENDLESS = "void _start(void) { for (volatile long n = 0;; n++); }"


@pytest.mark.parametrize("engine", ["plugin", "gdb"])
def test_limits_end_the_guest_and_leave_a_whole_recording(engine, tmp_path):
    program = compile_guest("x86_64", ENDLESS, tmp_path, "-static", "-nostdlib")
    said = framecheck("record", "--engine", engine, "--every=all", "--max-instructions=50", "-o", tmp_path / "out.fcr", "--", program).stderr
    assert "limit of 50 instructions" in said and len(samples(tmp_path / "out.fcr")) == 50
    framecheck("record", "--engine", engine, "--max-seconds=0.1", "-o", tmp_path / "out.fcr", "--", program)
    assert "limit of 0.1 seconds" in framecheck("show", tmp_path / "out.fcr").stdout


@pytest.mark.parametrize("engine", ["plugin", "gdb"])
def test_the_time_limit_ends_a_guest_that_waits_in_the_kernel(engine, tmp_path):
    program = compile_guest("x86_64", '__asm__(".globl _start; _start: mov $34, %eax; syscall");', tmp_path, "-static", "-nostdlib")
    assert "limit of 0.1 seconds" in framecheck("record", "--engine", engine, "--max-seconds=0.1", "-o", tmp_path / "out.fcr", "--", program).stderr


@pytest.mark.parametrize("options, count", [([], 1), (["--resample"], 4)])
def test_resampling_sees_a_few_frame_sizes_of_an_instruction(options, count, tmp_path):
    source = r"""__asm__(".globl _start; _start: mov $9, %ecx; 1: push %rax; .type grown, @function; grown: nop; .size grown, 1;"
                         "dec %ecx; jnz 1b; ud2");"""
    framecheck("record", *options, "-o", tmp_path / "out.fcr", "--", compile_guest("x86_64", source, tmp_path, "-static", "-nostdlib"))
    grown = samples(tmp_path / "out.fcr", "--function", "grown")
    assert len(grown) == len({sample["frames"][0]["sp"] for sample in grown}) == count


@pytest.mark.skipif("riscv64" not in ARCHES, reason="riscv64 is not among ARCHES")
def test_millicode_returns_with_its_callers_frame_built(tmp_path):
    record_fixture("riscv64", "millicode-static", tmp_path / "out.fcr")
    assert {tuple(functions(s)[:3]) for s in samples(tmp_path / "out.fcr", "--function", "touch")} == {("touch", "saves_one", "fixture_main")}
    assert "truth-lost" not in framecheck("show", tmp_path / "out.fcr").stdout
