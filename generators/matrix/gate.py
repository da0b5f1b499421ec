"""Holds the report of `make matrix` to its limits."""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

MIN_SAMPLES = 1_000_000
MAX_TRUTH_LOST = 0.0001
EVIDENCE = ["complete", "no-cfi", "bad-cfi", "outside-sample", "switching", "truth-lost", "partial", "unreadable"]
Json = dict[str, Any]


def evidence_totals(report: Json) -> Counter[str]:
    return sum((Counter(result["evidence"]) for result in report["results"]), Counter())


def print_table(report: Json) -> None:
    rows = [(result["arch"], result["evidence"]) for result in report["results"]] + [("all", evidence_totals(report))]
    print(f"{'':12}" + "".join(f"{title:>15}" for title in ["samples", *EVIDENCE]))
    for name, counts in rows:
        print(f"{name:12}" + "".join(f"{count:15,}" for count in [sum(counts.values()), *(counts.get(kind, 0) for kind in EVIDENCE)]))


def describe(gap: Json) -> str:
    return (f"bad CFI that no list explains: {gap['arch']} {gap['module']} {gap['function']} {gap.get('register') or ''}\n"
            f"    framecheck explain --unwinder reference --sample {gap['sample']} {gap['recording']}")


def problems(report: Json, whole: bool) -> list[str]:
    """In a WHOLE run, each entry of the lists for a target that ran must match something."""
    totals = evidence_totals(report)
    samples = sum(totals.values())
    found = [f"{finding['verdict']} in {finding['count']} samples\n    {finding['command']}"
             for finding in report["findings"] if finding["unexpected"]]
    found += [describe(gap) for gap in report["cfi_gaps"] if gap["evidence"] == "bad-cfi" and not gap["entry"]]
    if totals["truth-lost"] >= MAX_TRUTH_LOST * samples:
        found.append(f"{totals['truth-lost']} of {samples} samples are truth-lost; the limit is {MAX_TRUTH_LOST:.2%}")
    if whole:
        found += [f"[{title}] no longer occurs; remove it from the list and from the docs" for title in report["unused_gap_entries"]]
        if samples < MIN_SAMPLES:
            found.append(f"the matrix has {samples} samples; it should have {MIN_SAMPLES}")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--whole", action="store_true", help="the run was not narrowed")
    parser.add_argument("report", type=Path, help="the output of `framecheck check --known-gaps FILE --format json`")
    options = parser.parse_args()
    try:
        report = json.loads(options.report.read_text())
        found = problems(report, options.whole)
    except (OSError, ValueError) as error:
        print(f"matrix: {error}", file=sys.stderr)
        return 2
    print_table(report)
    for problem in found:
        print(f"FAIL {problem}")
    print(f"matrix: {len(found) or 'no'} problems; the report is {options.report}")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
