"""The committed probes are those that their sources give."""

import filecmp

import pytest
from support import ARCHES, BUILD, CORPUS, framecheck


def toolchain(recording):
    return [line for line in framecheck("show", recording).stdout.split("\n\n")[0].splitlines() if line.startswith(("compiler", "qemu"))]


@pytest.mark.parametrize("arch", ARCHES)
def test_the_same_toolchain_gives_the_same_probes(arch):
    committed, fresh = CORPUS / "probes" / arch, BUILD / "corpus/probes" / arch
    names = sorted(path.name for path in committed.glob("*.fcr"))
    _, different, missing = filecmp.cmpfiles(committed, fresh, names, shallow=False)
    assert names and not missing
    # Assembly does not record its assembler, so a compiled fixture speaks for the toolchain.
    if toolchain(CORPUS / arch / "leaf-static.fcr") == toolchain(BUILD / "corpus" / arch / "leaf-static.fcr"):
        assert not different, "run 'make probe-corpus'"
