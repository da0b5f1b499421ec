"""bench.py BUILD ARCH...: times recording against plain qemu-user, and prints a Markdown table."""

import re
import subprocess
import sys
import time
from pathlib import Path


def best_time(*command: object) -> tuple[float, str]:
    """The fastest of three runs, with its standard error."""
    runs = []
    for _ in range(3):
        start = time.perf_counter()
        done = subprocess.run([str(word) for word in command], check=True, capture_output=True, text=True)
        runs.append((time.perf_counter() - start, done.stderr))
    return min(runs)


def main(build: Path, arches: list[str]) -> None:
    print("| Target | Instructions | Recorded a second | Against plain qemu-user |\n|---|---|---|---|")
    for arch in arches:
        program = build / "fixtures" / arch / "workload-libc-static"
        plain, _ = best_time(f"qemu-{arch}", program)
        recording, report = best_time(build / "framecheck", "record", "--engine=plugin", "-o", build / "bench.fcr", "--", program)
        millions = int(re.findall(r"samples of (\d+)", report)[0]) / 1e6
        print(f"| {arch} | {millions:.0f} million | {millions / recording:.0f} million | {recording / plain:.1f} times as long |")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
