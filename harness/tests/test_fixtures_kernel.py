"""The committed fixtures for signals, threads, personality routines and replaced libraries have their stacks."""

import filecmp
import itertools
import re

import pytest
from support import ARCHES, CORPUS, MAIN_ARCHES, ROOT, fixture, functions, record_fixture, run, samples


def having(name):
    return sorted({*MAIN_ARCHES, *(path.parent.name for path in CORPUS.glob(f"*/{name}-static.fcr"))})


def recorded(arch, name, *options):
    return samples(CORPUS / arch / f"{name}-static.fcr", *options)


def interrupted(sample):
    return [frame for frame in sample["frames"][1:] if frame["interrupted"]]


@pytest.mark.host
@pytest.mark.parametrize("arch", having("signal_plain"))
def test_signals_interrupt_what_their_fixtures_say(arch):
    def victims(name):
        return {tuple(frame["function"] for frame in interrupted(sample)) for sample in recorded(arch, name)} - {()}

    assert victims("signal_plain") == {("interrupted",)}
    assert victims("signal_in_leaf") == {("leaf",)}
    assert victims("signal_in_handler") == {("fixture_main",), ("store", "fixture_main")}


@pytest.mark.host
@pytest.mark.parametrize("arch", having("signal_at_entry"))
def test_a_signal_interrupts_a_first_instruction(arch):
    at_entry = recorded(arch, "signal_at_entry")
    entry = next(sample["frames"][0]["pc"] for sample in at_entry if functions(sample)[0] == "at_entry")
    assert {frame["pc"] for sample in at_entry for frame in interrupted(sample)} == {entry}


@pytest.mark.host
@pytest.mark.parametrize("arch", having("signal_other_stack"))
def test_handlers_run_on_other_stacks(arch):
    for handler in ("on_static_stack", "on_mapped_stack"):
        [sample, *_] = recorded(arch, "signal_other_stack", "--function", handler)
        assert abs(int(sample["frames"][0]["sp"], 16) - int(interrupted(sample)[0]["sp"], 16)) > 1 << 14


@pytest.mark.host
@pytest.mark.parametrize("arch", sorted(path.parent.name for path in ROOT.glob("arch/*/guest.h") if "GUEST_HAS_RESTORERS" in path.read_text()))
def test_a_program_that_can_supply_its_trampoline_has_both_kinds(arch):
    for name, trampoline in (("signal_plain", "described_trampoline"), ("signal_bare_trampoline", None)):
        assert {functions(sample)[1] for sample in recorded(arch, name, "--function", "handler")} == {trampoline}


@pytest.mark.host
@pytest.mark.parametrize("arch", having("cloned_threads"))
def test_threads_alternate(arch):
    assert [tid for tid, _ in itertools.groupby(sample["tid"] for sample in recorded(arch, "cloned_threads"))] == [1, 2, 1, 3, 1, 2, 3]


@pytest.mark.parametrize("arch", ARCHES)
def test_threads_record_to_the_same_bytes(arch, tmp_path):
    for name in "abcd":
        record_fixture(arch, "cloned_threads-static", tmp_path / name)
        assert filecmp.cmp(tmp_path / "a", tmp_path / name, shallow=False)


@pytest.mark.host
@pytest.mark.parametrize("arch", having("replaced_library"))
def test_two_libraries_have_other_frames_at_one_address(arch):
    sizes = {}
    for sample in recorded(arch, "replaced_library", "--function", "library_entry"):
        own, caller = sample["frames"][:2]
        sizes.setdefault(own["pc"], set()).add(int(caller["sp"], 16) - int(own["sp"], 16))
    assert max(map(len, sizes.values())) == 2


@pytest.mark.parametrize("arch", [arch for arch in ARCHES if arch != "arm"])  # there it is in .ARM.extab
def test_the_compiler_named_a_personality_routine(arch):
    assert re.search(r'Augmentation: +"zPLR?"', run("readelf", "--debug-dump=frames", fixture(arch, "personality-static")).stdout)
