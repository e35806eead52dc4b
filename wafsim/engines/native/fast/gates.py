"""What a value must hold for a pattern to be worth running on it.

Every way through the pattern is followed from its start, until it has met something rare or could
begin to backtrack much. What it has met by then is a gate. On a value that passes no gate, PCRE2
gets no further either: it finds no match, and it does not reach its match limit. How far that holds
depends on the value's length.
"""

from functools import lru_cache
from typing import NamedTuple

from wafsim.engines.native.fast.alphabet import SMALL_LETTERS, Kinds, kinds_of
from wafsim.engines.native.pattern_tree import (
    Assertion,
    Choice,
    Node,
    Repeat,
    UnknownSyntaxError,
    parse_pattern,
)

_MOST_WAYS = 300
_MOST_VISITS = 20_000
_RARE_ENOUGH = 14
_SHORTEST_WORD = 3
# PCRE2 counts at most this many of its steps for one of those counted here.
_STEP_FACTOR = 4
_RARITY = [8] * 256
for _rarity, _members in enumerate((b"", b"0123456789 ./-_", SMALL_LETTERS, b",:=@%&+?'!();")):
    for _member in _members:
        _RARITY[_member] = _rarity


class Gate(NamedTuple):
    """The value holds `word`, in any case, and one of each set of `kinds`."""

    word: bytes = b""
    kinds: frozenset[Kinds] = frozenset()


class _Way(NamedTuple):
    """`run` is the literal text that it is in, and `word` the rarest one that has ended."""

    run: bytes = b""
    word: bytes = b""
    kinds: frozenset[Kinds] = frozenset()


# Each way, and at how many places of a value PCRE2 can be on it after one start.
_Ways = dict[_Way, int]


class _UngatedError(Exception):
    pass


def gates_of(pattern: bytes, match_limit: int, longest: int) -> frozenset[Gate] | None:
    """For values up to `longest`. None if the pattern must be run on each."""
    walk = _Walk(match_limit // _STEP_FACTOR, longest)
    try:
        walk.end(walk.through(parse_pattern(pattern), {_Way(): 1}))
    except (UnknownSyntaxError, _UngatedError):
        return None
    return frozenset(walk.gates)


class _Walk:
    def __init__(self, steps: int, longest: int) -> None:
        self.gates: set[Gate] = set()
        self._longest = longest
        self._steps_left = steps
        self._visits_left = _MOST_VISITS

    def end(self, ways: _Ways) -> _Ways:
        for way in map(_broken, ways):
            if not (way.word or way.kinds):
                raise _UngatedError
            self.gates.add(Gate(way.word, way.kinds))
        return {}

    def through(self, node: Node, ways: _Ways) -> _Ways:
        if isinstance(node, Choice):
            if len(ways) * len(node.branches) > _MOST_WAYS and len(ways) > 1:
                return self.end(ways)
            return _merged([self._along(branch, ways) for branch in node.branches])
        if isinstance(node, frozenset):
            return self._past(node, ways)
        if isinstance(node, Repeat):
            return self._repeated(node, ways)
        if isinstance(node, Assertion) and (steps := _steps_within(node.body)) is not None:
            return self._afford(ways, steps)
        return self.end(ways)

    def _along(self, items: list[Node], ways: _Ways) -> _Ways:
        ways = self._afford(ways, 1)
        for item in items:
            if not ways:
                break
            ways = self.through(item, ways)
        return ways

    def _afford(self, ways: _Ways, steps: int) -> _Ways:
        """The ways that can take so many steps more. No one may take much of what is left."""
        self._visits_left -= len(ways)
        most = self._steps_left // 4 // steps if self._visits_left > 0 else 0
        if sum(ways.values()) > most:
            self.end({way: 1 for way, places in ways.items() if places * len(ways) > most})
            ways = {way: places for way, places in ways.items() if places * len(ways) <= most}
        self._steps_left -= steps * sum(ways.values())
        return ways

    def _past(self, members: frozenset[int], ways: _Ways) -> _Ways:
        going_on: _Ways = {}
        for way, places in self._afford(ways, 1).items():
            way, is_rare = _taking(way, members)
            if is_rare:
                self.end({way: places})
            else:
                going_on[way] = going_on.get(way, 0) + places
        return going_on

    def _repeated(self, node: Repeat, ways: _Ways) -> _Ways:
        body, least, most = node
        if isinstance(body, frozenset):
            counts = min(self._longest if most is None else most, self._longest) + 1
            ways = self._afford(self._past(body, ways) if least else ways, counts)
            choices = max(counts - least, 1)
            return _merged([{_broken(way): places * choices} for way, places in ways.items()])
        once = self.through(body, ways)
        if most != 1:
            once = self.end(once)
        return once if least else _merged([ways, once])


def _steps_within(node: Node | None) -> int | None:
    """At most, for a look around. None if it has more than bytes and choices."""
    if node is None or isinstance(node, frozenset):
        return 1
    if not isinstance(node, Choice):
        return None
    total = 1
    for branch in node.branches:
        product = 1
        for item in branch:
            steps = _steps_within(item)
            if steps is None:
                return None
            product *= steps
        total += product * (len(branch) + 1)
    return total


def _merged(parts: list[_Ways]) -> _Ways:
    merged: _Ways = {}
    for ways in parts:
        for way, places in ways.items():
            merged[way] = merged.get(way, 0) + places
    return merged


def _taking(way: _Way, members: frozenset[int]) -> tuple[_Way, bool]:
    """The way after one more byte, and whether it has met enough."""
    needed = _needed_for(members)
    kinds = way.kinds | needed if needed else way.kinds
    if len(members) == 1:
        way = _Way(way.run + bytes(members), way.word, kinds)
    else:
        way = _Way(b"", _broken(way).word, kinds)
    return way, max(_rarity_of(way.run), _rarity_of(way.word)) + _odds(kinds) >= _RARE_ENOUGH


def _broken(way: _Way) -> _Way:
    if not way.run:
        return way
    is_rarer = len(way.run) >= _SHORTEST_WORD and _rarity_of(way.run) > _rarity_of(way.word)
    return _Way(b"", way.run if is_rarer else way.word, way.kinds)


@lru_cache(maxsize=4096)
def _needed_for(members: frozenset[int]) -> frozenset[Kinds]:
    return frozenset([kinds_of(members)] if members.isdisjoint(SMALL_LETTERS) else [])


@lru_cache(maxsize=4096)
def _odds(kinds: frozenset[Kinds]) -> int:
    return sum(min(map(_RARITY.__getitem__, each), default=0) for each in kinds)


def _rarity_of(word: bytes) -> int:
    return 2 * len(word) if len(word) >= _SHORTEST_WORD else 0
