"""bug_tables.py FOLDER: prints docs/bugs.md from the catalogues of known bugs in FOLDER, and from their pins."""

import configparser
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HEAD = """# Known bugs

`make bug-tables` writes this page from the catalogues in `corpus/expectations`. For an example of each, run
`framecheck check --expect corpus/expectations --layout all --unwinder NAME corpus`; one that names cases needs `--suite all`.

A *defect* is a wrong result on input that the subject means to handle. A *missing feature* is input that it does not handle at all.
A *recommendation* is framecheck's own advice, which no specification gives. The level is that of the bug's
[requirements](verdicts.md). *Seen in* is the newest release that showed the bug, and *fixed in* the first of those tested that is free of it.
`make confirm` runs the live programs, which are in `harness/confirm/programs`.
"""
KINDS = ["defect", "missing-feature", "recommendation"]
LEVELS = ["core", "full", "optional"]
LIMITS = {"unwinder": "{}", "host": "host {}", "arch": "{}", "module": "module {}", "function": "function {}", "frame": "frame {}",
          "signal": "{}", "crash-in": "in {}", "case": "cases {}"}
COLUMNS = ["Bug", "Kind", "Level", "Seen in", "Where", "Requirements", "Cause", "Confirmed"]


def requirement_levels() -> dict[str, str]:
    text = "".join(path.read_text() for path in (ROOT / "harness/checker").glob("*.def"))
    return {name: level.lower() for name, level in re.findall(r'^REQUIREMENT\(\w+, "([\w-]+)", (\w+),', text, re.M)}


def level_of(entry: configparser.SectionProxy, levels: dict[str, str]) -> str:
    """A step that needs several requirements is as rare as the rarest. Of several steps the most common counts."""
    steps = [max((levels.get(name, "core") for name in step.split("+")), key=LEVELS.index) for step in entry.get("requirement", "").split()]
    return min(steps, key=LEVELS.index, default="")


def bugs_of(catalogue: Path) -> list[configparser.SectionProxy]:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(re.sub(r"\\\n\s*", "", catalogue.read_text()))
    # An entry without a kind only excuses: a doubt, a library's bug, or a further effect of a listed one.
    return [parser[title] for title in parser.sections() if "kind" in parser[title]]


def numbers(release: str) -> list[int]:
    return [int(part) for part in release.split(".")]


def newest_sightings(catalogue: Path) -> dict[str, str]:
    """From each title to the newest release that shows it: in its pins, or where `confirmed` ends with `, in RELEASE`."""
    releases = defaultdict(list)
    for entry in bugs_of(catalogue):
        if match := re.search(r", in ([\d.]*\d)$", entry.get("confirmed", "")):
            releases[entry.name].append(match[1])
    for pins in catalogue.parent.glob("*.pins"):
        # The entry points of elfutils share its catalogue.
        if match := re.fullmatch(rf"{catalogue.stem}(?:-\w+)?@([\d.]*\d)(?:\.\w+)?", pins.stem):
            for title in re.findall(r"^# shows: (.*)", pins.read_text(), re.M):
                releases[title].append(match[1])
    return {title: max(seen, key=numbers) for title, seen in releases.items()}


def row(cells: list[str]) -> str:
    return "| " + " | ".join(re.sub(r"[|*<]", r"\\\g<0>", cell) for cell in cells) + " |"


def table(entries: list[configparser.SectionProxy], levels: dict[str, str], seen: dict[str, str]) -> list[str]:
    lines = ["", row(COLUMNS), "|---" * len(COLUMNS) + "|"]
    for entry in sorted(entries, key=lambda entry: (KINDS.index(entry["kind"]), LEVELS.index(level_of(entry, levels) or "core"))):
        releases = ([seen[entry.name]] if entry.name in seen else []) + ([f"fixed in {entry['fixed-in']}"] if "fixed-in" in entry else [])
        where = [form.format(entry[key].replace('"', "")) for key, form in LIMITS.items() if key in entry]
        lines.append(row([entry.name, entry["kind"].replace("-", " "), level_of(entry, levels), "; ".join(releases), "; ".join(where),
                          entry.get("requirement", ""), entry["reason"], entry.get("confirmed", "")]))
    return lines


def section(catalogue: Path, levels: dict[str, str]) -> str:
    entries = bugs_of(catalogue)
    fixed = [entry for entry in entries if "fixed-in" in entry]
    still_open = [entry for entry in entries if "fixed-in" not in entry]
    kinds = Counter(entry["kind"] for entry in still_open)
    counts = ", ".join(f"{kinds[kind]} {kind.replace('-', ' ')}{'s' * (kinds[kind] != 1)}" for kind in KINDS)
    seen = newest_sightings(catalogue)
    lines = [f"## {catalogue.stem}", "", " ".join(re.findall(r"^# (.*)", catalogue.read_text().split("\n[")[0], re.M)), "", f"Open: {counts}."]
    lines += table(still_open, levels, seen) if still_open else []
    lines += ["", f"Fixed in a later release: {len(fixed)}.", *table(fixed, levels, seen)] if fixed else []
    return "\n".join(lines)


if __name__ == "__main__":
    print(HEAD, "\n\n".join(section(path, requirement_levels()) for path in sorted(Path(sys.argv[1]).glob("*.expect"))), sep="\n")
