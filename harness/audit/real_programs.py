"""Audits Debian's own busybox, Lua, SQLite and xz: real_programs.py FRAMECHECK OUTPUT ROOT...

Each ROOT is a sysroot from debian-root.sh. The run fails on a finding that debian.ini does not
explain, on a workload that goes wrong, or if too many samples have no truth.
"""

import json
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
MOST_TRUTH_LOST = 0.0001

WORKLOADS = {
    "busybox": ["bin/busybox", "awk", "-f", "words.awk"],
    "lua5.4": ["usr/bin/lua5.4", "primes.lua"],
    "sqlite3": ["usr/bin/sqlite3", "-bail", ":memory:", ".read orders.sql"],
    "xz": ["usr/bin/xz", "-1", "--threads=2", "--block-size=256", "--stdout", "orders.sql"],
}


def audit(framecheck: Path, output: Path, root: Path, name: str) -> bool:
    """Prints one row of the table, and returns whether all is well."""
    program, *arguments = WORKLOADS[name]
    recording = output / f"{root.name}-{name}.fcr"
    suppressions = ["--suppressions", str(HERE / "debian.ini")]
    with open(recording.with_suffix(".log"), "wb") as log:
        done = subprocess.run([framecheck, "audit", "--format", "json", *suppressions, "--sysroot", root, "-o", recording,
                               "--", root / program, *arguments],
                              cwd=HERE / "workloads", stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log, check=False)
    if done.returncode not in (0, 1):
        print(f"{root.name} {name}: the audit failed; see {log.name}")
        return False
    report = json.loads(done.stdout)
    new = sum(finding["fails"] for finding in report["findings"])
    print(f"| {root.name} | {name} | {report['instructions']:,} | {report['samples']:,} | {report['switching']} "
          f"| {report['truth_lost']} | {len(report['suppressed'])} | {new} |", flush=True)
    ending = report["recordings"][0]["ending"]
    if ending != "exited with status 0":
        print(f"  {name} {ending}; see {log.name}")
        return False
    if new:
        print(f"  to see what is new: {framecheck} audit -v {' '.join(suppressions)} {recording}")
    return not new and bool(report["truth_lost"] < MOST_TRUTH_LOST * report["samples"])


def main() -> int:
    framecheck, output, *roots = (Path(argument).resolve() for argument in sys.argv[1:])
    output.mkdir(parents=True, exist_ok=True)
    print("| Target | Program | Instructions | Samples | switching | truth-lost | Known faults | New |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    results = [audit(framecheck, output, root, name) for root in roots for name in WORKLOADS]
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
