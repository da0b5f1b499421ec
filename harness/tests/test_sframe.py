"""SFrame: the parser against objdump, `audit` on falsified and damaged tables, and adapters that declare it.

The fresh builds have the version that this system's assembler writes. The corpus has all three.
"""

import json
import os
import re
import struct

import pytest
from support import BUILD, CORPUS, TRIPLES, assert_one_line_error, check, compile_guest, fixture, framecheck, run, samples, wrong_adapter

ARCHES = os.environ["FC_SFRAME"].split()
COMMITTED = sorted(CORPUS.glob("*/*.sframe?.fcr"))
COLUMNS = {"x86_64": {"sp": 7, "fp": 6, "ra": 16}, "aarch64": {"sp": 31, "fp": 29, "ra": 30}, "s390x": {"sp": 15, "fp": 11, "ra": 14}}
PLT_USER = "#include <stdio.h>\n#include <stdlib.h>\nint main(int n, char **v) { puts(*v); return atoi(getenv(\"HOME\") ?: \"0\") + n - 1; }\n"


def our_rows(path):
    lines = run(BUILD / "tests/cfi_dump", path).stdout.partition("section .sframe\n")[2].splitlines()
    functions = {}
    for kind, *words in map(str.split, lines):
        if kind == "fde":
            rows = functions[int(words[1], 16), int(words[2], 16)] = {}
        else:
            rows[int(words[0], 16)] = {words[1], *words[2:]}
    return functions


def objdump_rule(text, columns):
    """In cfi_dump's notation. objdump puts what a flexible row reads in parentheses, but not what a plain one does."""
    text = re.sub(r"\b(sp|fp)\b", lambda name: f"r{columns[name[0]]}", text)
    return re.sub(r"^(r\d+)\+0$", r"\1", re.sub(r"^\((c.*)\)$", r"\1", text))


def objdump_row(cells, columns):
    if cells == ["RA", "undefined"]:
        return {f"{columns['sp']}+0"}
    cfa, fp, ra = cells
    row = {re.sub(r"^(\d+)$", r"\1+0", objdump_rule(cfa, columns).replace("r", "")), f"{columns['fp']}={'s' if fp == 'u' else objdump_rule(fp, columns)}"}
    if ra.endswith("[s]"):
        row.add("signed")
    ra = ra.removesuffix("[s]")
    if ra not in "ufU":
        row.add(f"{columns['ra']}={objdump_rule(ra, columns)}")
    elif columns["ra"] == 16:
        row.add("16=c-8")
    return row


def objdump_rows(arch, path):
    functions = {}
    for block in run(f"{TRIPLES[arch]}-objdump", "--sframe", path).stdout.split("func idx")[1:]:
        head, titles, *lines = block.strip().splitlines()
        start, size = (int(word, 0) for word in re.search(r"pc = (\w+), size = (\d+)", head).groups())
        # objdump does not print the period of a repeating FDE, which is the size of a PLT stub.
        bases = range(start, start + size, 32 if arch == "s390x" else 16) if "[m]" in titles else [0]
        rows = {base + int(line.split()[0], 16): objdump_row(line.split()[1:], COLUMNS[arch]) for base in bases for line in lines}
        functions[start, start + size] = {address: row for address, row in rows.items() if address < start + size}
    return functions


@pytest.mark.parametrize("arch", ARCHES)
def test_every_row_equals_objdumps(arch, tmp_path):
    programs = [*(BUILD / "fixtures" / arch).glob("*.sframe"), compile_guest(arch, PLT_USER, tmp_path, "-Wa,--gsframe")]
    assert len(programs) > 10
    for program in programs:
        theirs = objdump_rows(arch, program)
        assert theirs and our_rows(program) == theirs, program


class Table:
    """Finds the bytes of a program's SFrame section, to change them."""

    def __init__(self, arch, program):
        self.order, self.file = ">" if arch == "s390x" else "<", program.read_bytes()
        self.address, self.offset, self.size = (int(word, 16) for word in re.search(
            r"\.sframe +\w+ +(\w+) +(\w+) +(\w+)", run("readelf", "-SW", program).stdout).groups())
        _, self.version, self.flags, _, _, _, _, self.count, _, _, fdes, rows = self.read("HBBBbbBIIIII", 0)
        self.fdes, self.rows, self.fde_size = 28 + fdes, 28 + rows, {1: 17, 2: 20, 3: 16}[self.version]

    def read(self, form, at):
        return struct.unpack_from(self.order + form, self.file, self.offset + at)

    def words(self):
        """The code that each row covers, and the place and form of each of its offsets."""
        for fde in range(self.fdes, self.fdes + self.count * self.fde_size, self.fde_size):
            if self.version < 3:
                start, size, at, count, info = self.read("iIIIB", fde)
            else:
                start, size, at = self.read("qII", fde)
                count, info = self.read("HB", self.rows + at)
            start, at = start + self.address + (fde if self.flags & 4 else 0), self.rows + at + 5 * (self.version == 3)
            for left in reversed(range(count)):
                first, row = self.read("BHI"[info & 15] + "B", at)
                width, offsets = 1 << (row >> 5 & 3), at + (1 << (info & 15)) + 1
                at = offsets + width * (row >> 1 & 15)
                code = range(start + first, start + (self.read("BHI"[info & 15], at)[0] if left else size))
                yield from ((code, place, "bhi"[row >> 5 & 3]) for place in range(offsets, at, width))

    def save(self, path, *changes):
        file = bytearray(self.file)
        for at, form, *values in changes:
            struct.pack_into(self.order + form, file, self.offset + at, *values)
        path.write_bytes(file)
        path.chmod(0o755)
        return path


def audit(*arguments, status=None):
    return json.loads(framecheck("audit", "--format=json", *arguments, status=status).stdout)


def faults(report):
    """But for _start, which no assembler before 2.46 can mark as the outermost."""
    return {(finding["evidence"], finding["function"], finding["table"]) for finding in report["findings"] if finding["function"] != "_start"}


@pytest.mark.parametrize("arch", ARCHES)
def test_the_fixtures_rows_are_right(arch):
    recordings = sorted((BUILD / "recordings" / arch).glob("*.sframe.fcr"))
    assert len(recordings) > 10
    # The assembler of version 1 takes any register that the CFA is based on for sp.
    known = {("bad-cfi", "looped", "sframe")} if Table(arch, fixture(arch, "leaf-pie.sframe")).version == 1 else set()
    assert {fault for fault in faults(audit(*recordings)) if fault[0] != "no-cfi"} == known
    assert check("--unwinder=reference-sframe", *recordings)["findings"] == []


@pytest.mark.parametrize("arch", ARCHES)
def test_each_falsified_offset_names_its_function_and_its_table(arch, tmp_path):
    program = fixture(arch, "preserved-pie.sframe")
    table, caught, survivors = Table(arch, program), 0, []
    ran = [sample["frames"][0] for sample in samples(BUILD / "recordings" / arch / f"{program.name}.fcr")]
    bias = int(ran[0]["pc"], 16) - int(re.search(r"Entry point address: +(\w+)", run("readelf", "-h", program).stdout)[1], 16)
    for code, at, form in table.words():
        frames = [frame for frame in ran if int(frame["pc"], 16) - bias in code and frame["function"] != "_start"]
        if not frames:
            continue
        [value] = table.read(form, at)
        report = audit("--", table.save(tmp_path / "falsified", (at, form, value - 8 if value > 0 else value + 8 or -16)))
        if faults(report):
            assert faults(report) == {("bad-cfi", frames[0]["function"], "sframe")}
            caught += 1
        else:
            # The next slot holds the same value, as when both are 0. The report must say that it cannot tell.
            survivors.append(code)
            assert frames[0]["function"] in {doubt["function"] for doubt in report["unproven"]}
    print(f"{arch}: {caught} caught, {len(survivors)} unproven")
    assert caught >= 15


@pytest.fixture(name="table")
def some_table():
    return Table(ARCHES[-1], fixture(ARCHES[-1], "alloca-pie.sframe"))


def test_a_later_version_is_unreadable_in_every_report(table, tmp_path):
    program = table.save(tmp_path / "later", (2, "B", 4))
    report = audit("-o", tmp_path / "out.fcr", "--", program, status=1)
    assert {(evidence, name) for evidence, _, name in faults(report)} == {("unreadable", "sframe")}
    assert "version" in report["findings"][0]["hint"] and "version" in report["modules"][0]["unreadable"]
    [result] = check("--unwinder=reference-sframe", tmp_path / "out.fcr", status=1)["results"]
    assert result["evidence"] == {"unreadable": result["samples"]}
    report = check("--unwinder=reference", tmp_path / "out.fcr")
    assert {(gap["evidence"], gap["table"]) for gap in report["cfi_gaps"]} == {("unreadable", "sframe")}


@pytest.mark.parametrize("change", [(0, "H", 0), (2, "B", 0), (4, "B", 1), (8, "I", 1 << 31), (16, "I", 1 << 31), (24, "I", 1 << 31)])
def test_a_damaged_header_is_the_programs_fault(table, change, tmp_path):
    report = audit("--", table.save(tmp_path / "damaged", change), status=1)
    assert {(evidence, name) for evidence, _, name in faults(report)} == {("bad-cfi", "sframe")}


def test_fdes_that_are_not_sorted_as_the_header_says_are_damage(table, tmp_path):
    first, last = table.fdes, table.fdes + (table.count - 1) * table.fde_size
    form, shift = f"{'q' if table.version == 3 else 'i'}{table.fde_size - (8 if table.version == 3 else 4)}s", (last - first) * bool(table.flags & 4)
    (early, early_rest), (late, late_rest) = table.read(form, first), table.read(form, last)
    swap = [(first, form, late + shift, late_rest), (last, form, early - shift, early_rest)]
    assert any("sorted" in finding["hint"] for finding in audit("--", table.save(tmp_path / "said", *swap), status=1)["findings"])
    assert faults(audit("--", table.save(tmp_path / "unsaid", *swap, (3, "B", table.flags & ~1)))) == set()


def test_code_without_sframe_is_listed_once_any_module_has_some(table, tmp_path):
    program = table.save(tmp_path / "empty", (8, "I", 0))
    report = audit("--", program, status=0)
    assert {"fixture_main", "with_alloca"} <= {entry["function"] for entry in report["without_sframe"]}
    assert "without SFrame" in framecheck("audit", "--", program).stdout
    plain = CORPUS / "x86_64/leaf-static.fcr"
    assert audit(plain)["without_sframe"] == []
    assert ("no-sframe", "frameless", "sframe") in faults(audit("--require-sframe", plain, status=1))


def test_a_suppression_of_one_table_hides_nothing_in_another(tmp_path):
    recording, path = CORPUS / "x86_64/alloca-pie.sframe1.fcr", tmp_path / "known"
    for name, status in (".SFrame", 0), ("eh_frame", 1):
        path.write_text(f"[start]\nfunction = _start\ntable = {name}\nreason = traced\n")
        audit("--suppressions", path, recording, status=status)
    path.write_text("[start]\nfunction = _start\ntable = orc\nreason = traced\n")
    assert_one_line_error(framecheck("audit", "--suppressions", path, recording, status=2), "orc")


@pytest.mark.host
def test_the_corpus_has_each_version_and_the_library_meets_its_requirements():
    report = check("--unwinder=reference-sframe", "--unwinder=elfutils-callbacks", "--layout=all", *COMMITTED, status=None)
    outcomes = {(entry["name"], entry["unwinder"].partition("@")[0], entry["outcome"]) for entry in report["requirements"] if "sframe" in entry["name"]}
    names = {name for name, _, _ in outcomes}
    assert len(names) == 10 and not [finding for finding in report["findings"] if finding["unwinder"] == "reference-sframe"]
    assert {(name, "reference-sframe", "met") for name in names} <= outcomes
    assert {outcome for _, unwinder, outcome in outcomes if unwinder != "reference-sframe"} == {"not declared"}


@pytest.mark.host
def test_evidence_comes_from_the_declared_tables_in_any_order_of_unwinders():
    recording = CORPUS / "x86_64/alloca-pie.sframe3.fcr"
    alone = {name: check("--unwinder", name, recording)["results"][0]["register_evidence"] for name in ("reference", "reference-sframe")}
    assert "no-cfi" in alone["reference-sframe"] and "no-cfi" not in alone["reference"]
    for names in (alone, reversed(alone)):
        report = check(*(f"--unwinder={name}" for name in names), recording)
        assert {result["unwinder"]: result["register_evidence"] for result in report["results"]} == alone


@pytest.mark.host
@pytest.mark.parametrize("line", ["tables=sframe", "tables=debug_frame eh_frame exidx sframe", "stack-bytes=16", "medium=core"])
def test_declaring_a_way_out_of_the_evidence_fails_the_gate(line, tmp_path):
    recording = CORPUS / "x86_64/leaf-static.fcr"
    framecheck("expect", "--expect", tmp_path, "--unwinder", wrong_adapter("chatty"), recording)
    report = check("--expect", tmp_path, "--unwinder", wrong_adapter(f"declares $ as \n{line}"), recording, status=1)
    assert "undeclared" in {finding["verdict"] for finding in report["findings"]}
