"""Reads lcov's counts for libdw's unwinder, and says what share of the reachable lines ran.

A line that did not run is left out only if a rule below matches its branch: the condition that
guards it, with the statements under that condition. Rules, unlike line numbers, outlast a release.
"""

import re
import sys
from collections import defaultdict
from itertools import groupby
from pathlib import Path

TARGET = 0.90
MISSED = "not reached"
STACK_TEST = r"! (push|pop) \([^|]*\)"
RULES = [
    ("allocation fails", r"E_NOMEM|! enough_registers"),
    ("the expression stack is empty or full", rf"^if \({STACK_TEST}( \|\| {STACK_TEST})*\) [{{r]"),
    ("the CFI is malformed", r"^(?!default)(?!if \(found|case).*E_INVALID_(DWARF|CFI)|cfi_assert \(false\)"),
    ("the caller gave no memory callback", r"^if \(process->callbacks->memory_read == NULL\)"),
]
BRANCH_START = re.compile(r"\s*(else )?if \(|\s*(else$|case |default:)")


def indent(line: str) -> int:
    text = line.expandtabs()
    return len(text) - len(text.lstrip())


def branch_around(source: list[str], index: int) -> str:
    """The innermost branch that holds line INDEX, on one line; empty if there is none."""
    depth = indent(source[index])
    for start in range(index - 1, -1, -1):
        line = source[start]
        if not line.strip() or line.startswith("#") or indent(line) >= depth:
            continue
        if BRANCH_START.match(line):
            end = start + 1
            while not source[end].strip() or source[end].startswith("#") or indent(source[end]) > indent(line):
                end += 1
            text = " ".join(" ".join(source[start:end]).split())
            # A branch with branches of its own does more than handle one error.
            return text if len(re.findall(r"\bif \(", text)) <= int("if (" in line) else ""
        depth = indent(line)
    return ""


def classify(source: list[str], number: int) -> str:
    branch = branch_around(source, number - 1)
    return next((reason for reason, pattern in RULES if re.search(pattern, branch)), MISSED)


def read_counts(info: Path) -> dict[Path, dict[int, int]]:
    counts: dict[Path, dict[int, int]] = defaultdict(lambda: defaultdict(int))
    for record in info.read_text().split("end_of_record"):
        for path in re.findall(r"^SF:(.*)", record, re.M):
            for number, count in re.findall(r"^DA:(\d+),(\d+)", record, re.M):
                counts[Path(path)][int(number)] += int(count)
    return counts


def ranges(numbers: list[int]) -> str:
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    return " ".join(str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)


def report(path: Path, counts: dict[int, int]) -> bool:
    source = path.read_text().split("\n")
    idle: dict[str, list[int]] = defaultdict(list)
    for number in sorted(counts):
        if not counts[number]:
            idle[classify(source, number)].append(number)
    reached = sum(count > 0 for count in counts.values())
    share = reached / max(1, reached + len(idle.get(MISSED, [])))
    print(f"{path.parent.name}/{path.name}: {reached} of {len(counts)} lines ran; {share:.1%} of those that well-formed input can reach")
    for reason, numbers in sorted(idle.items()):
        print(f"  {reason} ({len(numbers)}): {ranges(numbers)}")
    return share >= TARGET


def main() -> int:
    counts = read_counts(Path(sys.argv[1]))
    if len(counts) != 2:
        print(f"{sys.argv[1]} should hold frame_unwind.c and cfi.c; did an adapter run?", file=sys.stderr)
        return 2
    if all([report(path, lines) for path, lines in sorted(counts.items())]):
        return 0
    print(f"The target is {TARGET:.0%} of each file.")
    return 1


if __name__ == "__main__":
    sys.exit(main())
