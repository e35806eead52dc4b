"""Rewrites Lua so that it says which line it is on, by calls that LuaJIT can compile.

A debug hook would do that only with the JIT off. Every line keeps its number and its meaning.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tree_sitter import Node

from wafsim.engines.lua.profile.outline import Outline, outline_of
from wafsim.engines.lua.profile.syntax import Parsed, parts
from wafsim.engines.lua.runtimes import LUAJIT, syntax_error

# `mark(site, ...)` returns its other arguments. It is found through a string, since a chunk may
# have any environment.
_MARK = b"wafsim_mark"
_PROLOGUE = b'local %s=("").%s;' % (_MARK, _MARK)
_INERT = frozenset(("comment", "empty_statement", "label_statement", "hash_bang_line"))
_BLOCKS = frozenset(("chunk", "block"))
_TABLE_ITERATOR = re.compile(rb"\bin\s+(?:i?pairs|next)\b")

_Insertion = tuple[int, bytes]
_Steps = Iterator["_Insertion | _Steps"]


@dataclass(frozen=True, slots=True)
class Marked:
    source: bytes
    outline: Outline


def with_marks(source: bytes, site_of: Callable[[int], int]) -> Marked | None:
    """`site_of` numbers a line. None if the parser does not know this dialect of Lua."""
    script = Parsed(source)
    if script.root.has_error:
        return None
    outline = outline_of(script)
    pieces, done = [_PROLOGUE], 0
    for offset, text in _Marker(script, outline, site_of).insertions():
        pieces += [source[done:offset], text]
        done = offset
    return Marked(b"".join([*pieces, source[done:]]), outline)


def with_one_mark(source: bytes, site: int) -> bytes:
    return b'("").%s(%d);%s' % (_MARK, site, source)


def compiles(source: bytes) -> bool:
    return syntax_error(source, LUAJIT) is None


class _Marker:
    def __init__(self, script: Parsed, outline: Outline, site_of: Callable[[int], int]) -> None:
        self._script, self._outline, self._site_of = script, outline, site_of

    def insertions(self) -> Iterator[_Insertion]:
        """In order. Without recursion, since a long chain of `or` nests as deeply."""
        pending = [self._visit(self._script.root, 0)]
        while pending:
            step = next(pending[-1], None)
            if step is None:
                pending.pop()
            elif isinstance(step, tuple):
                yield step
            else:
                pending.append(step)

    def _visit(self, node: Node, statement_line: int, is_statement: bool = False) -> _Steps:
        if is_statement and node.type not in _INERT:
            statement_line = self._script.line(node.start_byte)
            yield node.start_byte, b" %s);" % self._opening(statement_line)
        if node.type == "function_call":
            yield self._call(node, statement_line, is_statement)
            return
        condition = node.child_by_field_name("condition")
        for child in node.children:
            if child == condition:
                line = self._script.line(child.start_byte)
                yield child.start_byte, b" %s) or " % self._opening(line)
            if child.type == "do" and self._marks_each_step(node):
                yield child.end_byte, b" do "
            elif child.type == "end" and self._marks_each_step(node):
                yield child.start_byte, b" end %s) " % self._opening(statement_line)
            elif child.child_count or node.type in _BLOCKS:
                yield self._visit(child, statement_line, node.type in _BLOCKS)

    def _call(self, node: Node, statement_line: int, is_statement: bool) -> _Steps:
        """A mark around the result also keeps the caller of a tail call on the stack."""
        callee, arguments = node.children[0], node.children[-1]
        start, end = arguments.byte_range
        opening = self._opening(self._script.line(start))
        marks_result = not is_statement and end not in self._outline.chained
        if marks_result:
            yield node.start_byte, b" %s," % opening
        yield self._visit(callee, statement_line)
        inside = self._visit(arguments, statement_line)
        if statement_line == self._script.line(end):
            yield inside
        elif self._script.source[start : start + 1] == b"(":
            yield start + 1, opening + b"," * bool(parts(arguments))
            yield inside
            yield end, b")"
        else:
            yield callee.end_byte, b"(%s," % opening
            yield inside
            yield end, b"))"
        if marks_result:
            yield end, b")"

    def _marks_each_step(self, node: Node) -> bool:
        """A step over numbers or a table takes less than its mark would, but a loop needs one."""
        clause = node.child_by_field_name("clause")
        if clause is None or node.child_by_field_name("body") is None:
            return clause is not None
        is_generic = clause.type == "for_generic_clause"
        return is_generic and not _TABLE_ITERATOR.search(self._script.text(clause))

    def _opening(self, line: int) -> bytes:
        return b"%s(%d" % (_MARK, self._site_of(line))
