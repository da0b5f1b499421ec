"""Files that earlier releases wrote. Nothing in released/ is ever written again."""

import gzip
import json

import pytest
from support import ROOT, check, samples, wrong_adapter

pytestmark = pytest.mark.host
RELEASED = ROOT / "harness/tests/released"


def holds(new, old):
    """Objects may have gained fields."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("recording", sorted(RELEASED.glob("*/*.fcr")), ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_recording_opens_whole(recording):
    shown = [json.loads(line) for line in gzip.decompress(recording.with_suffix(".jsonl.gz").read_bytes()).splitlines()]
    assert shown and holds(samples(recording, "--input"), shown)


@pytest.mark.parametrize("release", sorted({path.parent for path in RELEASED.glob("*/*.expect")}), ids=lambda path: path.name)
def test_expectations_and_pins_still_cover_their_findings(release):
    findings = check("--unwinder", wrong_adapter("forgets"), "--expect", release, release / "preserved.fcr")["findings"]
    assert [(finding["verdict"], finding["reason"]) for finding in findings] == [("lost-register", "The adapter is wrong on purpose.")]
