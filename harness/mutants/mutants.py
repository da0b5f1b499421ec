"""Measures the suite: changes an unwinder in one small way at a time, and sees whether the gate fails when an answer gets worse."""

import argparse
import collections
import fnmatch
import json
import mmap
import os
import random
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import subjects
from sites import Site, find_sites, short_name

SWITCH = 1 << 63
# Most mutants fail on the first few recordings that reach them, so they meet those alone.
FIRST_TRIES = 6
# One that worsens answers and has passed the gate this often is given up on. That can only add survivors.
MOST_GATES = 8
# The share that the corpus must catch alone, since outsiders check nothing else.
CORPUS_SHARE = 0.95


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
    """The mutated unwinder in its home, with the switches."""

    def __init__(self, options: argparse.Namespace, subject: subjects.Subject, site_count: int):
        self.options, self.subject, self.home = options, subject, options.work
        (self.home / "words").write_bytes(bytes(8 * site_count))
        with open(self.home / "words", "r+b") as file:
            self.memory = mmap.mmap(file.fileno(), 0)
        self.words = memoryview(self.memory).cast("Q")
        self.env = {**os.environ, "FRAMECHECK_HOME": str(self.home), "MALLOC_PERTURB_": "165", "MUTANT_WORDS": str(self.home / "words")}
        self.grade_files: dict[Run, Path] = {}
        self.passes_unmutated: set[Run] = set()
        self.grader = subprocess.Popen([options.build / "mutants/grade", *subject.unwinders], env=self.env, text=True,
                                       stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def switch_on(self, numbers: list[int]) -> None:
        self.memory[:] = bytes(len(self.memory))
        for number in numbers:
            self.words[number] = SWITCH

    def hits(self, number: int) -> int:
        return int(self.words[number]) % SWITCH

    def grade(self, run: Run, numbers: list[int]) -> str:
        """The first call for a run, which must have no mutants, sets what the later ones are compared with."""
        assert self.grader.stdin and self.grader.stdout
        self.switch_on(numbers)
        grades = self.grade_files.setdefault(run, self.home / f"{len(self.grade_files)}.grades")
        layout = "all" if run.committed or "-perf" in run.unwinder else self.options.fresh_layout
        print(run.unwinder, layout, run.recording, grades, sep="\t", file=self.grader.stdin, flush=True)
        return self.grader.stdout.readline().strip() or sys.exit(2)

    def gate(self, run: Run, numbers: list[int]) -> subprocess.CompletedProcess[str]:
        self.switch_on(numbers)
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
            hidden = [number for number in numbers if 2 * self.bench.hits(number) < self.reach[run][number]]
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


def report(options: argparse.Namespace, mutants: list[Mutant], site_count: int, reached_count: int) -> bool:
    counts = collections.Counter(mutant.outcome() for mutant in mutants)
    worse = len(mutants) - counts["worsens no answer"]
    print(f"{options.subject}: {site_count} possible mutants, {site_count - reached_count} of them in code that no recording runs; {len(mutants)} tried")
    for outcome in ("worsens no answer", "caught by the corpus", "caught by a fresh recording", "survived"):
        share = f" ({counts[outcome] / worse:.1%} of those that worsen one)" if worse and outcome != "worsens no answer" else ""
        print(f"  {counts[outcome]:4} {outcome}{share}")
    missed = collections.defaultdict(list)
    for mutant in mutants:
        if mutant.worse and not (mutant.caught_by and mutant.caught_by.committed):
            missed[f"{mutant.outcome()}: {mutant.worse.partition(':')[0]}" + ("" if mutant.worse_in_corpus else "; worse in no committed recording")].append(mutant)
    for reason, group in sorted(missed.items()):
        print(f"\n{reason}")
        for mutant in group:
            print(f"  {mutant.site}\n      {str(mutant.worse).partition(': ')[2]}")
    (options.work / "mutants.json").write_text(json.dumps([{"mutant": str(each.site), "outcome": each.outcome(), "worse": each.worse} for each in mutants], indent=1))
    return worse > 0 and not counts["survived"] and counts["caught by the corpus"] >= CORPUS_SHARE * worse


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subject", choices=["libframecheck", "elfutils"])
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True, help="a folder, which is emptied first")
    parser.add_argument("--elfutils", type=Path, help="a folder that ci/elfutils.sh has built in")
    parser.add_argument("--expect", type=Path, required=True)
    parser.add_argument("--committed", type=Path, nargs="+", required=True, help="the recordings of the corpus")
    parser.add_argument("--fresh", type=Path, nargs="*", default=[])
    parser.add_argument("--fresh-layout", default="full", help="grade fresh recordings in this layout, or in all")
    parser.add_argument("--only", default="*", help="only the mutants whose description matches this pattern, as 'libdw/cfi.c:*'")
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--group", type=int, default=64, help="how many that have changed nothing may share a pass; 1 is exact")
    options = parser.parse_args()
    if options.count < 1 or options.group < 1:
        parser.error("--count and --group must be at least 1")
    options.build, options.work = options.build.resolve(), options.work.resolve()
    return options


def main() -> int:
    options = parse_options()
    subject = subjects.elfutils(options.build, options.elfutils.resolve()) if options.subject == "elfutils" else subjects.libframecheck(options.build)
    sources = [source for source in subject.sources if fnmatch.fnmatchcase(short_name(source), options.only.partition(":")[0])]
    sites = dict(enumerate(site for source in sources for site in find_sites(source, subject.flags) if fnmatch.fnmatchcase(str(site), options.only)))
    if not sites:
        raise SystemExit(f"mutants: none matches '{options.only}'; give FOLDER/FILE:PATTERN, as the report describes them")
    shutil.rmtree(options.work, ignore_errors=True)
    subjects.build_home(subject, sites, options.work)
    bench = Bench(options, subject, len(sites))
    reach = {}
    for committed, recordings in ((True, options.committed), (False, options.fresh)):
        for run in (Run(unwinder, recording, committed) for recording in recordings for unwinder in subject.unwinders
                    if "sframe" not in unwinder or "sframe" in recording.name):
            bench.grade(run, [])
            reach[run] = {number: hits for number in sites if (hits := bench.hits(number))}
    reached = sorted(set().union(*reach.values()))
    chosen = sorted(random.Random(options.seed).sample(reached, min(options.count, len(reached))))
    # Counting costs time, so the others are left out again.
    subjects.build_home(subject, {number: sites[number] for number in chosen}, options.work)
    study = Study(bench, {number: Mutant(sites[number]) for number in chosen}, reach)
    study.carry_out()
    return 0 if report(options, list(study.mutants.values()), len(sites), len(reached)) else 1


if __name__ == "__main__":
    sys.exit(main())
