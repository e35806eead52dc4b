"""Finds *pumps*: texts that a pattern can take in more ways the more often they are repeated.

A text that leads round one loop in two ways takes exponential time. One that leads round a loop,
from there into a second and round that as well, takes polynomial time; the first loop can be
PCRE2's moving on to the next start. Whether PCRE2 avoids that work is left to the stopwatch.
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from wafsim.workflows.slow_rules.automaton import Automaton, Loop

_MOST_STEPS = 600_000
_MOST_STEPS_OF_ONE_SEARCH = 6_000
_PIVOTS_OF_A_LOOP = 8
_BEFORE_THE_VALUE = -1

_Node = TypeVar("_Node", bound=Hashable)
Masks = tuple[int, ...]


class Pump(NamedTuple):
    """A set for each byte. `loop_takes` has the bytes that would not end the last loop."""

    prefix: Masks
    pump: Masks
    loop_takes: int


class PumpFinder:
    """With `stops_at_match`, no start follows one that has matched."""

    def __init__(self, automaton: Automaton, stops_at_match: bool) -> None:
        self._graph, self._masks = automaton, automaton.masks
        self._after_start = automaton.after_no_match if stops_at_match else automaton.after
        self._steps_left = _MOST_STEPS
        self._parents = self._shortest_ways()
        self._reached: dict[tuple[int, int], set[int]] = {}
        self._pivots = [
            (place, loop)
            for loop in reversed(automaton.loops)
            for place in _spread([each for each in loop.places if each in self._parents])
        ]

    @property
    def is_exhausted(self) -> bool:
        return self._steps_left <= 0

    def pumps(self) -> Iterator[Pump]:
        graph = self._graph
        for place, loop in self._pivots:
            for pump in self._round_twice(place, loop), self._round(place, loop):
                if pump:
                    yield Pump(self._way_to(place), pump, loop.takes)
        starts = [(place, graph.restart) for place in graph.restart.places]
        for first, outer in starts + self._pivots:
            within_reach = self._reach(first, outer.takes)
            for second, inner in self._pivots:
                if second in within_reach and (pump := self._bridge(first, outer, second, inner)):
                    prefix = () if outer is graph.restart else self._way_to(first)
                    yield Pump(prefix, pump, inner.takes)

    def _round(self, place: int, loop: Loop) -> Masks | None:
        """A repeat in a repeat takes the same places in many ways, which the graph cannot show."""

        def moves(at: int) -> Iterator[tuple[int, int]]:
            return ((self._masks[p], p) for p in self._graph.after(at) if p in loop.places)

        return self._search(place, moves, place)

    def _round_twice(self, place: int, loop: Loop) -> Masks | None:
        def moves(node: tuple[int, int, bool]) -> Iterator[tuple[int, tuple[int, int, bool]]]:
            for mask, one, other in self._together(node[0], loop, node[1], loop):
                yield mask, (min(one, other), max(one, other), node[2] or one != other)

        return self._search((place, place, False), moves, (place, place, True))

    def _bridge(self, first: int, outer: Loop, second: int, inner: Loop) -> Masks | None:
        """One way stays in each loop, and a third crosses from the first to the second."""
        if first == second or second not in self._reach(first, outer.takes & inner.takes):
            return None
        after = self._after_start if outer is self._graph.restart else self._graph.after

        def moves(node: tuple[int, int, int]) -> Iterator[tuple[int, tuple[int, int, int]]]:
            crossing = after(node[1])
            for mask, one, other in self._together(node[0], outer, node[2], inner):
                self._steps_left -= len(crossing) // 4
                for place in crossing:
                    if shared := mask & self._masks[place]:
                        yield shared, (one, place, other)

        return self._search((first, first, second), moves, (first, second, second))

    def _together(
        self, one: int, ones: Loop, other: int, others: Loop
    ) -> Iterator[tuple[int, int, int]]:
        """The steps that two ways can take on the same byte, each in its loop."""
        masks, after = self._masks, self._graph.after
        theirs = [place for place in after(other) if place in others.places]
        for mine in filter(ones.places.__contains__, after(one)):
            self._steps_left -= 1 + len(theirs) // 4
            for place in theirs:
                if shared := masks[mine] & masks[place]:
                    yield shared, mine, place

    def _search(
        self, start: _Node, moves: Callable[[_Node], Iterable[tuple[int, _Node]]], goal: _Node
    ) -> Masks | None:
        """The shortest text of at least one byte."""
        floor = max(self._steps_left - _MOST_STEPS_OF_ONE_SEARCH, 0)
        waiting, seen = deque[tuple[_Node, Masks]]([(start, ())]), {start}
        while waiting and self._steps_left > floor:
            node, text = waiting.popleft()
            for mask, reached in moves(node):
                self._steps_left -= 1
                if reached == goal:
                    return (*text, mask)
                if reached not in seen:
                    seen.add(reached)
                    waiting.append((reached, (*text, mask)))
        return None

    def _reach(self, start: int, alphabet: int) -> set[int]:
        if (start, alphabet) not in self._reached:
            reached, waiting = set[int](), [start]
            while waiting and not self.is_exhausted:
                following = self._graph.after(waiting.pop())
                self._steps_left -= 1 + len(following) // 8
                new = [p for p in following if p not in reached and self._masks[p] & alphabet]
                reached.update(new)
                waiting += new
            self._reached[start, alphabet] = reached
        return self._reached[start, alphabet]

    def _shortest_ways(self) -> dict[int, int]:
        """The place before each that can be reached."""
        parents = dict.fromkeys(self._graph.first(), _BEFORE_THE_VALUE)
        waiting = deque(parents)
        while waiting:
            place = waiting.popleft()
            new = [each for each in self._graph.after(place) if each not in parents]
            parents.update(dict.fromkeys(new, place))
            waiting += new
        return parents

    def _way_to(self, place: int) -> Masks:
        way = []
        while place != _BEFORE_THE_VALUE:
            way.append(self._masks[place])
            place = self._parents[place]
        return tuple(reversed(way))


def _spread(places: list[int]) -> list[int]:
    return places[:: max(1, -(-len(places) // _PIVOTS_OF_A_LOOP))]
