"""Rewrites Lua so that it says which line it is on, by calls that LuaJIT can compile.

A debug hook would do that only with the JIT off. Every line keeps its number and its meaning.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import tree_sitter_lua
from tree_sitter import Language, Node, Parser

from wafsim.engines.lua.runtimes import LUAJIT, lupa_module

# `mark(site, ...)` returns its other arguments. It is found through a string, since a chunk may
# have any environment.
_MARK = b"wafsim_mark"
_PROLOGUE = b'local %s=("").%s;' % (_MARK, _MARK)
_INERT = frozenset(("comment", "empty_statement", "label_statement", "hash_bang_line"))
_BLOCKS = frozenset(("chunk", "block"))
_FUNCTIONS = frozenset(("function_declaration", "function_definition"))
_TABLE_ITERATOR = re.compile(rb"\bin\s+(?:i?pairs|next)\b")
_NEGATION = re.compile(rb"\bnot\b|==\s*nil\b")
# The parser stumbles over bytes that Lua takes in strings and comments.
_TAME = bytes(10 if byte == 13 else byte if 0 < byte < 128 else 95 for byte in range(256))

Insertion = tuple[int, bytes]


@dataclass(frozen=True, slots=True)
class Guard:
    """The lines of the condition that a branch depends on, and whether it wants a test to fail."""

    lines: range
    negated: bool


@dataclass(frozen=True, slots=True)
class Marked:
    """`guards` has the innermost guard, in its own function, of each line with a call."""

    source: bytes
    guards: dict[int, Guard]


def with_marks(source: bytes, site_of: Callable[[int], int]) -> Marked | None:
    """`site_of` numbers a line. None if the parser does not know this dialect of Lua."""
    tame = source.replace(b"\r\n", b"\n ").translate(_TAME)
    tree = _parser().parse(tame)
    if tree.root_node.has_error:
        return None
    marker = _Marker(tame, site_of)
    pieces, done = [_PROLOGUE], 0
    for offset, text in marker.insertions(tree.root_node):
        pieces += [source[done:offset], text]
        done = offset
    return Marked(b"".join([*pieces, source[done:]]), marker.guards)


def with_one_mark(source: bytes, site: int) -> bytes:
    return b'("").%s(%d);%s' % (_MARK, site, source)


def compiles(source: bytes) -> bool:
    lupa = lupa_module(LUAJIT)
    try:
        lupa.LuaRuntime(encoding=None).compile(source, mode="t")
    except lupa.LuaError:
        return False
    return True


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_lua.language()))


@dataclass(frozen=True, slots=True)
class _Context:
    statement_line: int = 0
    guard: Guard | None = None
    function_name: bytes | None = None


class _Marker:
    def __init__(self, source: bytes, site_of: Callable[[int], int]) -> None:
        self.guards: dict[int, Guard] = {}
        self._source = source
        self._site_of = site_of
        self._line_starts = [0, *(found.end() for found in re.finditer(b"\n", source))]

    def insertions(self, root: Node) -> Iterator[Insertion]:
        """In order. Without recursion, since a long chain of `or` nests as deeply."""
        pending = [self._visit(root, None, _Context())]
        while pending:
            step = next(pending[-1], None)
            if step is None:
                pending.pop()
            elif isinstance(step, tuple):
                yield step
            else:
                pending.append(step)

    def _visit(self, node: Node, parent: Node | None, context: _Context) -> "_Steps":
        line = self._line(node.start_byte)
        is_statement = parent is not None and parent.type in _BLOCKS
        if is_statement and node.type not in _INERT:
            context = _Context(line, context.guard, context.function_name)
            yield node.start_byte, b" " + self._opening(line) + b");"
        if node.type in _FUNCTIONS:
            context = _Context(line, None, self._last_name(node))
        if node.type == "function_call":
            yield self._call(node, context, is_statement)
            return
        condition = node.child_by_field_name("condition")
        for child in node.children:
            if child == condition:
                yield child.start_byte, b" %s) or " % self._opening(self._line(child.start_byte))
                yield self._visit(child, node, context)
            elif child.type in ("do", "end") and self._has_own_iterator(node):
                # Back on the loop's own line for its iterator.
                closing = b" end " + self._opening(line) + b") "
                yield (
                    (child.end_byte, b" do ") if child.type == "do" else (child.start_byte, closing)
                )
            elif child.child_count or node.type in _BLOCKS:
                yield self._visit(child, node, self._within(node, child, context))

    def _call(self, node: Node, context: _Context, is_statement: bool) -> "_Steps":
        """A mark around the result also keeps the caller of a tail call on the stack."""
        callee, arguments = node.children[0], node.children[-1]
        start, end = arguments.byte_range
        line = self._line(start)
        if context.guard:
            self.guards[line] = context.guard
        is_recursive = context.function_name and context.function_name == self._last_name(node)
        marks_result = not is_statement and not is_recursive
        if marks_result:
            yield node.start_byte, b" " + self._opening(line) + b","
        yield self._visit(callee, node, context)
        inside = self._visit(arguments, node, context)
        if context.statement_line == self._line(end):
            yield inside
        elif self._source[start : start + 1] == b"(":
            has_values = any(child.type != "comment" for child in arguments.named_children)
            yield start + 1, self._opening(line) + b"," * has_values
            yield inside
            yield end, b")"
        else:
            yield callee.end_byte, b"(" + self._opening(line) + b","
            yield inside
            yield end, b"))"
        if marks_result:
            yield end, b")"

    def _has_own_iterator(self, node: Node) -> bool:
        """A step of any other `for` takes less than its mark would."""
        clause = node.child_by_field_name("clause")
        if clause is None or clause.type != "for_generic_clause":
            return False
        return not _TABLE_ITERATOR.search(self._source, *clause.byte_range)

    def _within(self, node: Node, child: Node, context: _Context) -> _Context:
        if node.type not in ("if_statement", "elseif_statement"):
            return context
        condition = node.child_by_field_name("condition")
        assert condition is not None
        start, end = condition.byte_range
        negated = bool(_NEGATION.search(self._source, start, end)) != (child.type != "block")
        guard = Guard(range(self._line(start), self._line(end) + 1), negated)
        return _Context(context.statement_line, guard, context.function_name)

    def _opening(self, line: int) -> bytes:
        return b"%s(%d" % (_MARK, self._site_of(line))

    def _line(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def _last_name(self, node: Node) -> bytes | None:
        """`c` of a function that is declared or called as `a.b:c`."""
        name = node.child_by_field_name("name")
        while name is not None and name.child_count:
            name = name.children[-1]
        return name and self._source[name.start_byte : name.end_byte]


_Steps = Iterator["Insertion | _Steps"]
