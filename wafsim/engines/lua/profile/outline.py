"""What a script's text tells about its calls: what they depend on, and which may recurse."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from wafsim.engines.lua.profile.syntax import FUNCTIONS, Parsed, parts

_ASSIGNED_NAME = re.compile(rb"(\w+)\s*=\s*\Z")
_LONGEST_NAME = 100


@dataclass(frozen=True, slots=True)
class Guard:
    """A branch of an `if`, within `outer` in the same function.

    `matching` has the lines of the calls whose success can lead into it, and `failing` that of a
    call whose failure alone does.
    """

    matching: frozenset[int]
    failing: int | None
    outer: "Guard | None"


@dataclass(slots=True)
class Outline:
    """`guards` has the innermost of each line with a call, and `chained` the ends of the tail
    calls that may recurse.
    """

    guards: dict[int, Guard] = field(default_factory=dict)
    chained: set[int] = field(default_factory=set)
    is_module: bool = False


def outline_of(script: Parsed) -> Outline:
    outline = Outline(is_module=_is_module(script.root))
    declared: set[bytes | None] = set()
    tail_calls: list[tuple[bytes | None, bytes | None, Node]] = []
    pending: list[tuple[Node, Guard | None, bytes | None]] = [(script.root, None, None)]
    while pending:
        node, guard, function = pending.pop()
        if node.type in FUNCTIONS:
            guard, function = None, _function_name(script, node)
            declared.add(function)
        elif node.type == "function_call" and guard:
            line = script.call_line(node)
            outline.guards[line] = max(guard, outline.guards.get(line, guard), key=_depth)
        elif (call := _returned(node)) and call.type == "function_call":
            tail_calls.append((function, _last_name(script, call), call))
        pending += ((child, its, function) for child, its in _branches(script, node, guard))
    relaying = {caller for caller, callee, _ in tail_calls if callee in declared or not callee}
    outline.chained = {
        call.end_byte for _, callee, call in tail_calls if callee is None or callee in relaying
    }
    return outline


def _depth(guard: Guard) -> int:
    return 1 + _depth(guard.outer) if guard.outer else 1


def _branches(
    script: Parsed, node: Node, guard: Guard | None
) -> Iterator[tuple[Node, Guard | None]]:
    is_if = node.type in ("if_statement", "elseif_statement")
    condition = node.child_by_field_name("condition") if is_if else None
    has_elseif = is_if and any(child.type == "elseif_statement" for child in node.children)
    for child in node.named_children:
        if condition and child.type == "block":
            matching = frozenset(_tested_lines(script, condition, node))
            failing = _call_line(script, _negated(condition), node)
            yield child, Guard(matching, failing, guard)
        elif condition and child.type == "else_statement":
            failing = None if has_elseif else _call_line(script, condition, node)
            yield child, Guard(frozenset(), failing, guard)
        else:
            yield child, guard


def _tested_lines(script: Parsed, condition: Node, statement: Node) -> Iterator[int]:
    pending = [condition]
    while pending:
        node = _unbracketed(pending.pop())
        operator = _operator(node)
        if operator in ("and", "or"):
            pending += parts(node)
        elif operator == "~=" and parts(node)[-1].type == "nil":
            pending.append(parts(node)[0])
        elif (line := _call_line(script, node, statement)) is not None:
            yield line


def _negated(condition: Node) -> Node | None:
    node = _unbracketed(condition)
    operator = _operator(node)
    is_negation = operator == "not" or (operator == "==" and parts(node)[-1].type == "nil")
    return parts(node)[0] if is_negation else None


def _call_line(script: Parsed, value: Node | None, statement: Node) -> int | None:
    """Of a call, or of the one whose result the statement before gave this name."""
    value = value and _unbracketed(value)
    if value and value.type == "identifier":
        before = statement.prev_named_sibling
        while before and before.type == "comment":
            before = before.prev_named_sibling
        if before and before.type == "variable_declaration":
            before = parts(before)[0]
        if not before or before.type != "assignment_statement":
            return None
        names, values = parts(before)
        is_it = script.text(names).split(b",")[0].strip() == script.text(value)
        value = parts(values)[0] if is_it else None
    return script.call_line(value) if value and value.type == "function_call" else None


def _unbracketed(node: Node) -> Node:
    while node.type == "parenthesized_expression":
        node = parts(node)[0]
    return node


def _operator(node: Node) -> str | None:
    if node.type not in ("binary_expression", "unary_expression"):
        return None
    return next(child.type for child in node.children if not child.is_named)


def _returned(node: Node) -> Node | None:
    """The value of a `return` that has one."""
    lists = parts(node) if node.type == "return_statement" else ()
    values = parts(lists[0]) if lists else ()
    return values[0] if len(values) == 1 else None


def _is_module(root: Node) -> bool:
    statements = parts(root)
    value = _returned(statements[-1]) if statements else None
    return not statements or (
        value is not None and value.type in ("identifier", "table_constructor")
    )


def _function_name(script: Parsed, node: Node) -> bytes | None:
    if node.type == "function_declaration":
        return _last_name(script, node)
    start = node.start_byte
    assigned = _ASSIGNED_NAME.search(script.source[max(0, start - _LONGEST_NAME) : start])
    return assigned[1] if assigned else None


def _last_name(script: Parsed, node: Node) -> bytes | None:
    """`c` of a function that is declared or called as `a.b:c`; None for one that is computed."""
    name = node.child_by_field_name("name")
    if name and name.type in ("dot_index_expression", "method_index_expression"):
        name = name.children[-1]
    return script.text(name) if name and name.type == "identifier" else None
