"""Finds the places where a C file can be changed mechanically, and writes it with each change behind a switch."""

import bisect
import importlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

cindex: Any = importlib.import_module("clang.cindex")
Kind, Type = cindex.CursorKind, cindex.TypeKind
Node = Any
Span = tuple[int, int]

NO_MATCH = "mutants: none matches '{}'; give FOLDER/FILE:PATTERN, as the report describes them"
SWAPS = {"<": ("<=", ">="), "<=": ("<", ">"), ">": (">=", "<="), ">=": (">", "<"), "==": ("!=",), "!=": ("==",),
         "&&": ("||",), "||": ("&&",), "+": ("-",), "-": ("+",), "+=": ("-=",), "-=": ("+=",)}
INTEGERS = {Type.UCHAR, Type.USHORT, Type.UINT, Type.ULONG, Type.ULONGLONG, Type.SCHAR, Type.SHORT, Type.INT, Type.LONG, Type.LONGLONG}
SCALARS = INTEGERS | {Type.BOOL, Type.ENUM, Type.POINTER}


def short_name(path: Path) -> str:
    return f"{path.parent.name}/{path.name}"


@dataclass(frozen=True)
class Site:
    path: Path
    line: int
    function: str
    change: str  # for people
    span: Span
    before: str  # with @ for the switch
    after: str

    def __str__(self) -> str:
        return f"{short_name(self.path)}:{self.line} {self.function}: {self.change}"


def type_of(node: Node) -> Any:
    return node.type.get_canonical().kind


def plain(text: str) -> str:
    """On one line, and with the commonest macro put back."""
    return " ".join(text.split()).replace("((void*)0)", "NULL")


def brief(text: str) -> str:
    words = plain(text)
    return f"`{words}`" if len(words) <= 60 else f"`{words[:57]}...`"


@dataclass
class Finder:
    """Finds the sites of one function."""
    function: Node
    text: str  # of its file, with one character for each byte, since clang counts bytes
    macros: list[Span]
    origin: Callable[[int], tuple[Path, int]]  # the file and line of an offset

    def sites(self) -> list[Site]:
        """Outer sites come before those inside them."""
        *_, body = self.function.get_children()
        return list(dict.fromkeys(self.sites_below(body)))

    def macro_at(self, offset: int) -> Span | None:
        index = bisect.bisect_right(self.macros, (offset, len(self.text))) - 1
        return self.macros[index] if index >= 0 and offset < self.macros[index][1] else None

    def span(self, node: Node) -> Span:
        """A node that ends in a macro's argument is said to end where the macro begins."""
        start, end = node.extent.start.offset, node.extent.end.offset
        macro = self.macro_at(end)
        return start, macro[1] if macro else end

    def site(self, span: Span, change: str, before: str, after: str) -> Iterator[Site]:
        if "#" not in self.text[slice(*span)]:
            yield Site(*self.origin(span[0]), self.function.spelling, change, span, before, after)

    def operator_sites(self, node: Node, left: Node, right: Node) -> Iterator[Site]:
        first, second = self.span(left), self.span(right)
        # Anything else between the operands means that a macro holds the operator.
        operator, whole = self.text[first[1]:second[0]].strip(), (first[0], second[1])
        if operator in ("+", "-") and type_of(right) not in INTEGERS:
            return
        for other in SWAPS.get(operator, ()):
            changed = f"({self.text[slice(*first)]}) {other} ({self.text[slice(*second)]})"
            yield from self.site(whole, f"{other} for {operator} in {brief(self.text[slice(*whole)])}", f"(@ ? ({changed}) : (", "))")
        if operator == "=" and type_of(node) in INTEGERS:
            yield from self.site(second, f"one more in {brief(self.text[slice(*whole)])}", "((", ") + @)")

    def statement_sites(self, node: Node, parent: Node) -> Iterator[Site]:
        start, end = span = self.span(node)
        macro = self.macro_at(start)
        # A macro that holds more than this statement.
        if macro and [self.macro_at(each.extent.start.offset) for each in (parent, *parent.get_children())].count(macro) > 1:
            return
        is_plain = node.kind.is_expression() and self.text[end:end + 1] == ";"
        # The last statement of ({ ... }) gives its value.
        if is_plain and not self.text[end + 1:end + 80].replace(" ", "").startswith("})"):
            yield from self.site(span, f"drop {brief(self.text[start:end])}", "(@ ? (void)0 : (void)(", "))")
        result = self.function.result_type.get_canonical().kind
        if parent.kind == Kind.COMPOUND_STMT and (result in SCALARS or result == Type.VOID) and (
                is_plain or node.kind in (Kind.IF_STMT, Kind.FOR_STMT, Kind.WHILE_STMT, Kind.SWITCH_STMT)):
            yield from self.site((start, start), f"return before {brief(self.text[start:end].splitlines()[0])}",
                                 "if (@) return; " if result == Type.VOID else "if (@) return 0; ", "")

    def sites_below(self, node: Node) -> Iterator[Site]:
        children = list(node.get_children())
        written = not self.macro_at(node.extent.start.offset)
        # What must stay a constant is left alone: labels, array sizes, designators, static data and null pointers.
        if node.kind == Kind.CASE_STMT or (node.kind == Kind.UNEXPOSED_EXPR and len(children) > 1):
            children = children[-1:]
        elif node.kind == Kind.CALL_EXPR and node.spelling in ("__builtin_expect", "__assert_fail"):
            children = children[1:2]
        elif node.kind == Kind.VAR_DECL:
            is_static = node.storage_class == cindex.StorageClass.STATIC
            children = [] if is_static else [child for child in children[-1:] if self.text[:child.extent.start.offset].rstrip().endswith("=")]
        elif node.kind.is_declaration() or node.kind == Kind.CXX_UNARY_EXPR or (
                type_of(node) == Type.POINTER and [child.kind for child in children] == [Kind.INTEGER_LITERAL]):
            return
        elif node.kind in (Kind.BINARY_OPERATOR, Kind.COMPOUND_ASSIGNMENT_OPERATOR):
            yield from self.operator_sites(node, *children)
        elif node.kind == Kind.INTEGER_LITERAL and written:
            span = self.span(node)
            yield from self.site(span, f"one more than the {self.text[slice(*span)]} at column {node.location.column}", "(", " + @)")
        elif node.kind == Kind.IF_STMT and written:
            span = self.span(children[0])
            yield from self.site(span, f"negate {brief(self.text[slice(*span)])}", "(@ ^ !!(", "))")
        statements = {Kind.COMPOUND_STMT: children, Kind.IF_STMT: children[1:]}.get(
            node.kind, children[-1:] if node.kind in (Kind.CASE_STMT, Kind.DEFAULT_STMT, Kind.FOR_STMT, Kind.WHILE_STMT) else [])
        for child in children:
            if not child.extent.start.file or child.extent.start.file.name != self.function.location.file.name:
                continue
            if child in statements:
                yield from self.statement_sites(child, node)
            yield from self.sites_below(child)


def find_sites(path: Path, flags: list[str]) -> list[Site]:
    text = path.read_text("latin-1")
    unit = cindex.Index.create().parse(str(path), [*flags, "-w"], options=cindex.TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD)
    if errors := [str(each) for each in unit.diagnostics if each.severity >= cindex.Diagnostic.Error]:
        raise SystemExit(f"mutants: clang cannot parse {errors[0]}; leave that file out")
    own = [node for node in unit.cursor.get_children() if node.kind in (Kind.MACRO_INSTANTIATION, Kind.FUNCTION_DECL)
           and node.location.file and node.location.file.name == str(path)]
    macros: list[Span] = []
    for start, end in sorted((node.extent.start.offset, node.extent.end.offset) for node in own if node.kind == Kind.MACRO_INSTANTIATION):
        if not macros or start >= macros[-1][1]:
            macros.append((start, end))
    return [site for node in own if node.kind == Kind.FUNCTION_DECL and node.is_definition()
            for site in Finder(node, text, macros, lambda offset: (path, text.count("\n", 0, offset) + 1)).sites()]


def inserted(text: str, numbered: dict[int, Site], base: int = 0) -> str:
    """TEXT, which starts at offset BASE of its file, with the sites behind their switches."""
    insertions = []
    for number, site in numbered.items():
        start, end = site.span
        insertions.append((start - base, 1, start != end, -end, number, site.before.replace("@", f"MUTANT({number})", 1)))
        insertions.append((end - base, 0, False, -start, -number, site.after.replace("@", f"MUTANT({number})")))
    pieces, done = [], 0
    for offset, *_, addition in sorted(insertions):
        pieces += [text[done:offset], addition]
        done = offset
    return "".join(pieces) + text[done:]
