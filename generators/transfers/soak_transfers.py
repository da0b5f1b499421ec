"""Records the programs of program.py, and holds each true frame against the program's own account."""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from program import KINDS, Program

ROOT = Path(__file__).resolve().parents[2]
STEP_SECONDS = 120
TRUTHS = ["known", "partial", "switching", "truth-lost"]
# The default takes other paths through the recorder: it sees most code only once.
EVERY = ["all", "all", "new", "7"]


class Failure(Exception):
    pass


@dataclass(frozen=True)
class Target:
    name: str
    triple: str
    words: str


@dataclass
class Trial:
    target: Target
    seed: int
    folder: Path
    commands: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    failure: str = ""

    def run(self, *command: object, output: str = "") -> subprocess.CompletedProcess[bytes]:
        words = [str(word) for word in command]
        self.commands.append(shlex.join(words) + (f" >{output}" if output else ""))
        done = subprocess.run(words, cwd=self.folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=STEP_SECONDS, check=False)
        if done.returncode:
            raise Failure((done.stderr or done.stdout).decode(errors="replace").strip())
        if output:
            (self.folder / output).write_bytes(done.stdout)
        return done


def attempt(trial: Trial, options: argparse.Namespace) -> Trial:
    trial.folder.mkdir(parents=True, exist_ok=True)
    (trial.folder / "program.s").write_text(expand(trial.target, Program(trial.seed, options.kind).text()))
    try:
        trial.run(f"{trial.target.triple}-as", "-o", "program.o", "program.s")
        trial.run(f"{trial.target.triple}-ld", "-o", "program", "program.o")
        ending = trial.run(options.framecheck.resolve(), "record", f"--every={EVERY[trial.seed % len(EVERY)]}", "--max-instructions=1000000",
                           "-o", "program.fcr",
                           "--", "./program", output="report").stderr.decode()
        if "exited with status 0" not in ending:
            raise Failure(ending.strip())
        for line in trial.run(options.account.resolve(), "program.fcr", "report").stdout.decode().splitlines():
            trial.counts[line.split()[0]] = int(line.split()[1])
        shutil.rmtree(trial.folder)
    except (Failure, subprocess.TimeoutExpired) as failure:
        trial.failure = str(failure)
        (trial.folder / "commands.sh").write_text("\n".join(trial.commands) + "\n")
    return trial


def expand(target: Target, text: str) -> str:
    """Assemblers differ in whether they can name registers, and cpp would cost as much as they do."""
    lines = target.words.splitlines()
    names = {line.split()[1]: line.split()[2] for line in lines if line.startswith("#define")}
    source = "\n".join(line for line in lines if not line.startswith("#define")) + "\n" + text
    return re.sub(rf"\b({'|'.join(names)})\b", lambda name: names[name[0]], source)


def find_targets(options: argparse.Namespace) -> list[Target]:
    targets = []
    for name, triple in options.target:
        own = ROOT / "arch" / name / "transfers.inc"
        if not own.exists():
            print(f"soak: {name} is left out, since it has no transfers.inc", file=sys.stderr)
            continue
        if not shutil.which(f"{triple}-as"):
            sys.exit(f"soak: {triple}-as is not installed; run 'make setup ARCHES={name}'")
        targets.append(Target(name, triple, own.read_text() + Path(__file__).with_name("transfers.inc").read_text()))
    return targets or sys.exit("soak: no target is left; set ARCHES")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--framecheck", type=Path, required=True)
    parser.add_argument("--account", type=Path, required=True, help="the program that compares")
    parser.add_argument("--folder", type=Path, required=True, help="where programs are built, and failures kept")
    parser.add_argument("--target", nargs=2, action="append", required=True, metavar=("NAME", "TRIPLE"))
    parser.add_argument("--kind", action="append", default=[], choices=KINDS, help="use only these (default: some for each seed)")
    parser.add_argument("--seed", type=int, default=int(time.time()), help="the first (default: the time)")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    totals: dict[Target, Counter[str]] = {target: Counter() for target in find_targets(options)}
    trials = [Trial(target, seed, options.folder / f"transfers-{seed}-{target.name}")
              for seed in range(options.seed, options.seed + options.count) for target in totals]
    print(f"soak: programs of transfers, starting at seed {options.seed}", file=sys.stderr)
    with ThreadPoolExecutor(options.jobs) as pool:
        for trial in pool.map(lambda trial: attempt(trial, options), trials):
            totals[trial.target].update(trial.counts, programs=1, failed=bool(trial.failure),
                                        silent=2 * (trial.counts["known"] + trial.counts["partial"]) < trial.counts.total())
            if trial.failure:
                print(f"FAILED {trial.folder}: {trial.failure}", flush=True)

    columns = ["programs", *TRUTHS, "failed"]
    print(f"| Target | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    for target, total in totals.items():
        print(f"| {target.name} | {' | '.join(f'{total[column]:,}' for column in columns)} |")
    # A recorder that knew nothing would agree with every account.
    silent = [target.name for target, total in totals.items() if 2 * total["silent"] > total["programs"]]
    if silent:
        print(f"FAILED: most programs have little truth on {', '.join(silent)}")
    return 1 if silent or any(total["failed"] for total in totals.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
