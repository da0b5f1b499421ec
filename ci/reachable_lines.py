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
    ("an assertion says that it cannot happen", r"assert ?\(false\); /\* Should not"),
    ("the expression stack is empty or full", rf"^if \({STACK_TEST}( \|\| {STACK_TEST})*\) [{{r]"),
    ("the CFI is malformed", r"^(?!default)(?!if \(found|case).*E_INVALID_(DWARF|CFI)|cfi_assert \(false\)"),
    ("the caller gave no memory callback", r"^if \(process->callbacks->memory_read == NULL\)"),
]
# Each of these must meet the target; a folder does so as a whole. The sample code of libebl and the
# backends is only reported, because how much of it can run depends on the host's <asm/perf_regs.h>.
GATED = ["libdwfl/frame_unwind.c", "libdw/cfi.c", "libdwfl_stacktrace/"]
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


def label(path: Path) -> str:
    return f"{path.parent.name}/{path.name}"


def read_calls(info: Path) -> dict[str, int]:
    """The calls of each public function of libdwfl_stacktrace."""
    calls: dict[str, int] = defaultdict(int)
    for record in info.read_text().split("end_of_record"):
        if re.search(r"^SF:.*/libdwfl_stacktrace/", record, re.M):
            for count, name in re.findall(r"^FNDA:(\d+),(dwflst_\w+)", record, re.M):
                calls[name] += int(count)
    return calls


def report(path: Path, counts: dict[int, int]) -> tuple[int, int]:
    """Prints one file, and returns the lines that ran and those that could have."""
    source = path.read_text().split("\n")
    idle: dict[str, list[int]] = defaultdict(list)
    for number in sorted(counts):
        if not counts[number]:
            idle[classify(source, number)].append(number)
    reached = sum(count > 0 for count in counts.values())
    reachable = reached + len(idle.get(MISSED, []))
    share = reached / max(1, reachable)
    print(f"{label(path)}: {reached} of {len(counts)} lines ran; {share:.1%} of those that well-formed input can reach")
    for reason, numbers in sorted(idle.items()):
        print(f"  {reason} ({len(numbers)}): {ranges(numbers)}")
    return reached, reachable


def main() -> int:
    info = Path(sys.argv[1])
    totals = {label(path): report(path, lines) for path, lines in sorted(read_counts(info).items())}
    calls = read_calls(info)
    met = all(calls.values())
    print()
    for gated in GATED:
        parts = [total for name, total in totals.items() if name.startswith(gated)]
        if not parts:
            print(f"{info} holds nothing of {gated}; did an adapter run?", file=sys.stderr)
            return 2
        reached, reachable = sum(part[0] for part in parts), sum(part[1] for part in parts)
        print(f"{gated}: {reached} of {reachable} reachable lines, {reached / reachable:.1%}")
        met &= reached >= TARGET * reachable
    idle = sorted(name for name, count in calls.items() if not count)
    print(f"{len(calls) - len(idle)} of {len(calls)} dwflst_ functions were called", *idle, sep="\n  not ")
    if not met:
        print(f"The target is {TARGET:.0%} of each, and every function.")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
