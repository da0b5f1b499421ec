"""Draws mutants from all that a walk can reach in libdw, whether or not it runs, and puts them to `framecheck gate`."""

import argparse
import collections
import fnmatch
import json
import random
import shlex
import subprocess
import sys
import time
from typing import NamedTuple

import libdw
from reach import Reach
from sites import NO_MATCH, Finder, Site, short_name
from study import Bench, Mutant, Study
from subjects import ROOT
from syntax import Definition
from words import Words

MOST_SURVIVING = 3 / 300
HANG_SECONDS = 5
# The cheapest first. The tracker suite alone would judge nothing on a target that the sample entry points lack.
SUITES = ["probes", "malformed,tracker", "replay"]
CAUGHT, FRESH = "caught by the gate", "caught by a fresh recording"
HARMLESS = "runs, passes the gate, and worsens no answer"
IDLE, WORSE = "survived: the gate never runs it", "survived: it worsens an answer, and passes the gate"


class Part(NamedTuple):
    suite: str
    target: str


class Failure(NamedTuple):
    bug: str
    faults: int


class Hunt:
    """Runs the gate part by part, with those mutants that no earlier part caught."""

    def __init__(self, options: argparse.Namespace, words: Words, count: int):
        self.options, self.words, self.left = options, words, list(range(count))
        self.caught: dict[int, str] = {}
        self.ran: set[int] = set()
        self.gave_up = False  # in the latest run
        self.patience = 0.0  # seconds, for a mutated run of the part at hand
        self.unmutated: dict[Part, dict[Failure, str | None]] = {}

    def run(self, command: list[str], numbers: list[int]) -> subprocess.CompletedProcess[str]:
        self.words.switch_on(numbers)
        self.gave_up = False
        with subprocess.Popen(command, env=self.words.env, text=True, errors="replace", stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            timeout = self.patience if numbers else None
            while True:
                try:
                    output = process.communicate(timeout=timeout)
                    return subprocess.CompletedProcess(command, process.returncode, *output)
                except subprocess.TimeoutExpired:
                    # One that hangs would do so in every sample, so the command finishes without it. As it counts, it may write its switch back.
                    self.gave_up, timeout = True, 0.1
                    self.words.switch_on([])

    def gate(self, part: Part, numbers: list[int], *more: str) -> subprocess.CompletedProcess[str]:
        options = self.options
        return self.run([str(options.build / "framecheck"), "gate", f"--libdw={options.work}", f"--expect={options.expect}", "--format=json",
                         f"--timeout={HANG_SECONDS}", *(f"--suite={suite}" for suite in part.suite.split(",")), f"--target={part.target}",
                         *["--quick"] * options.quick, *more], numbers)

    def hangs(self, part: Part, numbers: list[int]) -> bool:
        """Asked without probes, where one that hung before we gave up is made up for by its alternatives."""
        done = self.gate(part._replace(suite=part.suite.replace("probes", "replay")), numbers, "--no-probes")
        return done.returncode == 1 and any(finding["verdict"] == "hang" for finding in json.loads(done.stdout)["findings"])

    def failures(self, part: Part, numbers: list[int]) -> dict[Failure, str | None]:
        """Each with the command that explains it."""
        done = self.gate(part, numbers)
        if self.gave_up and (len(numbers) > 1 or self.hangs(part, numbers)):
            return {Failure("it hangs", 0): None}
        if done.returncode not in (0, 1) and not numbers:
            raise SystemExit(done.stderr)
        bugs = json.loads(done.stdout)["bugs"] if done.returncode == 1 else []
        found = {Failure(bug["title"], bug["faults"]): bug["command"] for bug in bugs if bug["fails"]}
        return found or ({Failure(f"exit status {done.returncode}", 0): None} if done.returncode else {})

    def new_failures(self, part: Part, numbers: list[int]) -> dict[Failure, str | None]:
        return {failure: command for failure, command in self.failures(part, numbers).items() if failure not in self.unmutated[part]}

    def suspects(self, command: list[str], numbers: list[int], usual: str) -> list[int]:
        """Those that change what an `explain` command prints, which is much cheaper to ask than the gate."""
        if self.run(command, numbers).stdout == usual:
            return []
        half = len(numbers) // 2
        return self.suspects(command, numbers[:half], usual) + self.suspects(command, numbers[half:], usual) if half else numbers

    def settle(self, part: Part, numbers: list[int]) -> None:
        """Only a mutant that fails the gate alone is caught."""
        if not numbers or not (found := self.new_failures(part, numbers)):
            return
        if len(numbers) == 1:
            self.caught[numbers[0]] = f"{next(iter(found)).bug} ({part.suite}, {part.target})"
            self.left.remove(numbers[0])
            return
        suspects: list[int] = []
        for command in [shlex.split(command) for command in found.values() if command][:3]:
            if self.run(command, []).stdout == (usual := self.run(command, []).stdout):
                suspects += self.suspects(command, [number for number in numbers if number not in suspects], usual)
        groups = [[number] for number in suspects] or [numbers[:len(numbers) // 2]]
        for group in [*groups, [number for number in numbers if not any(number in group for group in groups)]]:
            self.settle(part, group)

    def carry_out(self) -> None:
        targets = self.options.target or sorted((path.parent.name for path in ROOT.glob("arch/*/arch.mk")), reverse=True)
        for index, part in enumerate(Part(suite, target) for suite in SUITES for target in targets):
            # Only an unmutated run says what the gate runs: one mutant can lead into another's code.
            began = time.monotonic()
            self.unmutated[part] = self.failures(part, [])
            self.patience = 3 * (time.monotonic() - began) + 1.5 * HANG_SECONDS
            hits = self.words.hits()
            self.ran.update(hits)
            waiting = [number for number in self.left if number in hits]
            # Most of those that the first part runs fail at once, so they meet it alone.
            size = self.options.group if index else 1
            for start in range(0, len(waiting), size):
                self.settle(part, waiting[start:start + size])
            print(f"{len(self.left)} are not caught after {part.suite} on {part.target}", file=sys.stderr, flush=True)


def reachable_sites(reach: Reach, only: str) -> tuple[list[tuple[Definition, Site]], collections.Counter[str]]:
    """And how many others there are in those functions, by the rule that leaves them out."""
    sites, left_out = [], collections.Counter[str]()
    for function, findings in reach.functions.items():
        if not fnmatch.fnmatchcase(short_name(function.path), only.partition(":")[0]):
            continue
        for site in Finder(function.cursor, function.unit.text, [], function.unit.origin).sites():
            if not fnmatch.fnmatchcase(str(site), only):
                continue
            if reason := next((reason for (start, end), reason in findings.barred if start <= site.span[0] < end and site.span[1] <= end), None):
                left_out[reason] += 1
            else:
                sites.append((function, site))
    return sites, left_out


def report(options: argparse.Namespace, rows: list[dict[str, str | None]], possible: int, left_out: collections.Counter[str]) -> bool:
    counts = collections.Counter(row["outcome"] for row in rows)
    print(f"elfutils: {possible} possible mutants in code that valid input can reach; {len(rows)} drawn")
    for outcome in (CAUGHT, FRESH, HARMLESS, WORSE, IDLE):
        print(f"  {counts[outcome]:4} {outcome}")
    print("Not drawn from, since there:", *(f"{count:4} {reason}" for reason, count in left_out.most_common()), sep="\n  ")
    for outcome in (FRESH, WORSE, IDLE):
        if counts[outcome]:
            print(f"\n{outcome}", *(f"{row['mutant']} {row['worse'] or ''}".strip() for row in rows if row["outcome"] == outcome), sep="\n  ")
    (options.work / "mutants.json").write_text(json.dumps(rows, indent=1))
    survivors, allowed = counts[WORSE] + counts[IDLE], int(MOST_SURVIVING * len(rows))
    print(f"\n{survivors} of {len(rows)} survived; at most {allowed} may. {options.work / 'mutants.json'} has every outcome.", flush=True)
    return survivors <= allowed


def mutate_libdw(options: argparse.Namespace) -> bool:
    reach = Reach(libdw.open_library(options.elfutils.resolve(), options.work))
    sites, left_out = reachable_sites(reach, options.only)
    if not sites:
        raise SystemExit(NO_MATCH.format(options.only))
    drawn = [sites[index] for index in sorted(random.Random(options.seed).sample(range(len(sites)), min(options.count, len(sites))))]
    libdw.build(reach.library, drawn, options.work)
    hunt = Hunt(options, Words(options.work, len(drawn)), len(drawn))
    hunt.carry_out()
    passed = {number: Mutant(drawn[number][1]) for number in hunt.left if number in hunt.ran}
    if passed:
        bench = Bench(options, [f"elfutils{entry}@{options.work}" for entry in ("", "-callbacks", "-perf")], hunt.words)
        Study(bench, passed, bench.hits_by_run()).carry_out()

    def outcome(number: int) -> str:
        if not (mutant := passed.get(number)):
            return CAUGHT if number in hunt.caught else IDLE
        return FRESH if mutant.caught_by and not mutant.caught_by.committed else WORSE if mutant.worse else HARMLESS

    met = report(options, [{"mutant": str(site), "outcome": outcome(number), "bug": hunt.caught.get(number),
                            "worse": passed[number].worse if number in passed else None} for number, (_, site) in enumerate(drawn)], len(sites), left_out)
    if failing := [f"{part.suite} on {part.target}" for part, failures in hunt.unmutated.items() if failures]:
        print(f"mutants: the unmutated libdw fails the gate ({', '.join(failing)}); run 'make expectations'", file=sys.stderr)
    return met and not failing
