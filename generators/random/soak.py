"""Takes random programs through build, record and check, and keeps those that fail. See docs/testing.md."""

import argparse
import hashlib
import itertools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator, Sequence

ROOT = Path(__file__).resolve().parents[2]
STEP_SECONDS = 300
# Csmith does not promise that a program ends. By this point it has long stopped reaching new code.
CSMITH_INSTRUCTIONS = 10_000_000
CSMITH_OPTIONS = ["--max-funcs", "6", "--no-packed-struct"]

FREESTANDING = "-ffreestanding -nostdlib -fvisibility=hidden -fno-pie -static -Wl,-z,noexecstack"
HOSTED = ["-fno-pie -static", "-fPIE -pie"]
# One from each row, chosen by the seed.
FLAG_CHOICES = [
    ["-O0", "-O1", "-O2", "-O2", "-O3", "-Os"],
    ["-fomit-frame-pointer", "-fno-omit-frame-pointer"],
    ["-fasynchronous-unwind-tables"] * 3 + ["-g1 -fno-asynchronous-unwind-tables -fno-unwind-tables"],
    ["", "", "", "-fstack-clash-protection", "-fno-optimize-sibling-calls", "-funroll-loops"],
]
HOSTED_SHARE = 10  # one in this many; libc's start-up costs more than the program does


class Failure(Exception):
    pass


@dataclass(frozen=True)
class Target:
    name: str
    compiler: list[str]
    has_libc: bool


@dataclass
class Trial:
    target: Target
    seed: int
    folder: Path
    failure: str = ""
    cut_short: bool = False
    evidence: Counter[str] = field(default_factory=Counter)
    bad_cfi: list[str] = field(default_factory=list)

    def choose(self, topic: object, choices: Sequence[str]) -> str:
        digest = hashlib.sha256(f"{self.seed} {self.target.name} {topic}".encode()).digest()
        return choices[int.from_bytes(digest[:4], "little") % len(choices)]

    def run(self, *command: object, allowed: Sequence[int] = (0,)) -> tuple[str, str]:
        """Runs a command in the trial's folder, where commands.sh gets the command and log its errors."""
        words = [str(word) for word in command]
        with (self.folder / "commands.sh").open("a") as script:
            print(shlex.join(words), file=script)
        done = subprocess.run(words, cwd=self.folder, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                              errors="replace", timeout=STEP_SECONDS, check=False)
        with (self.folder / "log").open("a") as log:
            log.write(done.stderr)
        if done.returncode not in allowed:
            raise Failure(f"{Path(words[0]).name} ended with status {done.returncode}")
        return done.stdout, done.stderr


def build(trial: Trial, framecheck: Path, source: str) -> None:
    target = trial.target
    flags = " ".join(trial.choose(row, choices) for row, choices in enumerate(FLAG_CHOICES)).split()
    if source == "csmith":
        trial.run("csmith", "--seed", trial.seed, *CSMITH_OPTIONS, "-o", "program.c")
        flags += ["-w", "-I/usr/include/csmith", "-fno-pie", "-static"]
    else:
        trial.run(framecheck, "generate", "--seed", trial.seed, "-o", "program.c")
        if target.has_libc and trial.choose("libc", ["yes"] + [""] * (HOSTED_SHARE - 1)):
            flags += trial.choose("linking", HOSTED).split()
        else:
            flags += [*FREESTANDING.split(), f"-I{ROOT}/fixtures", f"-I{ROOT}/arch/{target.name}",
                      f"{ROOT}/fixtures/runtime/freestanding.c", f"{ROOT}/arch/{target.name}/start.S"]
    trial.run(*target.compiler, "-std=gnu11", "-fno-stack-protector", *flags, "-o", "program", "program.c",
              *(["-lgcc"] if "gcc" in target.compiler[0] else []))


def record(trial: Trial, framecheck: Path, source: str) -> None:
    limit = [f"--max-instructions={CSMITH_INSTRUCTIONS}"] if source == "csmith" else []
    _, report = trial.run(framecheck, "record", *limit, "-o", "program.fcr", "--", "./program")
    if "exited with status 0" in report:
        return
    trial.cut_short = bool(limit) and int(re.findall(r"samples of (\d+)", report)[0]) >= CSMITH_INSTRUCTIONS
    if not trial.cut_short:
        raise Failure("the program failed its own check, or crashed")


def check(trial: Trial, framecheck: Path) -> None:
    output, _ = trial.run(framecheck, "check", "-j1", "--unwinder=reference", "--layout=full", "--format=json",
                          "--layout=" + trial.choose("layout", ["minimal", "shuffled", "sparse"]), "program.fcr",
                          allowed=(0, 1))
    (trial.folder / "results.json").write_text(output)
    results = json.loads(output)
    trial.evidence.update(next(cell["evidence"] for cell in results["results"] if cell["layout"] == "full"))
    trial.bad_cfi = sorted({re.sub(r"^(enter_)?f\d+.*", "generated code", gap.get("function") or gap["module"])
                            for gap in results["cfi_gaps"] if gap["evidence"] == "bad-cfi"})
    verdicts = {finding["verdict"] for finding in results["findings"]} - {"bad-guess"}
    if trial.evidence["truth-lost"]:
        raise Failure(f"{trial.evidence['truth-lost']} samples are truth-lost")
    if verdicts:
        raise Failure(f"the reference has findings: {', '.join(sorted(verdicts))}")
    if not trial.evidence["complete"]:
        raise Failure("no sample has complete evidence")


def attempt(trial: Trial, framecheck: Path, source: str) -> Trial:
    shutil.rmtree(trial.folder, ignore_errors=True)
    trial.folder.mkdir(parents=True)
    try:
        build(trial, framecheck, source)
        record(trial, framecheck, source)
        check(trial, framecheck)
    except (Failure, subprocess.TimeoutExpired) as failure:
        trial.failure = str(failure)
    return trial


def run_all(trials: Iterator[Trial], options: argparse.Namespace) -> Iterator[Trial]:
    with ThreadPoolExecutor(options.jobs) as pool:
        running: set[Future[Trial]] = set()
        for trial in trials:
            running.add(pool.submit(attempt, trial, options.framecheck.resolve(), options.source))
            if len(running) == options.jobs:
                done, running = wait(running, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in done)
        yield from (future.result() for future in running)


def until_interrupted(trials: Iterator[Trial]) -> Iterator[Trial]:
    """Ctrl-C is how a long soak ends: what was done until then still counts."""
    try:
        yield from trials
    except KeyboardInterrupt:
        print("soak: interrupted", file=sys.stderr)


def plan(targets: list[Target], options: argparse.Namespace) -> Iterator[Trial]:
    """Every target gets every seed, so time runs out only between seeds."""
    deadline = time.monotonic() + options.seconds
    for done, seed in enumerate(itertools.count(options.seed), 1):
        for target in targets:
            yield Trial(target, seed, options.folder / f"{options.source}-{seed}-{target.name}")
        if done == options.count or (not options.count and time.monotonic() > deadline):
            return


def find_targets(options: argparse.Namespace) -> list[Target]:
    targets = []
    for name, command in options.target:
        compiler = shlex.split(command)
        if not shutil.which(compiler[0]):
            sys.exit(f"soak: {compiler[0]} is not installed; run 'make setup ARCHES={name}'")
        libc = subprocess.run([*compiler, "-print-file-name=libc.a"], capture_output=True, text=True, check=False).stdout
        targets.append(Target(name, compiler, libc.startswith("/") and "gcc" in compiler[0]))
    if options.source == "csmith":
        if not shutil.which("csmith"):
            sys.exit("soak: csmith is not installed; run 'make setup DEVELOPER=1'")
        for target in targets:
            if not target.has_libc:
                print(f"soak: {target.name} is left out, since csmith's programs need a libc", file=sys.stderr)
        targets = [target for target in targets if target.has_libc]
    return targets or sys.exit("soak: no target is left; set ARCHES")


def positive(text: str) -> int:
    if int(text) <= 0:
        raise ValueError(text)
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--framecheck", type=Path, required=True)
    parser.add_argument("--folder", type=Path, required=True, help="where programs are built, and failures kept")
    parser.add_argument("--target", nargs=2, action="append", required=True, metavar=("NAME", "COMPILER"))
    parser.add_argument("--source", choices=["generate", "csmith"], default="generate")
    parser.add_argument("--seed", type=positive, default=int(time.time()), help="the first (default: the time)")
    parser.add_argument("--count", type=positive, help="seeds to run; else as many as --seconds allows")
    parser.add_argument("--seconds", type=positive, default=60)
    parser.add_argument("--jobs", type=positive, default=len(os.sched_getaffinity(0)))
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    targets = find_targets(options)
    totals: dict[str, Counter[str]] = {target.name: Counter() for target in targets}
    examples: dict[tuple[str, str], Path] = {}
    print(f"soak: programs from {options.source}, starting at seed {options.seed}", file=sys.stderr)
    for trial in until_interrupted(run_all(plan(targets, options), options)):
        total = totals[trial.target.name]
        total.update(trial.evidence, programs=1, cut=trial.cut_short, failed=bool(trial.failure),
                     samples=trial.evidence.total())
        novel = [place for place in trial.bad_cfi if (trial.target.name, place) not in examples]
        examples.update({(trial.target.name, place): trial.folder for place in novel})
        if trial.failure:
            print(f"FAILED {trial.folder}: {trial.failure}", flush=True)
        elif not novel:
            shutil.rmtree(trial.folder)

    columns = ["programs", "cut", "samples", "complete", "no-cfi", "bad-cfi", "truth-lost", "failed"]
    print(f"| Target | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    for name, total in totals.items():
        print(f"| {name} | {' | '.join(f'{total[column]:,}' for column in columns)} |")
    for (name, place), folder in sorted(examples.items()):
        print(f"{name}: bad CFI in {place}, for example in {folder}")
    programs, failed = (sum(total[column] for total in totals.values()) for column in ("programs", "failed"))
    print(f"{programs - failed} passed, {failed} failed")
    return 1 if failed or not programs else 0


if __name__ == "__main__":
    sys.exit(main())
