"""What PCRE2's own count of steps says about an input. It is the same on any machine."""

import math
from collections.abc import Callable
from functools import cache, cached_property

from wafsim.engines.native.operators.patterns import PCRE2_DEFAULT_LIMIT
from wafsim.workflows.slow_rules.stopwatch import Reading, Stopwatches

_FACTOR = 64
_LIMITS = (300, 300 * _FACTOR, 300 * _FACTOR**2)
_MOST_STARTS = 64
_QUICK_NS, _MOST_NS = 2_000_000, 200_000_000
_FAR = 16
# The gap between two of the limits grows by this much for a polynomial of degree 10.
_WIDENING = 1.5


class StepCounts:
    """`text` gives what the operator sees at a count of pumps, of which `known` are soon searched.

    Only the start that takes most steps is followed. It is within the first `head` bytes.
    """

    def __init__(
        self,
        stopwatches: Stopwatches,
        text: Callable[[int], bytes],
        known: int,
        head: int,
        always_searches: bool = False,
    ) -> None:
        self._text, self._known, self._head = cache(text), known, head
        self._stopwatch = cache(lambda limits: stopwatches.one_start(limits, always_searches))

    def exponent(self, most: int) -> float | None:
        """Of the count in the steps: infinite for exponential growth, None if they are few."""
        counts = []
        for limit in _LIMITS:
            count, reading = self._towards((limit,), 1, most, _MOST_NS)
            if not reading.gave_up:
                return None
            counts.append(self._shortest((limit,), count // 2, count, 50))
        first, second, third = counts
        if third - second <= _WIDENING * (second - first) + 1:
            return math.inf
        return math.log(_FACTOR, third / second)

    def limit_within(self, limits: tuple[int, ...], most: int) -> tuple[int | None, Reading | None]:
        """A count up to `most` that gives up. Or else, if none does, the longest search made."""
        known = self._known
        count, reading = self._towards(limits, known, min(most, _FAR * known), _QUICK_NS)
        if not (reading.gave_up or reading.out_of_memory):
            # Steps that stay within their share of the limit here do so at any length.
            share = max((limits or (PCRE2_DEFAULT_LIMIT,))[0] * count // most, 1)
            if count == most or not self._read((share,), count).gave_up:
                return None, reading
            count, reading = self._towards(limits, min(2 * count, most), most, _MOST_NS)
        if reading.gave_up:
            return self._shortest(limits, max(count // 2, known), count, 4), None
        return None, reading if count == most and not reading.out_of_memory else None

    def _towards(
        self, limits: tuple[int, ...], count: int, most: int, most_ns: int
    ) -> tuple[int, Reading]:
        """Doubles the count until the search gives up or is long, or `most` is reached."""
        while True:
            reading = self._read(limits, count)
            if count >= most or reading.gave_up or reading.out_of_memory or reading.ns > most_ns:
                return count, reading
            count = min(2 * count, most)

    def _shortest(self, limits: tuple[int, ...], missed: int, hit: int, precision: int) -> int:
        """The least count that gives up, to one part in `precision`."""
        while hit - missed > max(1, hit // precision):
            middle = (hit + missed) // 2
            hit, missed = (middle, missed) if self._read(limits, middle).gave_up else (hit, middle)
        return hit

    def _read(self, limits: tuple[int, ...], count: int) -> Reading:
        text = self._text(count)
        reading: Reading = self._stopwatch(limits)(text, min(self._start, len(text)))
        return reading

    @cached_property
    def _start(self) -> int:
        text = self._text(self._known)
        starts = range(min(self._head, _MOST_STARTS, len(text)))
        limits = reversed(_LIMITS[:2])
        heavy = (s for n in limits for s in starts if self._stopwatch((n,))(text, s).gave_up)
        return next(heavy, 0)
