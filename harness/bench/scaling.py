"""Measures what ten times the work costs `record`, `audit` and `check`, in CPU time and memory."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

MOST_RATIO = 12
ROUNDS = 3  # of the smaller run, whose best counts


@dataclass(frozen=True)
class Load:
    name: str
    unit: str
    small: int
    checked: bool = True  # False where `check` must send each sample's whole stack to the unwinder


LOADS = [Load("pages", "JIT pages", 2_000), Load("depth", "frames", 10_000, checked=False),
         Load("frame", "KiB in a frame", 6_400, checked=False), Load("threads", "threads", 100),
         Load("modules", "modules", 100), Load("recordings", "recordings", 300)]


def cost(command: list[str], folder: Path) -> tuple[float, float]:
    """The CPU seconds of a command and its children, and the KiB of the largest."""
    done = subprocess.run(["time", "-f", "%U %S %M", "-o", "cost", *command], cwd=folder, stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, text=True, check=False)
    if done.returncode > (command[1] != "record"):
        sys.exit(f"{' '.join(command[:8])} failed:\n{done.stderr}")
    user, system, peak = map(float, (folder / "cost").read_text().splitlines()[-1].split())
    return max(user + system, 0.01), peak


def commands(build: Path, load: Load, count: int, folder: Path) -> dict[str, list[str]]:
    """Makes the inputs, and gives the commands in the order in which they must run."""
    framecheck, recordings, steps = str(build / "framecheck"), ["run.fcr"], {}
    if load.name == "recordings":
        recordings = [f"{number}.fcr" for number in range(count)]
        for name in recordings:
            shutil.copy(Path(__file__).parents[2] / "corpus/x86_64/leaf-static.fcr", folder / name)
    else:
        steps["record"] = [framecheck, "record", "-o", "run.fcr", "--", str(build / "bench/scaling"), load.name, str(count)]
    if load.name == "modules":
        library = (build / "bench/scaling.so").read_bytes()
        for number in range(count):
            (folder / f"{number}.so").write_bytes(library + str(number).encode())
    steps["audit"] = [framecheck, "audit", *recordings]
    if load.checked:
        steps["check"] = [framecheck, "check", "-j1", "--unwinder", "reference", "--layout", "full", *recordings]
    return steps


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=lambda path: Path(os.path.abspath(path)))
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    parser.add_argument("loads", nargs="*", metavar="load")
    arguments = parser.parse_args()
    met = True
    print(f"Ten times the work, as a ratio of CPU time and of memory; each at most {MOST_RATIO}\n")
    print("| Work | `record` | `audit` | `check` |\n|---|--:|--:|--:|")
    for load in LOADS:
        if arguments.loads and load.name not in arguments.loads:
            continue
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            small = {step: min(cost(command, folder) for _ in range(arguments.rounds))
                     for step, command in commands(arguments.build, load, load.small, folder).items()}
            ratios = {step: [large / little for large, little in zip(cost(command, folder), small[step])]
                      for step, command in commands(arguments.build, load, 10 * load.small, folder).items()}
        met &= all(max(pair) <= MOST_RATIO for pair in ratios.values())
        cells = [", ".join(f"{ratio:.1f}" for ratio in ratios.get(step, [])) for step in ("record", "audit", "check")]
        print(f"| {load.small:,} to {10 * load.small:,} {load.unit} | {' | '.join(cells)} |", flush=True)
    return not met


if __name__ == "__main__":
    sys.exit(main())
