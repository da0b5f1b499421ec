"""The truth in runtimes that copy stacks, on an x86_64 host. `make check-runtimes` runs this."""

import json
import os

import pytest
from support import ROOT, check, framecheck

CASES = ROOT / "harness/tests/cases"


@pytest.mark.parametrize("command", [
    ["/usr/bin/python3", "-S", "-c", f"import sys; sys.path.append('/usr/lib/python3/dist-packages'); exec(open({str(CASES / 'greenlets.py')!r}).read())"],
    ["/usr/bin/ruby", "--disable-gems", "-W0", CASES / "callcc.rb"],
], ids=["greenlets", "callcc"])
def test_a_runtime_that_copies_stacks_has_no_finding(command, tmp_path):
    recording = tmp_path / "out.fcr"
    assert "exited with status 0" in framecheck("record", "-o", recording, "--", os.path.realpath(command[0]), *command[1:]).stderr
    findings = json.loads(framecheck("audit", "--format=json", recording, status=None).stdout)["findings"]
    assert [each for each in findings if each["fails"] and each["evidence"] in ("bad-cfi", "abi-violation")] == []
    evidence = check("--unwinder=reference", "--layout=full", "--no-probes", recording, status=None)["results"][0]["evidence"]
    assert 0 < evidence["switching"] + evidence.get("truth-lost", 0) < sum(evidence.values()) / 20
