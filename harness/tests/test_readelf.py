"""The CFI parser, which the checker and the reference share, against binutils.

One difference is allowed: a column that readelf leaves empty may have a rule that the ABI implies.
Those are sparc's window, cr3 and cr4 on big-endian ppc, and arm's d8-d15.
"""

import re

import pytest
from support import ARCHES, BUILD, TRIPLES, fixture, run


def add_row(rows, address, end, row):
    if rows and rows[-1][0] == address:
        rows.pop()
    if address < end and (not rows or rows[-1][1] != row):
        rows.append((address, row))


def our_fdes(path):
    names, implied, fdes = {}, set(), {}
    for kind, *words in map(str.split, run(BUILD / "tests/cfi_dump", path).stdout.splitlines()):
        if kind == "name":
            names[words[0]] = int(words[1])
        elif kind == "implied":
            implied.add(words[0])
        elif kind == "section":
            section = words[0]
        elif kind == "fde":
            offset, start, end = (int(word, 16) for word in words)
            rows = fdes[section, offset, start, end] = []
        else:
            add_row(rows, int(words[0], 16), end, (words[1], set(words[2:])))
    return names, implied, fdes


def column(name, names):
    """readelf calls aarch64's d8 v8, and a register that it has no name for by its number."""
    for candidate in (name, "d" + name[1:] if name[0] == "v" else name):
        if candidate in names:
            return names[candidate]
    return int(name[1:])


def parse_row(line, columns, names):
    address, cfa, *rules = re.sub(r" \(\w+\)", "", line).split()
    if cfa != "exp":
        name, offset = re.fullmatch(r"(\w+)([+-]\d+)", cfa).groups()
        cfa = f"{column(name, names)}{offset}"
    return int(address, 16), (cfa, {f"{c}={rule}" for c, rule in zip(columns, rules, strict=True) if rule != "u"})


def readelf_fdes(path, names):
    fdes, cies = {}, {}
    listing = run("readelf", "-W", "--debug-dump=no-follow-links,frames-interp", path).stdout
    for paragraph in listing.split("\n\n"):
        head, *table = paragraph.strip().splitlines() or [""]
        if found := re.match(r"Contents of the (\S+) section", head):
            section = found[1]
        elif found := re.match(r"(\w+) .* CIE .* ra=(\d+)", head):
            cies[section, int(found[1], 16)] = (int(found[2]), table)
        elif found := re.match(r"(\w+) .* FDE cie=(\w+) pc=(\w+)\.\.(\w+)", head):
            offset, cie, start, end = (int(word, 16) for word in found.groups())
            return_column, initial = cies[section, cie]
            header, *lines = table or initial
            columns = [return_column if name == "ra" else column(name, names) for name in header.split()[2:]]
            rows = fdes[section, offset, start, end] = []
            for line in lines:
                address, row = parse_row(line, columns, names)
                add_row(rows, address if table else start, end, row)
    return fdes


def row_at(rows, address):
    return [row for start, row in rows if start <= address][-1]


def same_rows(ours, theirs, implied):
    if ours == theirs or not implied:
        return ours == theirs
    pairs = [(row_at(ours, address), row_at(theirs, address)) for address, _ in ours + theirs]
    return all(a[0] == b[0] and a[1] >= b[1] and all(rule.split("=")[0] in implied for rule in a[1] - b[1]) for a, b in pairs)


def assert_same_as_readelf(path, at_least):
    names, implied, ours = our_fdes(path)
    theirs = readelf_fdes(path, names)
    assert ours.keys() == theirs.keys() and len(ours) >= at_least
    assert [(key, ours[key], theirs[key]) for key in ours if not same_rows(ours[key], theirs[key], implied)][:1] == []


# arm's libc has only .ARM.exidx, and two targets have no libc.
@pytest.mark.parametrize("arch", [arch for arch in ARCHES if arch not in ("arm", "riscv32", "loongarch64")])
def test_every_fde_of_libc(arch):
    assert_same_as_readelf(run(f"{TRIPLES[arch]}-gcc", "-print-file-name=libc.so.6").stdout.strip(), at_least=500)


@pytest.mark.parametrize("arch", ARCHES)
def test_debug_frame(arch):
    assert_same_as_readelf(fixture(arch, "preserved-debug"), at_least=5)
