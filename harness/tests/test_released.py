"""Files that earlier releases wrote. Nothing in released/ is ever written again."""

import gzip
import json

import pytest
from support import ROOT, check, framecheck, samples, wrong_adapter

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


@pytest.mark.parametrize("results", sorted(RELEASED.glob("*/results.json.gz")), ids=lambda path: path.parent.name)
def test_results_still_serve_diff_and_as_a_baseline(results, tmp_path):
    old, new, recording = tmp_path / "old.json", tmp_path / "new.json", results.with_name("preserved.fcr")
    old.write_bytes(gzip.decompress(results.read_bytes()))
    for fault, status in ("forgets", 0), ("drops-last", 1):
        new.write_text(json.dumps(check("--unwinder", wrong_adapter(fault), "--baseline", old, recording, status=status)))
        shown = framecheck("diff", old, new, status=status).stdout
        assert status or shown == "Regressions: 0. Fixes: 0. Other changes: 0.\n"
