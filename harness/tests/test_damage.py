"""A table that is damaged is the program's fault, in `check` and in `audit`."""

import json
import re

import pytest
from support import ARCHES, TRIPLES, check, compile_guest, framecheck, run

pytestmark = pytest.mark.skipif("x86_64" not in ARCHES, reason="it builds for that target")
SOURCE = """
__attribute__((noinline)) int inner(int x) { __asm__ volatile(""); return x + 1; }
__attribute__((noinline)) int outer(int x) { return inner(x) * 2; }
void _start(void) { __asm__ volatile(".cfi_undefined rip"); __asm__ volatile("syscall" :: "a"(60), "D"(outer(-1))); }
"""


@pytest.mark.parametrize("section, place, value, table", [(".eh_frame_hdr", 8, 1, "eh_frame_hdr"), (".eh_frame", 8, 9, "eh_frame")])
def test_a_wrong_count_in_the_header_or_version_in_a_cie_is_bad_cfi(tmp_path, section, place, value, table):
    program = compile_guest("x86_64", SOURCE, tmp_path, "-nostdlib", "-static", "-Wl,--eh-frame-hdr")
    framecheck("audit", "--", program)
    sections = run(f"{TRIPLES['x86_64']}-readelf", "-SW", program).stdout
    content = bytearray(program.read_bytes())
    content[int(re.search(rf" {re.escape(section)} +\w+ +\w+ (\w+)", sections)[1], 16) + place] = value
    program.write_bytes(content)
    findings = json.loads(framecheck("audit", "--format=json", "--", program, status=1).stdout)["findings"]
    assert {(finding["evidence"], finding["table"]) for finding in findings} == {("bad-cfi", table)}
    framecheck("record", "-o", tmp_path / "run.fcr", "--", program)
    report = check("--unwinder=reference", "--unwinder=elfutils-callbacks", tmp_path / "run.fcr", status=None)
    assert all(result["evidence"]["bad-cfi"] and "no-cfi" not in result["evidence"] for result in report["results"])
    assert not {finding["verdict"] for finding in report["findings"]} & {"short", "wrong-frame", "doubt"}
