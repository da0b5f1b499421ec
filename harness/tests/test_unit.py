"""Runs the cmocka programs."""

import pytest
from support import BUILD, ROOT, run


@pytest.mark.host
@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "harness/tests/unit").glob("test_*.c")))
def test_unit(name):
    assert "[  PASSED  ]" in run(BUILD / "tests" / name, cwd=ROOT).stderr
