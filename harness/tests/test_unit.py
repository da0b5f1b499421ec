"""Runs the cmocka programs."""

import pytest
from support import BUILD, ROOT, run


@pytest.mark.host
@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "harness/tests/unit").glob("test_*.c")))
def test_unit(name):
    done = run(BUILD / "tests" / name, cwd=ROOT)
    assert "[  PASSED  ]" in done.stderr + done.stdout  # cmocka 2 moved it
