"""The corpus has the shapes of real files and processes, and the checker names them."""

import shlex

import pytest
from support import BUILD, CORPUS, MAIN_ARCHES, check, samples

ARCHES = sorted(MAIN_ARCHES)


@pytest.mark.parametrize("requirement", ["several-code-segments", "segment-skew", "segment-offset"])
def test_a_wrong_load_bias_fails_on_each_main_target_and_is_charged_to_the_layout(requirement):
    """The three ways in which profilers have got it wrong: by the last segment of code, by the first segment, and by none."""
    unwinder = shlex.join(["env", f"FRAMECHECK_LACKS={requirement}", str(BUILD / "weakened/adapter")])
    report = check(f"--unwinder={unwinder}", "-j1", *(CORPUS / arch / "split_code-pie.fcr" for arch in ARCHES), status=1)
    assert [bug["requirements"] for bug in report["bugs"]] == [[requirement]]
    assert sorted({finding["arch"] for finding in report["findings"] if finding["unexpected"]}) == ARCHES


@pytest.mark.parametrize("arch", ARCHES)
def test_one_program_has_more_addresses_than_a_small_cache_holds(arch):
    assert len({sample["frames"][0]["pc"] for sample in samples(CORPUS / arch / "generated-bfd.fcr")}) > 1024
