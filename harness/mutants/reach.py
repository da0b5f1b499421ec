"""Follows control from libdw's entry points, to find the functions, statements and branches that valid input can reach.

It assumes at first that no field is set and no label is jumped to, and repeats until it learns nothing new.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import unreachable as rules
from sites import Kind, Span, plain
from syntax import BINARY, Definition, Library, Node

# Why control cannot be here, or None if it can.
Barred = str | None
JUMPED = "no path leads here"
LOOPS = (Kind.FOR_STMT, Kind.WHILE_STMT, Kind.DO_STMT)
JUMPS = (Kind.GOTO_STMT, Kind.RETURN_STMT, Kind.BREAK_STMT, Kind.CONTINUE_STMT)
LABELS = (Kind.CASE_STMT, Kind.DEFAULT_STMT)


class Known(NamedTuple):
    value: int | None  # None is any but zero
    reason: str = rules.CONSTANT


class Branch(NamedTuple):
    outcome: str  # true, false, case, or no case
    span: Span  # the condition; the labels; or the place for a default
    barred: Barred


@dataclass
class Findings:
    """In one function."""
    branches: list[Branch] = field(default_factory=list)
    barred: list[tuple[Span, str]] = field(default_factory=list)
    results: list[Known | None] = field(default_factory=list)
    excuse: Barred = None  # for a way out that is barred

    def result(self) -> Known | None:
        common = merge(*self.results) if self.results else None
        return common and Known(common.value, self.excuse or common.reason)


def merge(first: Known | None, *others: Known | None) -> Known | None:
    for other in others:
        if not first or not other or (first.value == 0) != (other.value == 0):
            return None
        first = first if first.value == other.value else Known(None, first.reason)
    return first


def bare(node: Node) -> Node:
    """Without parentheses, casts and hints."""
    while True:
        if node.kind == Kind.CALL_EXPR and node.children[0].text == "__builtin_expect":
            node = node.children[1]
        elif node.kind in (Kind.PAREN_EXPR, Kind.UNEXPOSED_EXPR, Kind.CSTYLE_CAST_EXPR) and len(node.children) == 1:
            node = node.children[0]
        else:
            return node


def below(node: Node) -> Iterator[Node]:
    yield node
    for child in node.children:
        yield from below(child)


def changes(node: Node) -> bool:
    """Whether it may change its first operand."""
    return node.kind == Kind.COMPOUND_ASSIGNMENT_OPERATOR or (node.kind, node.name) in (
        (Kind.BINARY_OPERATOR, "="), (Kind.UNARY_OPERATOR, "&"), (Kind.UNARY_OPERATOR, "++"), (Kind.UNARY_OPERATOR, "--"))


def refuses(text: str) -> bool:
    return any(re.fullmatch(pattern, text) for pattern in rules.REFUSALS)


def compare(operator: str, left: Known, right: Known) -> Known | None:
    reason = right.reason if left.reason == rules.CONSTANT else left.reason
    a, b = left.value, right.value
    if a is not None and b is not None:
        result = {"==": a == b, "!=": a != b, "<": a < b, "<=": a <= b, ">": a > b, ">=": a >= b}.get(operator)
    else:
        result = {"==": False, "!=": True}.get(operator) if 0 in (a, b) else None
    return None if result is None else Known(int(result), reason)


class Reach:
    def __init__(self, library: Library):
        self.library = library
        self.set_fields: set[str] = set()
        self.read_fields: set[str] = set()
        self.hooks: dict[str, dict[Definition, None]] = defaultdict(dict)
        self.labels: set[tuple[Definition, str]] = set()
        self.variables: dict[tuple[Definition, str], Known | None] = {}  # what all of a local's values have in common
        self.functions: dict[Definition, Findings] = {}
        self.not_called: dict[str, str] = {}
        self.entry_points = [found for name in sorted(library.exported) if re.fullmatch(rules.ENTRY_POINTS, name, re.X) and (found := library.find(name))]
        before = None
        while before != (now := (len(self.set_fields), len(self.read_fields), len(self.labels), dict(self.variables))):
            before, self.functions, self.not_called = now, {}, {}
            for function in self.entry_points:
                self.enter(function)
            for name in sorted(self.read_fields & self.hooks.keys()):
                for function in list(self.hooks[name]):
                    self.enter(function)
        self.functions = {function: findings for function, findings in self.functions.items() if function.is_function}
        for function in self.functions:
            self.not_called.pop(function.name, None)

    def note(self, function: Definition, variable: str, known: Known | None) -> None:
        self.variables[function, variable] = merge(self.variables.get((function, variable), known), known)

    def enter(self, function: Definition, arguments: list[Known | None] | None = None) -> Known | None:
        """Without ARGUMENTS, they may be anything."""
        parameters = [node.name for node in function.node.children if node.kind == Kind.PARM_DECL]
        for name, known in zip(parameters, arguments or [None] * len(parameters)):
            self.note(function, name, known)
        if function not in self.functions:
            # While it is followed, a recursive call finds no result here.
            self.functions[function] = Findings()
            self.functions[function] = Flow(self, function).follow()
        return self.functions[function].result()


class Flow:
    """One pass over one function."""

    def __init__(self, reach: Reach, function: Definition):
        self.reach, self.function, self.found = reach, function, Findings()
        nodes = list(below(function.node))
        self.following = {child: node.children[index + 1:] for node in nodes if node.kind == Kind.COMPOUND_STMT for index, child in enumerate(node.children)}
        self.recent: dict[str, Known] = {}  # what was just assigned
        self.after_label = {child.name: node.children[index:] for node in nodes for index, child in enumerate(node.children) if child.kind == Kind.LABEL_STMT}
        self.switches: list[Barred] = []

    def follow(self) -> Findings:
        if self.function.is_function:
            self.statement(self.function.node.children[-1], None)
        else:
            self.value(self.function.node, None)
        return self.found

    def dead_end(self, statements: list[Node], depth: int = 0) -> Barred:
        """The rule that the statements run straight into, if any."""
        for index, node in enumerate(statements):
            if node.kind in (Kind.COMPOUND_STMT, Kind.LABEL_STMT):
                return self.dead_end(node.children + statements[index + 1:], depth)
            if node.kind == Kind.GOTO_STMT and depth < 3:
                return self.dead_end(self.after_label[node.children[0].name], depth + 1)
            if node.kind == Kind.DO_STMT and bare(node.children[1]).constant == 0:
                return self.dead_end(node.children[:1], depth)
            if node.kind.is_statement() and node.kind not in (Kind.RETURN_STMT, Kind.DECL_STMT, Kind.NULL_STMT):
                return None
            reason = next((reason for reason, pattern in rules.DEAD_ENDS if re.search(pattern, plain(node.text))), None)
            if reason or node.kind == Kind.RETURN_STMT:
                return reason
        return None

    def condition(self, node: Node, barred: Barred, no_true: Barred = None, no_false: Barred = None) -> tuple[Barred, Barred]:
        """Whether it can be true, and false."""
        if barred:
            self.found.barred.append((node.span, barred))
        node = bare(node)
        if node.kind == Kind.UNARY_OPERATOR and node.name == "!":
            false, true = self.condition(node.children[0], barred, no_false, no_true)
        elif node.kind == Kind.BINARY_OPERATOR and node.name in ("&&", "||"):
            is_and = node.name == "&&"
            first = self.condition(node.children[0], barred, None if is_and else no_true, no_false if is_and else None)
            earlier = dict(self.recent)
            second = self.condition(node.children[1], first[not is_and], no_true, no_false)
            self.keep_common(earlier)
            true, false = (second[0], first[1] and second[1]) if is_and else (first[0] and second[0], second[1])
        else:
            text = f"{self.function.name}: {plain(node.text)}"
            known = self.value(node, barred) or next((Known(int(result), reason) for reason, pattern, result in rules.CONDITIONS
                                                      if re.fullmatch(pattern, text)), None)
            if refuses(text):
                no_true = no_false = None
            true = barred or (known.reason if known and known.value == 0 else no_true)
            false = barred or (known.reason if known and known.value != 0 else no_false)
            # The compiler makes no branch of what has no variable in it.
            if any(each.kind == Kind.DECL_REF_EXPR and each.constant is None for each in below(node)) and "__builtin_constant_p" not in node.text:
                self.found.branches += [Branch("true", node.span, true), Branch("false", node.span, false)]
        return true, false

    def keep_common(self, other: dict[str, Known]) -> None:
        self.recent = {name: known for name in self.recent if (known := merge(self.recent[name], other.get(name)))}

    def named(self, node: Node, barred: Barred) -> Definition | None:
        """The function or table that NODE names, if control can get to it."""
        if not node.is_global:
            return None
        reason = barred or next((reason for reason, pattern in rules.NOT_CALLED if re.fullmatch(pattern, node.name)), None)
        if reason and (not barred or node.name in self.reach.library.exported):
            self.reach.not_called.setdefault(node.name, reason)
        return None if reason else self.reach.library.find(node.name, self.function.unit)

    def call(self, node: Node, barred: Barred) -> Known | None:
        callee = bare(node.children[0])
        arguments = [self.value(child, barred) for child in node.children[1:]]
        self.recent = {name: known for name, known in self.recent.items() if name.isidentifier()}
        if function := self.named(callee, barred):
            return self.reach.enter(function, arguments)
        self.value(callee, barred)
        return next((Known(result, reason) for reason, pattern, result in rules.RESULTS if re.fullmatch(pattern, callee.name)), None)

    def assignment(self, node: Node, barred: Barred) -> Known | None:
        target, is_plain = bare(node.children[0]), node.name == "="
        if is_plain and target.name.startswith(rules.HOOKS) and bare(node.children[1]).is_global:
            # Looking it up would read its file, so that waits until the hook is seen to be used.
            if target.name in self.reach.read_fields and (function := self.named(bare(node.children[1]), barred)):
                self.reach.hooks[target.name][function] = None
            return None
        known = self.value(node.children[1], barred) if node.kind in BINARY else None
        for child in target.children if is_plain else [target]:
            self.value(child, barred)
        if not barred and target.kind == Kind.MEMBER_REF_EXPR and not (is_plain and known and known.value == 0):
            self.reach.set_fields.add(target.name)
        return self.assign(target.text, known if is_plain else None, barred, target.kind == Kind.DECL_REF_EXPR and not target.is_global)

    def assign(self, target: str, known: Known | None, barred: Barred, is_local: bool) -> Known | None:
        self.recent = {name: each for name, each in self.recent.items() if target not in name}
        if known:
            self.recent[target] = known
        if is_local and not barred:
            self.reach.note(self.function, target, known)
        return known

    def value(self, node: Node, barred: Barred) -> Known | None:
        node = bare(node)
        if node.constant is not None:
            return Known(node.constant)
        if node.kind == Kind.CALL_EXPR:
            return self.call(node, barred)
        if changes(node):
            return self.assignment(node, barred)
        if node.kind == Kind.BINARY_OPERATOR and node.name in ("&&", "||"):
            true, false = self.condition(node, barred)
            return Known(0, true) if true else Known(1, false) if false else None
        if node.kind == Kind.CONDITIONAL_OPERATOR:
            arms = zip(node.children[1:], self.condition(node.children[0], barred))
            values = [(self.arm(arm, why), why) for arm, why in arms]
            known = merge(*[known for known, why in values if not why] or [None])
            return known and Known(known.value, values[0][1] or values[1][1] or known.reason)
        if node.kind == Kind.COMPOUND_STMT:
            self.statement(node, barred)
            return None
        operands = [self.value(child, barred) for child in node.children]
        if node.kind == Kind.VAR_DECL and operands:
            is_initialized = self.function.unit.text[node.span[0]:node.children[-1].span[0]].rstrip().endswith("=")
            self.assign(node.name, operands[-1] if is_initialized and not node.text.startswith("static") else None, barred, True)
        elif node.kind == Kind.BINARY_OPERATOR and operands[0] and operands[1]:
            return compare(node.name, operands[0], operands[1])
        elif node.kind == Kind.UNARY_OPERATOR and node.name in ("!", "-") and (known := operands[0]):
            return Known(int(known.value == 0) if node.name == "!" else known.value and -known.value, known.reason)
        elif node.kind == Kind.MEMBER_REF and not barred:
            self.reach.set_fields.add(node.name)
        elif node.kind == Kind.MEMBER_REF_EXPR and not barred:
            self.reach.read_fields.add(node.name)
            if node.name.startswith(rules.ZEROED_RECORDS) and node.name not in self.reach.set_fields:
                return Known(0, rules.OTHER_API)
        elif function := self.named(node, barred):
            self.reach.enter(function)
        return self.recent.get(node.text) or self.reach.variables.get((self.function, node.text))

    def arm(self, node: Node, barred: Barred) -> Known | None:
        earlier = dict(self.recent)
        if barred:
            self.found.barred.append((node.span, barred))
        known = self.value(node, barred)
        self.keep_common(earlier)
        return known

    def choice(self, node: Node, barred: Barred) -> Barred:
        test, then, *otherwise = node.children
        skipped = self.following.get(node, []) if then.kind in JUMPS else []
        true, false = self.condition(test, barred, self.dead_end([then]), self.dead_end(otherwise or skipped))
        earlier = dict(self.recent)
        true = self.statement(then, true)
        self.recent, after_then = earlier, self.recent
        false = self.statement(otherwise[0], false) if otherwise else false
        if false:
            self.recent = after_then
        elif not true:
            self.keep_common(after_then)
        return true and false and (true if false == JUMPED else false)

    def loop(self, node: Node, barred: Barred) -> Barred:
        body = node.children[0 if node.kind == Kind.DO_STMT else -1]
        inside, tested, self.recent = barred, barred, {}
        for part in node.children:
            following = self.function.unit.text[part.span[1]:part.span[1] + 80].lstrip()
            preceding = self.function.unit.text[node.span[0]:part.span[0]]
            if part is body:
                end = self.statement(body, inside)
                if node.kind == Kind.DO_STMT and not any(each.kind == Kind.CONTINUE_STMT for each in below(body)):
                    tested = end
            elif node.kind != Kind.FOR_STMT or (preceding.count(";") == 1 and following.startswith(";")):
                inside, _ = self.condition(part, tested)
            else:
                self.statement(part, inside)
            self.recent = {}
        return barred

    def case(self, node: Node, barred: Barred) -> Barred:
        """Labels that stand together are one branch, as they are for gcov."""
        first, has_default = node, False
        while node.kind in LABELS:
            node, has_default = node.children[-1], has_default or node.kind == Kind.DEFAULT_STMT
        labels = f"{self.function.name}: {plain(self.function.unit.text[first.span[0]:node.span[0]])}"
        reason = None if refuses(labels) else self.dead_end([node])
        jump = self.switches[-1] or (reason if not has_default or reason == rules.ASSERTION else None) or next(
            (reason for reason, pattern in rules.CASES if re.fullmatch(pattern, labels)), None)
        self.found.branches.append(Branch("case", (first.span[0], node.span[0]), jump))
        self.recent = {}
        return self.statement(node, barred and jump)

    def statement(self, node: Node, barred: Barred) -> Barred:
        """Whether control can come out at its end."""
        if node.kind == Kind.COMPOUND_STMT:
            for child in node.children:
                barred = self.statement(child, barred)
            return barred
        if node.kind == Kind.LABEL_STMT:
            self.recent = {}
            return self.statement(node.children[0], None if (self.function, node.name) in self.reach.labels else barred)
        if node.kind in LABELS:
            return self.case(node, barred)
        if barred and not any(each.kind == Kind.LABEL_STMT and (self.function, each.name) in self.reach.labels for each in below(node)):
            self.found.barred.append((node.span, barred))
        if node.kind == Kind.IF_STMT:
            return self.choice(node, barred)
        if node.kind in LOOPS:
            return self.loop(node, barred)
        if node.kind == Kind.SWITCH_STMT:
            test, body = node.children
            self.value(test, barred)
            aborts = rules.ASSERTION if self.dead_end(self.following.get(node, [])) == rules.ASSERTION else None
            if body.kind == Kind.COMPOUND_STMT and not any(each.kind == Kind.DEFAULT_STMT for each in below(body)):
                self.found.branches.append(Branch("no case", (body.span[0] + 1, body.span[0] + 1), barred or aborts))
            self.switches.append(barred)
            self.statement(body, barred or JUMPED)
            self.recent = {}
            return self.switches.pop() or aborts
        if node.kind == Kind.GOTO_STMT and not barred:
            self.reach.labels.add((self.function, node.children[0].name))
        elif node.kind == Kind.RETURN_STMT:
            known = self.value(node.children[0], barred) if node.children else None
            if not barred:
                self.found.results.append(known)
            elif barred != JUMPED:
                self.found.excuse = self.found.excuse or barred
        else:
            self.value(node, barred)
        return barred or (JUMPED if node.kind in JUMPS else None)
