"""For `make check HOST=ARCH`: a framecheck of that host must judge the corpus as the pins say."""

import os

import corpus_gate
import pytest
from support import ARCHES, CORPUS


@pytest.mark.parametrize("arch", [arch for arch in ARCHES if (CORPUS / arch).is_dir()])
def test_the_reference_has_the_same_verdicts_on_this_host(arch):
    report = corpus_gate.reference_report(arch, timeout=3600)
    assert corpus_gate.problems(arch, report) == []
    assert report["results"]
    for result in report["results"]:
        assert result["host"] == os.environ["FC_HOST"]
        assert result["verdicts"]["pass"] == result["samples"] - result["evidence"].get("switching", 0)
