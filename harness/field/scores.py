"""Prints the tables of `make field-scores` from its results. It fails if the reference does, or on what no catalogue explains."""

import argparse
import json
import platform
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable

Json = dict[str, Any]
MOST_UNEXPLAINED = 0.01
LEAST_SHOWN = 0.001  # the share of stacks that a bug must cost to be listed


@dataclass(frozen=True)
class Subject:
    whole: Json  # with all of the stack
    cut: Json  # with perf's 8 KiB

    @property
    def name(self) -> str:
        return str(self.whole["unwinders"][0]["name"]).replace("-callbacks", "").replace("@", " ")

    @property
    def targets(self) -> set[str]:
        return {cell["arch"] for cell in self.whole["results"] if judged(cell)}

    def core(self) -> str:
        """A requirement counts as met only if it is met on every target that was asked."""
        rows = [row for row in self.whole["requirements"] if row["probed"] and row["level"] == "core" and row["outcome"] in ("met", "failed", "blocked")]
        asked = {row["name"] for row in rows}
        return f"{len(asked - {row['name'] for row in rows if row['outcome'] != 'met'})} of {len(asked)}"

    def frame_time(self) -> str:
        """Other targets' libraries run under QEMU, so only the host's are timed."""
        times = [cell["nanoseconds"] / cell["timed_frames"] for cell in self.whole["results"] if cell["arch"] == platform.machine() and cell.get("timed_frames")]
        return f"{float(f'{times[0] / 1000:.2g}'):,g} µs" if times else "not timed"

    def unexplained(self) -> float:
        bugs = self.whole["bugs"]
        return float(sum(bug["faults"] for bug in bugs if not bug["requirements"] and not bug["known"]) / max(sum(bug["faults"] for bug in bugs), 1))


def judged(cell: Json) -> int:
    return int(cell["samples"] - cell["verdicts"].get("not-run", 0))


def leave_out_unfair(subject: Subject, reference: Subject) -> None:
    """Drops the targets on which its adapter cannot be given what most samples need, such as the keys of signed addresses."""
    owed = {cell["arch"]: cell["evidence"].get("complete", 0) for cell in reference.whole["results"]}
    fair = {cell["arch"] for cell in subject.whole["results"] if 2 * cell["evidence"].get("complete", 0) >= owed[cell["arch"]]}
    for report in subject.whole, subject.cut:
        report["results"] = [cell for cell in report["results"] if cell["arch"] in fair]


def asked(report: Json) -> int:
    """The samples with a truth, on the targets that it declares. One that it was spared after crashes counts against it."""
    return sum(cell["samples"] - cell["evidence"].get("switching", 0) - cell["evidence"].get("truth-lost", 0) for cell in report["results"] if judged(cell))


def share(part: float, whole: float) -> str:
    return f"{100 * part / whole:.1f}%"


def stacks(report: Json) -> str:
    return share(sum(cell["whole_stacks"] for cell in report["results"]), asked(report))


def table(head: str, rows: Iterable[Iterable[object]]) -> str:
    columns = head.split("|")
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [columns, ["---"] * len(columns), *rows]) + "\n"


def summary(subjects: list[Subject]) -> str:
    return table("Unwinder|Targets|Core requirements met|Real stacks right|Time for a frame",
                 ([s.name, len(s.targets), s.core(), stacks(s.whole), s.frame_time()] for s in subjects))


def costs(subject: Subject) -> list[list[str]]:
    bugs = [bug for bug in subject.whole["bugs"] if bug["stacks_lost"] >= LEAST_SHOWN * asked(subject.whole)]
    return [[subject.name, bug["title"] + " (not traced)" * (not bug["known"]), share(bug["stacks_lost"], asked(subject.whole))]
            for bug in sorted(bugs, key=lambda bug: -int(bug["stacks_lost"]))]


def details(subjects: list[Subject], folder: Path) -> str:
    def obstacles(report: Json) -> list[str]:
        return [share(sum(cell["evidence"].get(kind, 0) for cell in report["results"]), asked(report)) for kind in ("no-cfi", "bad-cfi", "outside-sample")]

    reference = subjects[0]
    origins = ", ".join(f"{path.read_text().strip()} on {path.parent.name}" for path in sorted(folder.glob("*/suite")) if path.parent.name in reference.targets)
    return "\n".join([
        f"The programs are those of Debian {origins}.\n",
        table("Unwinder|Right, with all of the stack|With 8 KiB|Faults unexplained",
              ([s.name, stacks(s.whole), stacks(s.cut), share(s.unexplained(), 1)] for s in subjects)),
        f"No unwinder is owed these stacks, of {asked(reference.whole):,}:\n",
        table("Given|CFI is missing|CFI is wrong|A value lies outside", [["all of the stack", *obstacles(reference.whole)], ["8 KiB", *obstacles(reference.cut)]]),
        "The bugs that cost a thousandth of the stacks or more:\n",
        table("Unwinder|Bug|Stacks lost", (row for subject in subjects for row in costs(subject)))])


def frequencies(reference: Json) -> str:
    steps: dict[str, int] = {}
    for row in reference["requirements"]:
        steps[row["name"]] = steps.get(row["name"], 0) + row["steps"]
    lines = (f'FREQUENCY("{name}", {round(1000 * count / asked(reference)) or 1})\n' for name, count in sorted(steps.items()) if count)
    return "/* Written by `make field-docs`: the steps that need each requirement, in a thousand samples of real programs. */\n" + "".join(lines)


def replace_tables(page: Path, text: str) -> None:
    before, start, rest = page.read_text().partition("<!-- make field-docs -->\n")
    _, end, after = rest.partition("<!-- end -->")
    if not end:
        sys.exit(f"field: {page} has no place for the tables")
    page.write_text(before + start + text + end + after)


def complaints(subjects: list[Subject]) -> Iterable[str]:
    for report in subjects[0].whole, subjects[0].cut:
        yield from (f"{subjects[0].name} is wrong: {bug['command']}" for bug in report["bugs"] if bug["faults"])
    for subject in subjects[1:]:
        if subject.unexplained() >= MOST_UNEXPLAINED:
            yield f"{share(subject.unexplained(), 1)} of the faults of {subject.name} are unexplained"
        yield from (f"no catalogue has this bug of {subject.name}: {bug['title']}: {bug['command']}" for bug in subject.whole["bugs"] if bug["faults"] and bug["fails"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", type=Path, metavar="SOURCE", help="put the tables and the frequencies into this source tree")
    parser.add_argument("folder", type=Path)
    parser.add_argument("unwinders", nargs="+", help="the reference first")
    options = parser.parse_args()
    subjects = [Subject(*(json.loads((options.folder / window / f"{name}.json").read_text()) for window in ("whole", "cut"))) for name in options.unwinders]
    for subject in subjects[1:]:
        leave_out_unfair(subject, subjects[0])
    print(summary(subjects), details(subjects, options.folder), sep="\n")
    if options.write:
        replace_tables(options.write / "README.md", summary(subjects))
        replace_tables(options.write / "docs/scores.md", details(subjects, options.folder))
        (options.write / "harness/results/frequencies.def").write_text(frequencies(subjects[0].whole))
    problems = list(complaints(subjects))
    print(*(f"field: {problem}" for problem in problems), sep="\n", file=sys.stderr)
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
