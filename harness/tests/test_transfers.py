"""The truth through each kind of transfer, against the program's own account, with both engines."""

import struct
from pathlib import Path

import pytest
from support import CHOSEN_MAIN_ARCHES, ROOT, TRIPLES, check, framecheck, functions, run, samples

CASES = ROOT / "harness/tests/cases"
each_arch = pytest.mark.parametrize("arch", CHOSEN_MAIN_ARCHES)
UNACCOUNTED = {"on_stack", "by_jump", "by_direct_jump", "by_far_return", "by_jump_on_stack", "pushes_arguments", "pops_arguments",
               "jumps_unlinked", "try_call", "guest_start", "_start"}


def twice(scenario, *stack):
    return [f"{' '.join(stack)} {scenario}"] * 2 + [scenario]


# The callers of report() at each of its calls. Those of a partial truth end in "?".
STACKS = {
    "other_stack": twice("other_stack", "work", "on_stack"),
    "array_stack": ["work on_stack array_stack", "array_stack"],
    "split_stacks": ["split_stacks on_stack " * 2 + "split_stacks", "split_stacks on_stack " * 4 + "?"],
    "jump": twice("jump", "work", "by_jump"),
    "direct_jump": twice("direct_jump", "jumped_to", "by_direct_jump"),
    "far_return": twice("far_return", "work", "by_far_return"),
    "far_exit": ["exits ?"],
    "unlinked": twice("unlinked", "jumped_to", "jumps_unlinked"),
    "jump_on_stack": twice("jump_on_stack", "work", "by_jump_on_stack"),
    "callee_pops": twice("callee_pops", "work", "pops_arguments", "pushes_arguments"),
    "fibers": ["fiber_body fiber_main ?", "fibers"] * 2,
    "parked": ["work resume_home fiber_park ?", "parked"],
    "moved_stack": ["outgrows_stack growing_main ?", "moved_stack"],
    "exception": ["raises try_call exception", "work try_call exception", "exception"],
}


def build(arch, scenario, folder, *flags):
    run(f"{TRIPLES[arch]}-gcc", "-O2", "-fasynchronous-unwind-tables", "-static", "-nostdlib", "-fno-pie", "-fno-section-anchors",
        f"-DSCENARIO={scenario}", *flags,
        "-o", folder / "guest", CASES / "transfers.c", CASES / "transfers.S", ROOT / "arch" / arch / "start.S")
    return folder / "guest"


def record(program, *options):
    """The recording, and the return addresses that the program reported each time."""
    recording, output = program.with_suffix(".fcr"), program.with_suffix(".out")
    with open(output, "wb") as stdout:
        assert "status 0" in framecheck("record", "--every=all", *options, "-o", recording, "--", program, stdout=stdout).stderr
    words = [word for word, in struct.iter_unpack("<Q" if program.read_bytes()[5] == 1 else ">Q", output.read_bytes())]
    accounts = []
    while words:
        accounts.append(words[1:1 + words[0]])
        del words[:1 + words[0]]
    return recording, accounts


def blamed(recording):
    gaps = check("--unwinder=reference", "-j1", recording, status=None)["cfi_gaps"]
    return {gap["function"] for gap in gaps if gap["evidence"] == "bad-cfi"}


@each_arch
@pytest.mark.parametrize("scenario", STACKS)
def test_the_truth_is_the_programs_own_account(arch, scenario, tmp_path):
    program = build(arch, scenario, tmp_path)
    recording, accounts = record(program)
    recorded = samples(recording)
    in_report = [sample for sample in recorded if functions(sample)[0] == "report"]
    entries = [sample for sample in in_report if sample["frames"][0]["pc"] == in_report[0]["frames"][0]["pc"]]
    for sample, account, expected in zip(entries, accounts, STACKS[scenario], strict=True):
        names = functions(sample)
        assert " ".join(names[1:] + ["?"] if sample["truth"] == "partial" else names[1:names.index("guest_start")]) == expected
        returns = [int(caller["pc"], 16) for name, caller in zip(names, sample["frames"][1:]) if name not in UNACCOUNTED]
        assert returns[:len(account)] == account[:len(returns)]
    if "?" not in "".join(STACKS[scenario]) or scenario == "split_stacks":
        assert "truth-lost" not in {sample["truth"] for sample in recorded}
    assert blamed(recording) == set()


@pytest.mark.slow
@each_arch
def test_the_engines_agree(arch, tmp_path):
    program = build(arch, "all_kinds", tmp_path, "-DQUIET")
    assert samples(record(program, "--engine=gdb")[0]) == samples(record(program, "--engine=plugin")[0])


@each_arch
@pytest.mark.parametrize("scenario, faulty", [("other_stack", {"faulty", "on_stack"}), ("jump", {"faulty"}), ("fibers", {"faulty"})])
def test_a_wrong_directive_is_blamed_on_its_function_alone(arch, scenario, faulty, tmp_path):
    assert blamed(record(build(arch, scenario, tmp_path, "-DWRONG"))[0]) == faulty


@pytest.mark.skipif("aarch64" not in TRIPLES, reason="it is written in aarch64's assembly")
def test_a_return_address_that_a_tail_call_discards_made_no_frame(tmp_path):
    """As mips's lazy binding does, here for a function that never returns."""
    (tmp_path / "guest.s").write_text("""
        .globl _start
        _start: bl stub
        .skip 128
        stub: mov x9, x30; adr x30, 1f; adr x16, resolve; br x16
        1: udf 0
        resolve: mov x30, x9; adr x16, bound; br x16
        .skip 64
        .globl bound
        bound: mov x8, 93; mov x0, 0; svc 0
    """)
    run(f"{TRIPLES['aarch64']}-gcc", "-nostdlib", "-static", "-o", tmp_path / "guest", tmp_path / "guest.s")
    framecheck("record", "-o", tmp_path / "out.fcr", "--", tmp_path / "guest")
    found = samples(tmp_path / "out.fcr", "--function", "bound")
    assert {(sample["truth"], *functions(sample)) for sample in found} == {("known", "bound", "_start")}


if "loongarch64" in TRIPLES:
    def test_a_return_that_begins_a_page_is_seen_though_qemu_gives_it_no_size(tmp_path):
        (tmp_path / "guest.s").write_text(".globl _start\n_start: bl callee\n li.w $a0, 0\n li.w $a7, 94\n syscall 0\n"
                                          ".balign 16384\n.skip 4092\ncallee: nop\n ret\n")
        clang = max(Path("/usr/bin").glob("clang-[0-9][0-9]"))
        run(clang, "--target=loongarch64-linux-gnu", "-fuse-ld=lld", "-nostdlib", "-static", "-o", tmp_path / "guest", tmp_path / "guest.s")
        framecheck("record", "-o", tmp_path / "guest.fcr", "--", tmp_path / "guest")
        assert [len(sample["frames"]) for sample in samples(tmp_path / "guest.fcr")] == [1, 2, 2, 1, 1, 1]
