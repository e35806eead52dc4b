"""Lua source as a tree."""

import re
from bisect import bisect_right
from functools import cache

import tree_sitter_lua
from tree_sitter import Language, Node, Parser

FUNCTIONS = frozenset(("function_declaration", "function_definition"))

# The parser stumbles over bytes that Lua takes in strings and comments.
_TAME = bytes(10 if byte == 13 else byte if 0 < byte < 128 else 95 for byte in range(256))


class Parsed:
    """`root.has_error` if the parser does not know this dialect. Offsets are the source's."""

    def __init__(self, source: bytes) -> None:
        self.source = source.replace(b"\r\n", b"\n ").translate(_TAME)
        self.root = _parser().parse(self.source).root_node
        self._line_starts = [0, *(found.end() for found in re.finditer(b"\n", self.source))]

    def line(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def call_line(self, call: Node) -> int:
        return self.line(call.children[-1].start_byte)

    def text(self, node: Node) -> bytes:
        return self.source[node.start_byte : node.end_byte]


def parts(node: Node) -> list[Node]:
    """The children that mean something."""
    return [child for child in node.named_children if child.type != "comment"]


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_lua.language()))
