"""Finds *pumps*: texts that a pattern can take in more ways the more often they are repeated.

A text that leads round one loop in two ways takes exponential time. One that leads round a loop,
from there into a second and round that as well, takes polynomial time; the first loop can be
PCRE2's moving on to the next start. Whether PCRE2 avoids that work is left to the stopwatch.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cache
from typing import NamedTuple, TypeVar

from wafsim.workflows.slow_rules.automaton import Automaton, Loop

_MOST_STEPS = 400_000
_MOST_STEPS_OF_ONE_SEARCH = 4_000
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
        self._before = defaultdict[int, list[int]](list)
        self._parents = self._explore()
        self._together, self._leading_to = cache(self._side_by_side), cache(self._ancestors)
        self._pivots = [
            (place, loop)
            for loop in reversed(automaton.loops)
            for place in _spread([each for each in loop.places if each in self._parents])
        ]

    @property
    def is_exhausted(self) -> bool:
        return self._steps_left <= 0

    def pumps(self) -> Iterator[Pump]:
        """The worst kind is first."""
        for place, loop in self._pivots:
            for pump in self._round_twice(place, loop), self._round(place, loop):
                if pump:
                    yield Pump(self._way_to(place), pump, loop.takes)
        restart = self._graph.restart
        for firsts in [(place, restart) for place in restart.places], self._pivots:
            for second, inner in self._pivots:
                ancestors = self._leading_to(second, inner.takes)
                for first, outer in (each for each in firsts if each[0] in ancestors):
                    if pump := self._bridge(first, outer, second, inner):
                        prefix = () if outer is restart else self._way_to(first)
                        yield Pump(prefix, pump, inner.takes)

    def _round(self, place: int, loop: Loop) -> Masks | None:
        """A repeat in a repeat takes the same places in many ways, which the graph cannot show."""

        def moves(at: int) -> Iterator[tuple[int, int]]:
            return ((self._masks[p], p) for p in self._graph.after(at) if p in loop.places)

        return self._search(place, moves, place)

    def _round_twice(self, place: int, loop: Loop) -> Masks | None:
        def moves(node: tuple[int, int, bool]) -> Iterator[tuple[int, tuple[int, int, bool]]]:
            for mask, one, other in self._together(node[0], loop.places, node[1], loop.places):
                yield mask, (min(one, other), max(one, other), node[2] or one != other)

        return self._search((place, place, False), moves, (place, place, True))

    def _bridge(self, first: int, outer: Loop, second: int, inner: Loop) -> Masks | None:
        """One way stays in each loop, and a third crosses from the first to the second."""
        on_the_way = self._leading_to(second, outer.takes & inner.takes)
        if first == second or first not in on_the_way:
            return None
        after = self._after_start if outer is self._graph.restart else self._graph.after
        ahead = cache(lambda at: [(self._masks[p], p) for p in on_the_way.intersection(after(at))])

        def moves(node: tuple[int, int, int]) -> list[tuple[int, tuple[int, int, int]]]:
            crossing = ahead(node[1])
            return [
                (mask & takes, (one, place, other))
                for mask, one, other in self._together(node[0], outer.places, node[2], inner.places)
                for takes, place in crossing
                if mask & takes
            ]

        return self._search((first, first, second), moves, (first, second, second))

    def _side_by_side(
        self, one: int, ones: range, other: int, others: range
    ) -> list[tuple[int, int, int]]:
        """The steps that two ways can take on the same byte, each among its own places."""
        masks, after = self._masks, self._graph.after
        mine = [place for place in after(one) if place in ones]
        theirs = [place for place in after(other) if place in others]
        self._steps_left -= len(mine) * len(theirs) // 8
        return [(masks[a] & masks[b], a, b) for a in mine for b in theirs if masks[a] & masks[b]]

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

    def _ancestors(self, goal: int, alphabet: int) -> set[int]:
        """The places that lead to it on bytes of the alphabet, and itself."""
        found, waiting = {goal}, [goal]
        while waiting and not self.is_exhausted:
            before = self._before[waiting.pop()]
            self._steps_left -= 1 + len(before) // 16
            new = [p for p in before if p not in found and self._masks[p] & alphabet]
            found.update(new)
            waiting += new
        return found

    def _explore(self) -> dict[int, int]:
        """For each place that can be reached, the one before it on a shortest way."""
        parents = dict.fromkeys(self._graph.first(), _BEFORE_THE_VALUE)
        waiting = deque(parents)
        while waiting:
            place = waiting.popleft()
            for following in self._graph.after(place):
                self._before[following].append(place)
                if following not in parents:
                    parents[following] = place
                    waiting.append(following)
        return parents

    def _way_to(self, place: int) -> Masks:
        way = []
        while place != _BEFORE_THE_VALUE:
            way.append(self._masks[place])
            place = self._parents[place]
        return tuple(reversed(way))


def _spread(places: list[int]) -> list[int]:
    return places[:: max(1, -(-len(places) // _PIVOTS_OF_A_LOOP))]
