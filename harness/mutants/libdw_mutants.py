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
HANG_SECONDS = 2
# Options that narrow the gate, the cheapest first. Most mutants that a glimpse of it runs fail there, so they meet that alone.
GLIMPSE = "--suite=replay --no-probes --layout=full --layout=perf --limit=100"
EVERYWHERE = ["--case=form-* --no-probes", "--suite=probes"]
# To find one mutant of a group takes many runs, so the first target has its slow suites in slices too.
SLICES = [f"{' '.join(f'--case={case}' for case in cases.split())} --no-probes" for cases in (
    "error-* *-cycle damaged-cfi file-* arch-* scratch-*", "perf-* no-* regs-* mapping-* *-numbers", "leak-less-input leak-corruption",
    "leak-forms", "leak-damaged-cfi", "tracker-e* tracker-f* tracker-o* tracker-r* tracker-s*", "stream-*",
    "stack-* wild-*", "tracker-c* tracker-m* tracker-t*", "leak-whole", "scale-first-sample", "scale-functions", "scale-modules", "scale-frames")]
# With the probes, these are the whole gate.
REST = ["--suite=malformed --suite=tracker", "--suite=replay"]
CAUGHT, FRESH = "caught by the gate", "caught by a fresh recording"
HARMLESS = "runs, passes the gate, and worsens no answer"
IDLE, WORSE = "survived: the gate never runs it", "survived: it worsens an answer, and passes the gate"


class Part(NamedTuple):
    narrowing: str
    target: str

    def __str__(self) -> str:
        return f"{self.narrowing} --target={self.target}"


class Failure(NamedTuple):
    bug: str
    faults: int


class Hunt:
    """Runs the gate part by part, with those mutants that no earlier part caught."""

    def __init__(self, options: argparse.Namespace, words: Words, count: int):
        self.options, self.words, self.left = options, words, list(range(count))
        self.caught: dict[int, str] = {}
        self.ran: set[int] = set()
        self.apart: list[dict[int, int]] = []  # for each group that failed though its parts did not, the part of each member
        self.slow: set[int] = set()  # each would hold up a group
        self.gave_up = False  # in the latest run
        self.usual_hits: dict[int, int] = {}  # in the part at hand, without mutants
        self.hits_then: dict[int, int] = {}  # when we last gave up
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
                    self.hits_then = self.hits_then if self.gave_up else self.words.hits()
                    self.gave_up, timeout = True, 0.1
                    self.words.switch_on([])

    def gate(self, part: Part, numbers: list[int], *more: str) -> subprocess.CompletedProcess[str]:
        options = self.options
        return self.run([str(options.build / "framecheck"), "gate", f"--libdw={options.work}", f"--expect={options.expect}", "--format=json",
                         f"--timeout={HANG_SECONDS}", "-j1", *str(part).split(), *["--quick"] * options.quick, *more], numbers)

    def hangs(self, part: Part, numbers: list[int]) -> bool:
        """Asked without probes, where one that hung before we gave up is made up for by its alternatives."""
        done = self.gate(part._replace(narrowing=part.narrowing.replace("=probes", "=replay")), numbers, "--no-probes")
        return done.returncode == 1 and any(finding["verdict"] == "hang" for finding in json.loads(done.stdout)["findings"])

    def failures(self, part: Part, numbers: list[int]) -> dict[Failure, str | None]:
        """Each with the command that explains it."""
        done = self.gate(part, numbers)
        was_slow = self.gave_up
        if was_slow and len(numbers) == 1:
            self.slow.update(numbers)
        if part.narrowing in SLICES and "nothing was judged" in done.stderr:
            return {}
        if done.returncode not in (0, 1) and not numbers:
            raise SystemExit(done.stderr)
        bugs = json.loads(done.stdout)["bugs"] if done.returncode == 1 else []
        found = {Failure(bug["title"], bug["faults"]): bug["command"] for bug in bugs if bug["fails"]}
        if was_slow and not found and (len(numbers) > 1 or self.hangs(part, numbers)):
            return {Failure("it hangs", 0): None}
        return found or ({Failure(f"exit status {done.returncode}", 0): None} if done.returncode else {})

    def new_failures(self, part: Part, numbers: list[int]) -> dict[Failure, str | None]:
        return {failure: command for failure, command in self.failures(part, numbers).items() if failure not in self.unmutated[part]}

    def suspects(self, command: list[str], numbers: list[int], usual: str) -> list[int]:
        """Those that change what an `explain` command prints, which is much cheaper to ask than the gate."""
        if self.run(command, numbers).stdout == usual:
            return []
        half = len(numbers) // 2
        return self.suspects(command, numbers[:half], usual) + self.suspects(command, numbers[half:], usual) if half else numbers

    def settle(self, part: Part, numbers: list[int]) -> bool:
        """Whether they fail together. Only a mutant that fails the gate alone is caught."""
        if not numbers or not (found := self.new_failures(part, numbers)):
            return False
        if len(numbers) == 1:
            self.caught[numbers[0]] = f"{next(iter(found)).bug} ({part})"
            self.left.remove(numbers[0])
            return True
        was_slow, hits, suspects = self.gave_up, self.hits_then, list[int]()
        for command in [shlex.split(command) for command in found.values() if command][:3]:
            if self.run(command, []).stdout == (usual := self.run(command, []).stdout):
                suspects += self.suspects(command, [number for number in numbers if number not in suspects], usual)
        if was_slow and not suspects:  # one that hangs is most likely inside its own loop
            suspects = [max(numbers, key=lambda number: hits.get(number, 0) / self.usual_hits[number])]
        failed = [self.settle(part, [number]) for number in suspects]
        rest = [number for number in numbers if number not in suspects]
        half = 0 if any(failed) else len(rest) // 2
        if not any([*failed, self.settle(part, rest[:half]), self.settle(part, rest[half:])]):
            self.apart.append({number: side for side, group in enumerate([rest[:half], rest[half:], *zip(suspects)]) for number in group})
        return True

    def groups(self, numbers: list[int], size: int) -> list[list[int]]:
        groups: list[list[int]] = []
        for number in numbers:
            sides = [side for side in self.apart if number in side]
            group = next((group for group in groups if len(group) < size and not self.slow & {number, *group}
                          and all(side.get(other, side[number]) == side[number] for side in sides for other in group)), None)
            if group is None:
                groups.append([number])
            else:
                group.append(number)
        return groups

    def carry_out(self) -> None:
        targets = self.options.target or sorted((path.parent.name for path in ROOT.glob("arch/*/arch.mk")), reverse=True)
        stages = (([GLIMPSE], targets[:1]), (EVERYWHERE, targets), (SLICES, targets[:1]), (REST, targets))
        for part in [Part(narrowing, target) for narrowings, some in stages for narrowing in narrowings for target in some]:
            # Only an unmutated run says what the gate runs: one mutant can lead into another's code.
            began = time.monotonic()
            self.unmutated[part] = self.failures(part, [])
            self.patience = 3 * (time.monotonic() - began) + 1.5 * HANG_SECONDS
            self.usual_hits = self.words.hits()
            self.ran.update(self.usual_hits)
            waiting = [number for number in self.left if number in self.usual_hits]
            for group in self.groups(waiting, 1 if part.narrowing == GLIMPSE else self.options.group):
                self.settle(part, group)
            print(f"{len(self.left)} are not caught after {part}", file=sys.stderr, flush=True)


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
    hunt.words.env["FRAMECHECK_HOME"] = str(options.build)  # the grader does not lie beside the adapters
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
    if failing := [str(part) for part, failures in hunt.unmutated.items() if failures]:
        print(f"mutants: the unmutated libdw fails the gate ({', '.join(failing)}); run 'make expectations'", file=sys.stderr)
    return met and not failing
