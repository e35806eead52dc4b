"""Reads the structure of a valid PCRE pattern.

The tree keeps no flags: letters stand for both cases, and `.` for any byte. Groups that give
nothing back are read as ordinary ones. So it fits whatever the pattern matches, and maybe more.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple, TypeAlias


class Repeat(NamedTuple):
    body: "Node"
    least: int
    most: int | None


class Choice(NamedTuple):
    """A group. Each branch is a sequence."""

    branches: list[list["Node"]]


class Assertion(NamedTuple):
    """Takes no byte: an anchor, or with a `body` a look around, whose `text` is its opener."""

    body: Choice | None = None
    text: str = ""


class Reference(NamedTuple):
    """What a group has matched."""


# A set stands for one byte. `parse_pattern` gives it in lower case.
Node: TypeAlias = frozenset[int] | Repeat | Choice | Assertion | Reference


class UnknownSyntaxError(Exception):
    """The pattern uses something rare, such as recursion, a verb or a Unicode property."""


ANY = frozenset(bytes(range(256)).lower())

_MAX_DEPTH = 60
_ESCAPE = r"\\(?:x\{[0-9A-Fa-f]+\}|x[0-9A-Fa-f]{0,2}|0[0-7]{0,2}|.)"
TOKEN = re.compile(
    rf"""
      (?P<open>\((?![?*])|\(\?(?:[-ism]*:|[>|]|P?<\w+>))
    | (?P<look>\(\?<?[=!])
    | (?P<flags>\(\?[-ism]*\))
    | (?P<repeat>[*+?]|\{{\d+(?:,\d*)?\}})[?+]?
    | (?P<anchor>[$^]|\\[bBAzZG])
    | (?P<reference>\\[1-7](?!\d))
    | (?P<set>\[\^?+\]?+(?:{_ESCAPE}|\[(?![:.=])|[^]\[\\])*+\])
    | (?P<mark>[|)])
    | (?P<unknown>[(\[]|\{{(?=[\d,\ \t]*\d[\d,\ \t]*\}}))
    | (?P<byte>{_ESCAPE}|.)
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_MEMBER = re.compile(rf"({_ESCAPE}|.)(?:-({_ESCAPE}|.))?", re.DOTALL)
_CONTROLS = {"a": 7, "e": 27, "f": 12, "n": 10, "r": 13, "t": 9}
_CLASSES = {
    "d": b"0123456789",
    "h": b"\t \xa0",
    "s": b"\t\n\v\f\r ",
    "v": b"\n\v\f\r\x85",
    "w": bytes(code for code in range(128) if chr(code).isalnum()) + b"_",
}
_COUNTS = {"*": (0, None), "+": (1, None), "?": (0, 1)}


def parse_pattern(pattern: bytes) -> Choice:
    return TreeReader(TOKEN.finditer(pattern.decode("latin-1"))).group("", 0)


class TreeReader:
    """A subclass can read more syntax, or read it more exactly."""

    def __init__(self, tokens: Iterator[re.Match[str]]) -> None:
        self._tokens = tokens

    def group(self, opener: str, depth: int) -> Choice:
        """Reads on to the end of the group that `opener` began."""
        if depth > _MAX_DEPTH:
            raise UnknownSyntaxError
        items: list[Node] = []
        branches = [items]
        for token in self._tokens:
            kind, text = token.lastgroup or "", token[0]
            if kind == "repeat" and items:
                items[-1] = Repeat(items[-1], *_counts(token["repeat"]))
            elif kind.endswith("open"):
                items.append(self.group(text, depth + 1))
            elif text == "|":
                branches.append(items := [])
            elif text == ")":
                break
            elif kind == "look":
                items.append(Assertion(self.group(text, depth + 1), text))
            else:
                items += self.leaves(kind, text)
        return Choice(branches)

    def leaves(self, kind: str, text: str) -> list[Node]:
        """For a token that neither opens, parts nor repeats anything."""
        if kind in ("byte", "set"):
            return [_bytes_of(text)]
        if kind == "anchor":
            return [Assertion(None, text)]
        if kind == "reference":
            return [Reference()]
        if kind != "flags":
            raise UnknownSyntaxError
        return []


def _counts(text: str) -> tuple[int, int | None]:
    if text in _COUNTS:
        return _COUNTS[text]
    least, comma, most = text[1:-1].partition(",")
    return int(least), int(most) if most else None if comma else int(least)


@lru_cache(maxsize=4096)
def _bytes_of(text: str) -> frozenset[int]:
    if text == ".":
        return ANY
    if not text.startswith("["):
        return frozenset(bytes(_members(text)).lower())
    members: set[int] = set()
    for first, last in _MEMBER.findall(text[1:-1].removeprefix("^")):
        ends = _members(first), _members(last or first)
        if last and len(ends[0]) + len(ends[1]) > 2:
            raise UnknownSyntaxError
        members |= set(range(min(ends[0]), min(ends[1]) + 1)) if last else ends[0]
    if text.startswith("[^"):
        members = set(range(256)) - members
    return frozenset(bytes(members).lower())


def _members(text: str) -> set[int]:
    if len(text) == 1:
        return {ord(text)}
    letter, digits = text[1], text[2:].strip("{}")
    if letter in "x0":
        return {int(digits or "0", 16 if letter == "x" else 8) & 0xFF}
    if letter in _CONTROLS:
        return {_CONTROLS[letter]}
    if letter.lower() in _CLASSES:
        members = set(_CLASSES[letter.lower()])
        return members if letter.islower() else set(range(256)) - members
    if letter.isalnum():
        raise UnknownSyntaxError
    return {ord(letter)}
