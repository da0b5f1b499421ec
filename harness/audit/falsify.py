"""Falsifies each CFI directive of a program in turn, and checks that `audit` names its function.

usage: falsify.py FRAMECHECK FOLDER ARCH COMPILER [FLAG or OBJECT...]

Each directive is removed and, if it ends in a number, changed. readelf, not framecheck, says which
rules that alters. A change that audit lets pass needs a reason, or the run fails.
"""

import json
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "fixtures/audit"
NO_RULE = "u"

Row = dict[str, str]
Table = list[tuple[int, int, Row]]
Sample = dict[str, Any]


@dataclass
class Change:
    function: str
    line: int
    before: str
    after: str


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def changes(lines: list[str]) -> Iterator[Change]:
    function = ""
    for number, line in enumerate(lines):
        if named := re.match(r"\s*\.type\s+([\w.]+),\s*[@%]function", line):
            function = named[1]
        directive = line.strip()
        if not directive.startswith(".cfi_") or re.match(r"\.cfi_(startproc|endproc|sections)", directive):
            continue
        yield Change(function, number, directive, "")
        if parts := re.fullmatch(r"(\.cfi_(\w+).*?)(-?\d+)", directive):
            step = 8 if parts[2].endswith("offset") or parts[2] == "def_cfa" else -1
            yield Change(function, number, directive, f"{parts[1]}{abs(int(parts[3]) + step) if step < 0 else int(parts[3]) + step}")


def read_table(program: Path) -> Table:
    """Each row's first address, the end of its FDE, and its rules by readelf's names."""
    table: Table = []
    initial: dict[str, Row] = {}
    for entry in output_of("readelf", "--wide", "--debug-dump=frames-interp", program).split("\n\n"):
        head, *lines = entry.strip().splitlines() or [""]
        cells = [re.sub(r"r\d+ \((\w+)\)", r"\1", line).split() for line in lines]
        rows = [(int(row[0], 16), dict(zip(cells[0][1:], row[1:]))) for row in cells[1:]]
        if " CIE" in head:
            initial[head[:8]] = rows[0][1] if rows else {}
        elif fde := re.search(r"cie=(\w+) pc=(\w+)\.\.(\w+)", head):
            table += [(start, int(fde[3], 16), row) for start, row in rows or [(int(fde[2], 16), initial[fde[1]])]]
    return table


def row_at(table: Table, pc: int) -> Row:
    rows = [row for start, end, row in table if start <= pc < end]
    return {column: rule for column, rule in rows[-1].items() if rule != NO_RULE} if rows else {}


class Experiment:
    def __init__(self, framecheck: Path, folder: Path, arch: str, compiler: list[str]) -> None:
        self.framecheck, self.folder, self.program = framecheck, folder, folder / "program"
        self.compiler = [word for word in compiler if not word.endswith(".o")]
        self.objects = [word for word in compiler if word.endswith(".o")] + [str(folder / "main.o")]
        abi = (ROOT / "arch" / arch / "abi.c").read_text()
        abi += "".join((ROOT / header).read_text() for header in re.findall(r'#include "(.*/registers.h)"', abi))
        registers = re.findall(r'\{"(\w+)", (\w+), \w+, ROLE_(\w+)', abi)
        self.sp = next(name for name, _, role in registers if role == "SP")
        self.link_register = next((name for name, _, role in registers if role == "LINK"), "")
        # readelf calls a register rN where it knows no name, and aarch64's dN vN.
        self.names = {f"r{number}": name for name, number, _ in registers}
        self.names |= {f"v{name[1:]}": name for name, _, _ in registers if re.fullmatch(r"d\d+", name)}
        self.red_zone = sum(map(int, re.findall(r"\.red_zone = (\d+)", abi)))
        output_of(*self.compiler, "-DFRAME_POINTER", "-c", "-o", folder / "main.o", SOURCES / "frames_main.c")
        self.lines = output_of(*self.compiler, "-S", "-o", "-", SOURCES / "frames.c").splitlines()
        if not self.link(self.lines) or self.audit("--every", "all", "-o", folder / "true.fcr")["findings"]:
            sys.exit(f"{arch}: the unchanged program is not clean: {framecheck} audit -- {self.program}")
        self.table = read_table(self.program)
        self.samples = [json.loads(line) for line in output_of(framecheck, "show", "--json", folder / "true.fcr").splitlines()]

    def link(self, lines: list[str]) -> bool:
        (self.folder / "frames.s").write_text("\n".join(lines) + "\n")
        command = [*self.compiler, "-o", str(self.program), str(self.folder / "frames.s"), *self.objects]
        return subprocess.run(command, stderr=subprocess.DEVNULL, check=False).returncode == 0

    def audit(self, *options: str | Path) -> Any:
        done = subprocess.run([self.framecheck, "audit", "--format", "json", *options, "--", self.program],
                              capture_output=True, check=False)
        if done.returncode not in (0, 1):
            sys.exit(done.stderr.decode())
        return json.loads(done.stdout)

    def why_still_true(self, sample: Sample, column: str, before: Row, after: Row) -> str | None:
        """From the recorded registers alone, without framecheck's evaluation of any rule."""
        frame, caller = sample["frames"][:2]
        regs = {name: int(value, 16) for name, value in {**frame["regs"], self.sp: frame["sp"]}.items()}
        truth = {name: int(value, 16) for name, value in {**caller["regs"], "ra": caller["pc"], self.sp: caller["sp"]}.items()}

        def cfa(row: Row) -> int | None:
            parts = re.fullmatch(r"(\w+)([-+]\d+)", row["CFA"])
            return regs[parts[1]] + int(parts[2]) if parts and parts[1] in regs else None

        rule, name = after.get(column), self.names.get(column, column)
        if column == "CFA":
            return "another register gives the same CFA" if cfa(before) == cfa(after) is not None else None
        if name not in truth:
            return "the register is not preserved, so it has no true value"
        if rule is None:
            holds = name == self.sp or regs.get(self.link_register if name == "ra" else name) == truth[name]
            return "without a rule the register is its own, and it holds the true value" if holds else None
        if rule in regs:
            return "the register that it names holds the true value" if regs[rule] == truth[name] else None
        was_saved_there = any(row.get(column) == rule for _, _, row in self.table)
        is_live = rule[0] == "c" and (cfa(after) or 0) + int(rule[1:]) >= regs[self.sp] - self.red_zone
        return "the save slot is no longer needed, but still live" if column not in before and was_saved_there and is_live else None

    def outcome(self, change: Change) -> tuple[str, bool]:
        """What became of the change, and whether that is as it should be."""
        if not self.link([*self.lines[:change.line], change.after, *self.lines[change.line + 1:]]):
            return "the assembler rejects it", True
        report, table = self.audit(), read_table(self.program)
        named = {finding["function"] for finding in report["findings"]}
        reasons = set()
        for sample in self.samples:
            pc = int(sample["frames"][0]["pc"], 16)
            before, after = row_at(self.table, pc), row_at(table, pc)
            reasons |= {self.why_still_true(sample, column, before, after)
                        for column in {*before, *after} if before.get(column) != after.get(column)}
        if named:
            right = named == {change.function} and bool(reasons)
            return ("caught", True) if right else (f"audit wrongly names {', '.join(sorted(named))}", False)
        if not reasons:
            return "it alters no rule at an instruction that ran", True
        if None not in reasons:
            return "; ".join(sorted(filter(None, reasons))), True
        if any(doubt["function"] == change.function for doubt in report["unproven"]):
            return "reported as unproven", True
        return "missed", False


def main() -> int:
    framecheck, folder, arch, *compiler = sys.argv[1:]
    Path(folder).mkdir(parents=True, exist_ok=True)
    experiment = Experiment(Path(framecheck), Path(folder), arch, compiler)
    results = [(change, *experiment.outcome(change)) for change in changes(experiment.lines)]
    survivors = Path(folder) / "survivors.txt"
    survivors.write_text("".join(f"{change.function}, line {change.line + 1}: {change.before} -> {change.after or 'removed'}: {outcome}\n"
                                 for change, outcome, _ in results if outcome != "caught"))
    counts = Counter(outcome for _, outcome, _ in results)
    print(f"{arch}: {len(results)} changes; the survivors are in {survivors}",
          *(f"{count:6} {outcome}" for outcome, count in counts.most_common()), sep="\n")
    return 0 if counts["caught"] and all(right for _, _, right in results) else 1


if __name__ == "__main__":
    sys.exit(main())
