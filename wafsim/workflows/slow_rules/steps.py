"""What PCRE2's own count of steps says about an input. It is the same on any machine.

The match limit holds for each start of a search, so only the start with most steps is followed.
"""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

from wafsim.engines.native.operators.patterns import PCRE2_DEFAULT_LIMIT
from wafsim.workflows.slow_rules.stopwatch import Limits, Reading

_FACTOR = 32
_LIMITS = (500, 500 * _FACTOR, 500 * _FACTOR**2)
# From one of those limits to the next, the gap in the count grows so much at degree 10.
_WIDENING = 1.4
_MOST_STARTS = 64
_MARGIN = 1.1
_MOST_PUMPS = 2**20
_QUICK_NS, _MOST_NS = 4_000_000, 150_000_000
# A repeat that fills the JIT's stack at all has done so by this many rounds.
_PAST_JIT_STACK = 4096


class LimitSearch(NamedTuple):
    """`hit` is a count that gives up. If the input `escapes`, none does; and at `outgrown` it
    outgrows the JIT's stack.
    """

    hit: int | None = None
    escapes: bool = False
    outgrown: int | None = None


def share_of(limits: Limits, count: int, most: int) -> Limits:
    """Steps within this at `count` grow at most linearly, and reach no limit by `most`."""
    return (max(min(limits, default=PCRE2_DEFAULT_LIMIT) * count // most, 1),)


def least_count(holds: Callable[[int], bool], most: int, precision: int = 50) -> int | None:
    """The least up to `most` for which it holds, to one part in `precision`."""
    missed, hit = 0, 1
    while not holds(hit):
        if hit >= most:
            return None
        missed, hit = hit, min(2 * hit, most)
    return _narrowed(holds, missed, hit, precision)


def _narrowed(holds: Callable[[int], bool], missed: int, hit: int, precision: int) -> int:
    while hit - missed > max(1, hit // precision):
        middle = (hit + missed) // 2
        hit, missed = (middle, missed) if holds(middle) else (hit, middle)
    return hit


class StepCounts:
    """`read` takes limits, a count of pumps and an offset, which is within the first `head` bytes.

    `known` pumps are soon searched, and `most` fit the size limit.
    """

    def __init__(
        self, read: Callable[[Limits, int, int], Reading], head: int, known: int, most: int
    ) -> None:
        self._read_at, self._head, self._known, self._most = read, head, known, most

    def exponent(self) -> float | None:
        """Of the count in the steps: infinite for exponential growth, None if they are few."""
        most = min(self._most, 2 * self._known)
        first, second, third = (self._least(limit, most) for limit in _LIMITS)
        if not third:
            return None
        if third - second <= _WIDENING * (second - first) + 1:
            return math.inf
        return math.log(_FACTOR, third / second)

    def foreseen_hit(self, limits: Limits, power: float) -> int | None:
        """From two lower limits, a count that should give up, if its search is soon done."""
        lower, higher = (self._least(limit, self._known) for limit in _LIMITS[1:])
        if not (lower and higher):
            return None
        factors = math.log(min(limits, default=PCRE2_DEFAULT_LIMIT) / _LIMITS[2], _FACTOR)
        count = math.ceil(_MARGIN * higher * (higher / lower) ** factors)
        ns = self._read_at(limits, self._known, self._start).ns * (count / self._known) ** power
        return count if self._known < count <= self._most and ns < 2 * _MOST_NS else None

    def limit_within(self, limits: Limits, share_suffices: bool, power: float) -> LimitSearch:
        """`share_suffices` if the `known` pumps stay within their `share` of the limit. The time
        grows with no more than that `power`.
        """
        count, reading = self._known, self._read_at(limits, self._known, self._start)
        outgrew_jit = reading.outgrew_jit
        while count < self._most and not reading.is_cut_short:
            # The interpreter counts other steps than the JIT.
            if reading.outgrew_jit != outgrew_jit or not share_suffices:
                share = share_of(limits, count, self._most)
                share_suffices = count > self._known and not self._gives_up(share, count)
                outgrew_jit = reading.outgrew_jit
            if share_suffices and (count >= _PAST_JIT_STACK or outgrew_jit):
                break
            # What grows faster is soon ended by the limit.
            if reading.ns * 2 ** min(power, 3) > _MOST_NS or count > _MOST_PUMPS:
                return LimitSearch()
            count = min(2 * count, self._most)
            reading = self._read_at(limits, count, self._start)
        if not reading.gave_up:
            return LimitSearch(
                None, not reading.out_of_memory, count if reading.outgrew_jit else None
            )
        precision = 50 if reading.ns < _QUICK_NS else 3
        missed = max(count // 2, self._known)
        return LimitSearch(_narrowed(partial(self._gives_up, limits), missed, count, precision))

    def _least(self, limit: int, most: int) -> int:
        """0 if no count gives up."""
        return least_count(partial(self._gives_up, (limit,)), most) or 0

    def _gives_up(self, limits: Limits, count: int) -> bool:
        return self._read_at(limits, count, self._start).gave_up

    @cached_property
    def _start(self) -> int:
        starts = range(min(self._head, _MOST_STARTS))
        limits = _LIMITS[1], _LIMITS[0] // 4
        heavy = (s for n in limits for s in starts if self._read_at((n,), self._known, s).gave_up)
        return next(heavy, 0)
