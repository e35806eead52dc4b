"""A pattern as a graph of *places*, each of which takes one byte of a set. Sets are bit masks.

Anchors, word boundaries and looks at one byte are exact: a set is split into a place for each kind
of byte that they tell apart. A longer look ahead is a side road that ends nowhere. The graph only
proposes inputs, so it may allow more than the pattern does.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from wafsim.engines.native.pattern_tree import Assertion, Choice, Node, Repeat, UnknownSyntaxError
from wafsim.workflows.slow_rules.structure import shortest_sample

ALL_BYTES = (1 << 256) - 1

# The start of the value before a test, and its end after one.
_EDGE = 1 << 256
# Cleared on a way that has passed a test which the graph does not hold.
_SURE = 1 << 257
_ANYTHING = ALL_BYTES | _EDGE | _SURE
_MATCHED, _NOWHERE = 0, 1
_SHORTEST_LOOP = 8
_MOST_OPTIONAL_COPIES = 2
_MOST_UNROLLED = 600
_MOST_STATES = 100_000
_MOST_KINDS = 8


@lru_cache(maxsize=4096)
def mask_of(members: frozenset[int] | bytes) -> int:
    return sum(1 << code for code in set(members))


WORD = mask_of(bytes(code for code in range(128) if chr(code).isalnum()) + b"_")
_NO_WORD, _LINE_EDGE = _ANYTHING & ~WORD, mask_of(b"\n") | _EDGE
# What may stand before and after each anchor.
_ANCHORS = {
    "^": [(_LINE_EDGE, _ANYTHING)],
    "$": [(_ANYTHING, _LINE_EDGE)],
    r"\A": [(_EDGE, _ANYTHING)],
    r"\G": [(_EDGE, _ANYTHING)],
    r"\z": [(_ANYTHING, _EDGE)],
    r"\Z": [(_ANYTHING, _EDGE)],
    r"\b": [(WORD, _NO_WORD), (_NO_WORD, WORD)],
    r"\B": [(WORD, WORD), (_NO_WORD, _NO_WORD)],
}


class _State(NamedTuple):
    """It `takes` a byte, or else is passed where the neighbours fit `before` and `after`."""

    targets: list[int]
    takes: int | None = None
    before: int = _ANYTHING
    after: int = _ANYTHING


class Loop(NamedTuple):
    """The places of a repeat, and all the bytes that they take."""

    places: range
    takes: int


class Automaton:
    """Only bytes of `alphabet` are taken.

    `restart` is the loop in which PCRE2 moves on to the next start. `largest_bound` is that of the
    counted repeats, and `awaited` has a sample of what each look ahead asks for.
    """

    def __init__(self, tree: Choice, alphabet: int) -> None:
        self.largest_bound = 0
        self.awaited: list[list[frozenset[int]]] = []
        self._states = [_State([]), _State([])]
        self._spans: list[range] = []
        self._start = self._build(
            Repeat(frozenset(range(256)), 0, None), self._build(tree, _MATCHED)
        )
        self.masks: list[int] = []
        self._origins: list[tuple[int, int]] = []
        self._first_place = self._split(alphabet)
        *self.loops, self.restart = map(self._loop, self._spans)
        self._closures: dict[tuple[int, int], tuple[list[int], list[int]]] = {}

    def first(self) -> list[int]:
        return self._closure(self._start, _EDGE)[0]

    def after(self, place: int) -> list[int]:
        return self._closure(*self._origins[place])[0]

    def after_no_match(self, place: int) -> list[int]:
        """Without those before which the pattern has surely matched."""
        return self._closure(*self._origins[place])[1]

    def _add(self, state: _State) -> int:
        if len(self._states) > _MOST_STATES:
            raise UnknownSyntaxError
        self._states.append(state)
        return len(self._states) - 1

    def _build(self, node: Node, then: int) -> int:
        if isinstance(node, frozenset):
            return self._add(_State([then], mask_of(node)))
        if isinstance(node, Repeat):
            return self._repeat(node, then)
        if isinstance(node, Choice):
            entries = [self._sequence(branch, then) for branch in node.branches]
            return entries[0] if len(entries) == 1 else self._add(_State(entries))
        if isinstance(node, Assertion) and node.body:
            return self._look(node.body, node.text, then)
        if isinstance(node, Assertion) and node.text:
            return self._add(_State([self._test(*way, then) for way in _ANCHORS[node.text]]))
        return self._unsure([then])

    def _sequence(self, items: list[Node], then: int) -> int:
        for item in reversed(items):
            then = self._build(item, then)
        return then

    def _test(self, before: int, after: int, then: int) -> int:
        return self._add(_State([then], None, before, after | _SURE))

    def _unsure(self, targets: list[int]) -> int:
        return self._add(_State(targets, after=_ANYTHING & ~_SURE))

    def _look(self, body: Choice, opener: str, then: int) -> int:
        is_behind, is_negative = "<" in opener, "!" in opener
        if (mask := _one_byte(body)) is not None:
            mask = _ANYTHING & ~mask if is_negative else mask
            return self._test(*((mask, _ANYTHING) if is_behind else (_ANYTHING, mask)), then)
        if is_behind:
            return self._unsure([then if is_negative else self._build(body, then)])
        if not is_negative:
            self.awaited.insert(0, shortest_sample(body))
        return self._unsure([self._build(body, _NOWHERE), then])

    def _repeat(self, node: Repeat, then: int) -> int:
        body, least, most = node
        low, entry = len(self._states), then
        if most is None or most >= _SHORTEST_LOOP:
            self.largest_bound = max(self.largest_bound, most or 0)
            head = self._add(_State([then]))
            self._states[head].targets.insert(0, entry := self._build(body, head))
            self._spans.append(range(low, len(self._states)))
            entry, least = entry if least else head, least - 1
        else:
            for _ in range(min(most - least, _MOST_OPTIONAL_COPIES)):
                entry = self._add(_State([self._build(body, entry), then]))
        for copy in range(least):
            if copy and len(self._states) - low > _MOST_UNROLLED:
                break
            entry = self._build(body, entry)
        return entry

    def _split(self, alphabet: int) -> list[int]:
        """Makes the places, and gives the number of each state's first."""
        kinds, firsts = [alphabet], []
        for mask in sorted({m for state in self._states for m in (state.before, state.after)}):
            finer = [part for kind in kinds for part in (kind & mask, kind & ~mask) if part]
            kinds = finer if len(finer) <= _MOST_KINDS else kinds
        # So that the shortest ways are of letters rather than of line breaks.
        kinds.sort(key=lambda kind: (not kind & WORD, -kind.bit_count()))
        for state in self._states:
            firsts.append(len(self.masks))
            for kind in kinds if state.takes else ():
                if mask := kind & (state.takes or 0):
                    self.masks.append(mask)
                    self._origins.append((state.targets[0], kind))
        return [*firsts, len(self.masks)]

    def _loop(self, states: range) -> Loop:
        places = range(self._first_place[states.start], self._first_place[states.stop])
        return Loop(places, union(self.masks[place] for place in places))

    def _closure(self, start: int, before: int) -> tuple[list[int], list[int]]:
        if (start, before) not in self._closures:
            places, matched = self._reach(start, before)
            unmatched = [place for place in places if self.masks[place] & ~matched]
            self._closures[start, before] = places, unmatched
        return self._closures[start, before]

    def _reach(self, start: int, before: int) -> tuple[list[int], int]:
        """The next places, and the next bytes before which the pattern has matched."""
        places: dict[int, None] = {}
        matched, waiting, seen = 0, [(start, _ANYTHING)], set()
        while waiting:
            number, allowed = way = waiting.pop()
            if way in seen:
                continue
            seen.add(way)
            state = self._states[number]
            if state.takes is not None:
                own = range(self._first_place[number], self._first_place[number + 1])
                places.update((place, None) for place in own if self.masks[place] & allowed)
            elif number == _MATCHED:
                matched |= allowed if allowed & _SURE else 0
            elif state.before & before:
                waiting += [(target, allowed & state.after) for target in reversed(state.targets)]
        return list(places), matched


def union(masks: Iterable[int]) -> int:
    total = 0
    for mask in masks:
        total |= mask
    return total


def _one_byte(body: Choice) -> int | None:
    sets = [b[0] for b in body.branches if len(b) == 1 and isinstance(b[0], frozenset)]
    return union(map(mask_of, sets)) if len(sets) == len(body.branches) else None
