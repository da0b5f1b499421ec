"""libdw's functions as syntax trees, read on demand. They are preprocessed first, since macros and headers hold much of its logic."""

import bisect
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sites import Kind, Span, cindex

FOLDERS = ["libdw", "libdwfl", "libdwfl_stacktrace", "libebl", "backends"]
BINARY = (Kind.BINARY_OPERATOR, Kind.COMPOUND_ASSIGNMENT_OPERATOR)


class Unit:
    """One source file, preprocessed."""

    def __init__(self, source: Path, flags: list[str], folder: Path):
        self.path = folder / f"{source.parent.name}-{source.stem}.i"
        lines: list[str] = []
        self.origins: list[tuple[Path, int]] = []
        self.starts = [0]
        file, number = source, 1
        for line in subprocess.run(["clang", "-E", "-w", *flags, source], check=True, stdout=subprocess.PIPE, encoding="latin-1").stdout.split("\n"):
            if marker := re.match(r'# (\d+) "(.*)"', line):
                file, number = Path(marker[2]), int(marker[1])
                continue
            if line and not line.startswith("#pragma GCC diagnostic"):
                lines.append(line)
                self.origins.append((file, number))
                self.starts.append(self.starts[-1] + len(line) + 1)
            number += 1
        self.text = "\n".join(lines) + "\n"
        self.path.write_text(self.text, "latin-1")
        self.parsed = cindex.Index.create().parse(str(self.path), ["-x", "c", "-undef", "-std=gnu11", "-w"])
        if errors := [str(each) for each in self.parsed.diagnostics if each.severity >= cindex.Diagnostic.Error]:
            raise SystemExit(f"mutants: clang cannot parse {errors[0]}")

    def origin(self, offset: int) -> tuple[Path, int]:
        return self.origins[bisect.bisect_right(self.starts, offset) - 1]

    def definition(self, name: str) -> Any:
        """A cursor, or None. Asking at each mention is much faster than going through every declaration."""
        for mention in re.finditer(rf"\b{name}\b", self.text):
            place = cindex.SourceLocation.from_offset(self.parsed, self.parsed.get_file(str(self.path)), mention.start())
            cursor = cindex.Cursor.from_location(self.parsed, place)
            if cursor.spelling == name and cursor.kind in (Kind.FUNCTION_DECL, Kind.VAR_DECL) and cursor.semantic_parent.kind == Kind.TRANSLATION_UNIT:
                return cursor.get_definition()
        return None


@dataclass(eq=False)
class Node:
    """What we need of a cursor, which is slow to ask."""
    kind: Any
    span: Span
    text: str
    children: list["Node"]
    name: str = ""  # an operator, a label, a variable, or RECORD.FIELD
    is_global: bool = False
    constant: int | None = None


def node_of(cursor: Any, text: str) -> Node:
    kind, extent = cursor.kind, cursor.extent
    start, end = extent.start.offset, extent.end.offset
    children = [] if kind == Kind.CXX_UNARY_EXPR else [node_of(child, text) for child in cursor.get_children() if child.kind != Kind.TYPE_REF]
    node = Node(kind, (start, end), text[start:end], children)
    if kind in BINARY:
        node.name = text[children[0].span[1]:children[1].span[0]].strip()
    elif kind == Kind.UNARY_OPERATOR:
        node.name = (text[start:children[0].span[0]] or text[children[0].span[1]:end]).strip()
    elif kind in (Kind.MEMBER_REF_EXPR, Kind.MEMBER_REF) and (member := cursor.referenced):
        is_array = member.type.get_canonical().kind == cindex.TypeKind.CONSTANTARRAY
        node.name = "" if is_array else f"{member.semantic_parent.spelling}.{member.spelling}"
    elif kind == Kind.DECL_REF_EXPR:
        target = cursor.referenced
        node.name, node.is_global = target.spelling, target.linkage != cindex.LinkageKind.NO_LINKAGE
        if target.kind == Kind.ENUM_CONSTANT_DECL:
            node.constant, node.is_global = target.enum_value, False
    elif kind == Kind.INTEGER_LITERAL:
        digits = node.text.rstrip("uUlL")
        node.constant = int(digits, 8 if re.fullmatch(r"0\d+", digits) else 0)
    elif kind in (Kind.VAR_DECL, Kind.PARM_DECL, Kind.LABEL_STMT, Kind.LABEL_REF):
        node.name = cursor.spelling
    return node


@dataclass(eq=False)
class Definition:
    """Of a function, or of a variable, whose initializer may name functions."""
    name: str
    unit: Unit
    cursor: Any
    node: Node
    path: Path

    @property
    def is_function(self) -> bool:
        return bool(self.node.kind == Kind.FUNCTION_DECL)


@dataclass
class Library:
    """WORK is where ci/elfutils.sh has built it. Nothing there is changed."""
    work: Path
    flags: list[str]
    scratch: Path
    exported: dict[str, Path] = field(default_factory=dict)
    units: dict[Path, Unit] = field(default_factory=dict)
    found: dict[tuple[Path | None, str], Definition | None] = field(default_factory=dict)
    by_text: dict[str, Definition] = field(default_factory=dict)  # a header's function is one, however many files have it

    def __post_init__(self) -> None:
        self.scratch.mkdir(parents=True, exist_ok=True)
        for folder in FOLDERS:
            objects = sorted((self.work / "obj" / folder).glob("*.o"))
            listing = subprocess.run(["nm", "-A", "--defined-only", "--extern-only", *objects], text=True, capture_output=True, check=True).stdout
            for member, name in re.findall(r"([^/]+)\.o:\w+ \w (\w+)", listing):
                self.exported[name] = self.work / "tree" / folder / f"{member}.c"

    def find(self, name: str, user: Unit | None = None) -> Definition | None:
        """None for what is outside FOLDERS."""
        key = (user.path if user else None, name)
        if key not in self.found:
            self.found[key] = (user and self.read(name, user)) or self.find_exported(re.sub(r"^__(\w+)_internal$", r"\1", name))
        return self.found[key]

    def find_exported(self, name: str) -> Definition | None:
        if not (source := self.exported.get(name)):
            return None
        if source not in self.units:
            self.units[source] = Unit(source, self.flags, self.scratch)
        return self.read(name, self.units[source])

    def read(self, name: str, unit: Unit) -> Definition | None:
        if not (cursor := unit.definition(name)):
            return None
        path, _ = unit.origin(cursor.location.offset)
        text = unit.text[cursor.extent.start.offset:cursor.extent.end.offset]
        if path.parent.name in FOLDERS and text not in self.by_text:
            self.by_text[text] = Definition(name, unit, cursor, node_of(cursor, unit.text), path)
        return self.by_text.get(text)
