"""Grades the answers of mutants against the truth, and sees whether the gate fails on a recording where one got worse."""

import argparse
import collections
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sites import Site
from words import Words

# Most mutants fail on the first few recordings that reach them, so they meet those alone.
FIRST_TRIES = 6
# One that worsens answers and has passed the gate this often is given up on. That can only add survivors.
MOST_GATES = 8


class Run(NamedTuple):
    unwinder: str
    recording: Path
    committed: bool


@dataclass
class Mutant:
    site: Site
    worse: str | None = None  # how, with what evidence, and where
    worse_in_corpus: bool = False
    caught_by: Run | None = None
    changes: bool = False  # some answer, so it cannot run in a group
    gates: collections.Counter[bool] = field(default_factory=collections.Counter)  # passed, by Run.committed
    done: set[Run] = field(default_factory=set)

    def wants(self, run: Run) -> bool:
        return not self.caught_by and run not in self.done and self.gates[run.committed] < MOST_GATES

    def outcome(self) -> str:
        if self.caught_by:
            return "caught by the corpus" if self.caught_by.committed else "caught by a fresh recording"
        return "survived" if self.worse else "worsens no answer"


class Bench:
    """The mutated unwinder in its home."""

    def __init__(self, options: argparse.Namespace, unwinders: list[str], words: Words):
        self.options, self.unwinders, self.home, self.words, self.env = options, unwinders, options.work, words, words.env
        self.grade_files: dict[Run, Path] = {}
        self.passes_unmutated: set[Run] = set()
        self.grader = subprocess.Popen([options.build / "mutants/grade", *unwinders], env=self.env, text=True,
                                       stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def hits_by_run(self) -> dict[Run, dict[int, int]]:
        """Grades the unmutated unwinder, which must come first."""
        reach = {}
        for committed, recordings in ((True, self.options.committed), (False, self.options.fresh)):
            for run in (Run(unwinder, recording, committed) for recording in recordings for unwinder in self.unwinders
                        if "sframe" not in unwinder or "sframe" in recording.name):
                self.grade(run, [])
                reach[run] = self.words.hits()
        return reach

    def grade(self, run: Run, numbers: list[int]) -> str:
        """The first call for a run, which must have no mutants, sets what the later ones are compared with."""
        assert self.grader.stdin and self.grader.stdout
        self.words.switch_on(numbers)
        grades = self.grade_files.setdefault(run, self.home / f"{len(self.grade_files)}.grades")
        layout = "all" if run.committed or "-perf" in run.unwinder else self.options.fresh_layout
        print(run.unwinder, layout, run.recording, grades, sep="\t", file=self.grader.stdin, flush=True)
        return self.grader.stdout.readline().strip() or sys.exit(2)

    def gate(self, run: Run, numbers: list[int]) -> subprocess.CompletedProcess[str]:
        self.words.switch_on(numbers)
        return subprocess.run([self.options.build / "framecheck", "check", "--expect", self.options.expect, "--layout=all", "-j1", "--timeout=3",
                               "--unwinder", run.unwinder, run.recording], env=self.env, text=True, errors="replace", capture_output=True)

    def gate_catches(self, run: Run, number: int) -> bool:
        if run not in self.passes_unmutated and (done := self.gate(run, [])).returncode:
            raise SystemExit(f"{done.stdout}{done.stderr}mutants: the unmutated {run.unwinder} fails on {run.recording}; run 'make expectations'")
        self.passes_unmutated.add(run)
        return self.gate(run, [number]).returncode != 0


class Study:
    def __init__(self, bench: Bench, mutants: dict[int, Mutant], reach: dict[Run, dict[int, int]]):
        self.bench, self.mutants, self.reach = bench, mutants, reach

    def try_alone(self, run: Run, number: int) -> None:
        mutant = self.mutants[number]
        result, _, how = self.bench.grade(run, [number]).partition(" ")
        mutant.done.add(run)
        mutant.changes |= result != "same"
        if result != "worse":
            return
        kind, evidence, layout, sample = how.split()
        if not mutant.worse or (evidence == "complete" and "evidence complete" not in mutant.worse):
            mutant.worse = f"{kind}, evidence {evidence}: --unwinder {run.unwinder} --layout {layout} --sample {sample} {run.recording}"
        mutant.worse_in_corpus |= run.committed
        if self.bench.gate_catches(run, number):
            mutant.caught_by = run
        else:
            mutant.gates[run.committed] += 1

    def try_together(self, run: Run, numbers: list[int]) -> None:
        """Those that have changed nothing so far share one pass. If that changes an answer, halves are tried."""
        if len(numbers) <= 1:
            for number in numbers:
                self.try_alone(run, number)
            return
        if self.bench.grade(run, numbers) == "same":
            # One can hide another by leading round it, which shows as a place that is run much less.
            hits = self.bench.words.hits()
            hidden = [number for number in numbers if 2 * hits.get(number, 0) < self.reach[run][number]]
            if len(hidden) < len(numbers):
                return self.try_together(run, hidden)
        self.try_together(run, numbers[:len(numbers) // 2])
        self.try_together(run, numbers[len(numbers) // 2:])

    def first_tries(self, number: int) -> list[Run]:
        """The small recordings that run its place most often, of as many targets and entry points as there are."""
        runs = [run for run, hits in self.reach.items() if run.committed and number in hits]
        runs.sort(key=lambda run: -self.reach[run][number] / sum(self.reach[run].values()))
        return list({(run.unwinder, run.recording.parent): run for run in reversed(runs)}.values())[:FIRST_TRIES]

    def carry_out(self) -> None:
        for number, mutant in self.mutants.items():
            for run in self.first_tries(number):
                if mutant.wants(run):
                    self.try_alone(run, number)
        for index, (run, hits) in enumerate(self.reach.items()):
            waiting = [number for number, mutant in self.mutants.items() if number in hits and mutant.wants(run)]
            if index % 100 == 0:
                left = sum(not mutant.caught_by for mutant in self.mutants.values())
                print(f"{left} are not caught after {index} of {len(self.reach)} runs", file=sys.stderr, flush=True)
            quiet = [number for number in waiting if not self.mutants[number].changes]
            for number in sorted(set(waiting) - set(quiet)):
                self.try_alone(run, number)
            for start in range(0, len(quiet), self.bench.options.group):
                self.try_together(run, quiet[start:start + self.bench.options.group])
