"""The libFuzzer targets, without libFuzzer: on their seeds, and on each input that once crashed one."""

import pytest
from support import BUILD, CORPUS, ROOT, run

pytestmark = pytest.mark.host

SEED_KINDS = {"recording": "recording", "requests": "requests", "replies": "replies", "checker": "scene", "reference": "scene", "sframe": "sframe"}


@pytest.fixture(scope="module", name="seeds")
def make_seeds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeds")
    run(BUILD / "tests/fuzz_seeds", folder, *sorted(CORPUS.glob("*/aligned_frame-*.fcr")), cwd=ROOT)
    return folder


@pytest.mark.parametrize("target", SEED_KINDS)
def test_a_target_survives_its_seeds_and_old_crashes(seeds, target):
    inputs = [*(seeds / SEED_KINDS[target]).iterdir(), *CORPUS.glob(f"libfuzzer/{target}/*")]
    done = run(BUILD / f"tests/fuzz_{target}", *inputs, cwd=ROOT)
    assert len(done.stdout.splitlines()) == len(inputs) > 0


def test_every_kept_input_belongs_to_a_target():
    assert {folder.name for folder in CORPUS.glob("libfuzzer/*")} <= set(SEED_KINDS)
