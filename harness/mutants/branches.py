"""Measures the branches of libdw that the gate takes, of those that a walk with valid input can reach."""

import argparse
import collections
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import libdw
from libdw_mutants import reachable_sites
from reach import Branch, Reach
from sites import Site, brief, short_name
from syntax import FOLDERS, Definition
from words import Words

TARGET = 0.90
# What goes before and after a branch's span, to count it. A case is not counted when control falls into it.
COUNTERS = {"true": ("((", ") && (@, 1))"), "false": ("((", ") || (@, 0))"), "case": ("if (0) { ", "@; } "),
            "no case": ("if (0) { default: @; break; } ", ""), "call": ("@; ", "")}
# The gate's parts, and whether their input is valid.
PARTS = {("--suite=probes", "--suite=replay", "--suite=tracker"): True, ("--case=form-*", "--case=stream-*"): True, ("--suite=malformed",): False}


class Counted(NamedTuple):
    function: Definition
    branch: Branch
    site: Site


def counted(function: Definition, branch: Branch) -> Counted:
    path, line = function.unit.origin(branch.span[0])
    text = function.unit.text[slice(*branch.span)]
    change = f"{branch.outcome} {brief(text)}" if text else branch.outcome
    return Counted(function, branch, Site(path, line, function.name, change, branch.span, *COUNTERS[branch.outcome]))


def counters(reach: Reach) -> list[Counted]:
    """A call counts as a branch, so that a function without any is not overlooked."""
    found = []
    for function, findings in reach.functions.items():
        start = function.node.children[-1].span[0] + 1
        found += [counted(function, branch) for branch in (Branch("call", (start, start), None), *findings.branches)]
    return found


def share(name: str, numbers: list[int], taken: set[int]) -> str:
    count = len(taken.intersection(numbers))
    return f"{name}: {count} of {len(numbers)}, {count / max(1, len(numbers)):.1%}"


def report(reach: Reach, every: list[Counted], taken: set[int], taken_validly: set[int], listing: Path) -> bool:
    # A rule is wrong about a branch that valid input took.
    reachable = [number for number, each in enumerate(every) if not each.branch.barred or number in taken_validly]
    left_out = sorted(set(range(len(every))) - set(reachable))
    print(f"{len(reach.functions)} functions can be reached from {len(reach.entry_points)} entry points. Their reachable branches that the gate takes:")
    for folder in FOLDERS:
        print(" ", share(folder, [number for number in reachable if every[number].function.path.parent.name == folder], taken))
    print(" ", share("all", reachable, taken))
    missed = [every[number] for number in reachable if number not in taken]
    print("\nMost are missed in:")
    for (path, name), count in collections.Counter((each.function.path, each.function.name) for each in missed).most_common(15):
        print(f"  {count:4} {short_name(path)} {name}")
    print(f"\n{len(left_out)} more branches of those functions count as unreachable, since there:")
    for reason, count in collections.Counter(every[number].branch.barred for number in left_out).most_common():
        print(f"  {count:4} {reason}")
    print(f"Valid input took {sum(bool(every[number].branch.barred) for number in reachable)} that a rule had left out; they count as reachable.")
    lines = [f"missed: {each.site}" for each in missed] + [f"unreachable, {every[number].branch.barred}: {every[number].site}" for number in left_out]
    lines += [f"taken against the rule that {every[number].branch.barred}: {every[number].site}" for number in reachable if every[number].branch.barred]
    listing.write_text("\n".join([*lines, *(f"not called, {reason}: {name}" for name, reason in sorted(reach.not_called.items())), ""]))
    print(f"{listing} lists each, with the missed ones and the functions that only they call.")
    idle = [each.function.name for each in missed if each.branch.outcome == "call" and each.function.name.startswith("dwflst_")]
    met = len(reachable) - len(missed) >= TARGET * len(reachable) and not idle
    if not met:
        print(f"\nThe target is {TARGET:.0%}, and a call of every dwflst_ function.", *idle, sep="\n  not called: ")
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True, help="a folder, which is emptied first")
    parser.add_argument("--elfutils", type=Path, required=True, help="a folder that ci/elfutils.sh has built in")
    parser.add_argument("gate_options", nargs="*", help="for 'framecheck gate', after --")
    options = parser.parse_args()
    home = options.work.resolve()
    shutil.rmtree(home, ignore_errors=True)
    reach = Reach(libdw.open_library(options.elfutils.resolve(), home))
    every = counters(reach)
    mutants, _ = reachable_sites(reach, "*")
    libdw.build(reach.library, [(each.function, each.site) for each in every] + mutants, home)
    words, taken = Words(home, len(every) + len(mutants)), {True: set[int](), False: set[int]()}
    for part, is_valid in PARTS.items():
        words.switch_on([])
        done = subprocess.run([options.build / "framecheck", "gate", "--libdw", home, *options.gate_options, *part],
                              env=words.env, stdout=subprocess.DEVNULL)
        # libdw's own faults are not the subject here, so the gate may fail.
        if done.returncode not in (0, 1):
            return 2
        taken[is_valid].update(words.hits())
    ran = taken[False] | taken[True]
    met = report(reach, every, ran, taken[True], options.work / "branches.txt")
    idle = [f"{site}\n" for number, (_, site) in enumerate(mutants, len(every)) if number not in ran]
    (options.work / "idle-mutants.txt").write_text("".join(idle))
    print(f"\nThe gate never runs {len(idle)} of the {len(mutants)} places that 'make mutants' draws from; {options.work / 'idle-mutants.txt'} lists them.")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
