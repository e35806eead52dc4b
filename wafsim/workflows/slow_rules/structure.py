"""A pattern's tree as PCRE2 reads it: with its flags, and with the rarer syntax.

A reference to a group, or a call of one, is read as a copy of that group. If the group leads back
to itself, the way there is repeated before the copy.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from wafsim.engines.native import regex
from wafsim.engines.native.pattern_tree import (
    TOKEN,
    Assertion,
    Choice,
    Node,
    Repeat,
    TreeReader,
    UnknownSyntaxError,
)
from wafsim.model.errors import WafsimError

# Stands where PCRE2 tests something that the tree does not hold.
UNKNOWN_TEST = Assertion()

_RARE = r"""
      (?P<quoted>\\Q.*?(?:\\E|\Z))
    | (?P<ignored>\(\?\#[^)]*\)|\(\?C\d*\)|\\[EK]|\(\*[A-Z_]*(?:[:=][^)]*)?\))
    | (?P<copy>\\[1-9](?!\d)|\\[gk](?:-?\d+|[{<'][-+]?\w+[}>'])|\(\?(?:R|[-+]?\d+|(?:&|P[=>])\w+)\))
    | (?P<rare_open>\(\?(?:[-^imsxnJU]*:|'\w+'|\([^?)][^)]*\)|(?=\(\?)))
    | (?P<rare_flags>\(\?[-^imsxnJU]*\))
    | (?P<rare_set>\\[pP](?:\{[^}]*\}|.)|\\c.|\\o\{\d+\}|\\[1-3][0-7]{1,2}
        | \[\^?+\]?+(?:\[:\^?\w+:\]|\\Q.*?\\E|\\.|[^]\\])*+\])
"""
_TOKEN = re.compile(f"{_RARE}|{TOKEN.pattern}", TOKEN.flags)
_SETS_FLAGS = re.compile(r"\(\?(\^?)([a-zA-Z]*)-?([a-zA-Z]*)[:)]")
_NAMES_GROUP = re.compile(r"\(\?P?[<'](\w+)[>']")
_TARGET = re.compile(r"(?:\\[gk]?|\(\?(?:P[=>]|&)?)[{<']?([-+]?\w+)")
_FLAGS = {"i": regex.CASELESS, "s": regex.DOTALL, "m": regex.MULTILINE}
_ONE_BYTE_OF = {r"\R": r"\v", r"\X": r"\C"}
_BYTES = [bytes([code]) for code in range(256)]


def structure_of(pattern: bytes, flags: int) -> Choice:
    """Raises `UnknownSyntaxError`."""
    letters = {letter for letter, flag in _FLAGS.items() if flags & flag}
    first = _ExactReader(pattern, letters, None)
    tree = first.group("(", 0)
    # A group may be called before it has ended.
    return _ExactReader(pattern, letters, first).group("(", 0) if first.copies else tree


def shortest_sample(node: Node) -> list[frozenset[int]]:
    """The sets of one of the shortest texts that fit it, assertions apart."""
    if isinstance(node, frozenset):
        return [node]
    if isinstance(node, Repeat):
        return shortest_sample(node.body) * min(node.least, 256) if node.least else []
    if not isinstance(node, Choice):
        return []
    samples = ([s for item in branch for s in shortest_sample(item)] for branch in node.branches)
    return min(samples, key=len)


class _ExactReader(TreeReader):
    def __init__(self, pattern: bytes, flags: set[str], earlier: "_ExactReader | None") -> None:
        super().__init__(self._significant(_TOKEN.finditer(pattern.decode("latin-1"))))
        self.groups: dict[str, Choice] = {}
        # By its identity, each copy, and the name of its group.
        self.copies: dict[int, tuple[Choice, str]] = {}
        self._flags, self._earlier, self._opened = flags, earlier, 0

    def group(self, opener: str, depth: int) -> Choice:
        outer, names = self._flags, _NAMES_GROUP.findall(opener)
        if names or opener == "(":
            names.append(str(self._opened))
            self._opened += 1
        self._set_flags(opener)
        group = super().group(opener, depth)
        self._flags = outer
        self.groups |= dict.fromkeys(names, group)
        return Choice([[]]) if opener == "(?(DEFINE)" else group

    def leaves(self, kind: str, text: str) -> list[Node]:
        if kind in ("byte", "set", "rare_set"):
            return [self._members(_ONE_BYTE_OF.get(text, text))]
        if kind == "quoted":
            return [self._members(rf"\x{ord(c):02x}") for c in text[2:].removesuffix(r"\E")]
        if kind == "anchor":
            of_subject = {} if "m" in self._flags else {"^": r"\A", "$": r"\z"}
            return [Assertion(None, of_subject.get(text, text))]
        if kind == "copy":
            return [self._copy(text)]
        if kind in ("flags", "rare_flags"):
            self._set_flags(text)
        elif kind != "ignored":
            raise UnknownSyntaxError
        return []

    def _significant(self, tokens: Iterator[re.Match[str]]) -> Iterator[re.Match[str]]:
        in_comment = False
        for token in tokens:
            if in_comment or ("x" in self._flags and (token[0] == "#" or token[0].isspace())):
                in_comment = (in_comment or token[0] == "#") and token[0] != "\n"
            else:
                yield token

    def _set_flags(self, text: str) -> None:
        if found := _SETS_FLAGS.fullmatch(text):
            resets, on, off = found.groups()
            self._flags = ((set() if resets else self._flags) | set(on)) - set(off)

    def _copy(self, text: str) -> Choice:
        name = "0" if text == "(?R)" else _TARGET.findall(text)[0]
        if name[0] in "+-" and name[1:].isdecimal():
            name = str(self._opened + int(name) - (name[0] == "+"))
        copy = Choice([[*(self._earlier.called(name) if self._earlier else ()), UNKNOWN_TEST]])
        self.copies[id(copy)] = copy, name
        return copy

    def called(self, name: str) -> list[Node]:
        if (group := self.groups.get(name)) is None:
            return []
        way = self._way_back(group, group, {name})
        return [Repeat(Choice([way]), 0, None), group] if way else [group]

    def _way_back(self, node: Node, goal: Choice, entered: set[str]) -> list[Node] | None:
        """What the node takes before it calls the goal. None if it never does."""
        if id(node) in self.copies:
            name = self.copies[id(node)][1]
            if (group := self.groups.get(name)) is goal:
                return []
            is_new = name not in entered
            entered.add(name)
            return self._way_back(group, goal, entered) if group and is_new else None
        if isinstance(node, Repeat):
            return self._way_back(node.body, goal, entered)
        for branch in node.branches if isinstance(node, Choice) else ():
            for at, item in enumerate(branch):
                if (rest := self._way_back(item, goal, entered)) is not None:
                    return [*branch[:at], *rest]
        return None

    def _members(self, text: str) -> frozenset[int]:
        return _members(text, sum(_FLAGS.get(letter, 0) for letter in self._flags))


@lru_cache(maxsize=4096)
def _members(text: str, flags: int) -> frozenset[int]:
    """PCRE2 is asked, so every kind of class is right."""
    try:
        matches = regex.Regex(text.encode("latin-1"), flags).may_match(_BYTES)
    except WafsimError:
        raise UnknownSyntaxError from None
    return frozenset(code for code, found in enumerate(matches) if found)
