"""Times one input at growing lengths, and reads the growth from that.

Each length is chosen from the last two, so that its search takes about four times as long.
"""

import math
from collections.abc import Callable
from itertools import pairwise

from wafsim.workflows.slow_rules.stopwatch import Reading

_TOO_SHORT_NS, _ENOUGH_NS, _MOST_NS = 10_000, 5_000_000, 120_000_000
_STEP_IN_TIME = 4
_STEEP = 2.7
_JUDGED = 3
_ROUNDS, _MOST_ROUNDS = 2, 5
# More rounds follow while the exponents of the steps differ by more than this share.
_AGREEMENT = 0.2
_LEAST_EXPONENT, _LEAST_EXPONENT_OF_A_STEP = 1.6, 1.4
# Between these exponents, a linear part may still hide a quadratic one.
_MIXED = 1.25, 1.8
_PAST_A_BOUND = 8
# Growth that does not show by so many pumps is not worth the name.
_MOST_PUMPS = 16_384
_FIRST_LONG_STEP = 256


class Ladder:
    """`read` takes a count of pumps, and `most` of them fit the size limit."""

    def __init__(self, read: Callable[[int], Reading], most: int) -> None:
        self.readings: dict[int, Reading] = {}
        self._read, self._most = read, most

    def climb(self, largest_bound: int = 0) -> None:
        """Where it can, to well past `largest_bound`, after which a counted repeat is linear."""
        count, past_bounds = 1, _PAST_A_BOUND * largest_bound
        most = min(self._most, max(_MOST_PUMPS, past_bounds))
        while not (reading := self.measure(count)).is_cut_short and count < most:
            alike = sum(r.outgrew_jit == reading.outgrew_jit for r in self.readings.values())
            is_mixed = _MIXED[0] < self.exponent < _MIXED[1]
            is_clear = alike >= _JUDGED and count >= past_bounds and not is_mixed
            enough = _ENOUGH_NS if is_clear else _MOST_NS / _STEP_IN_TIME
            # Twice, so that a pause of the machine does not end the climb.
            if reading.ns > enough and self.measure(count).ns > enough:
                return
            count = self._next(count, most)

    def approach(self, goal: int) -> bool:
        """Climbs to `goal` in long steps. False if the time turns out too long for that."""
        count = min(max(self.readings, default=_FIRST_LONG_STEP), goal)
        while self.measure(count).ns * goal / count < _MOST_NS:
            if count == goal:
                return True
            count = min(_STEP_IN_TIME * count, goal)
        return False

    def measure(self, count: int) -> Reading:
        """The least of all times at that count."""
        reading = self._read(count)
        self.readings[count] = reading = min(reading, self.readings.get(count, reading))
        return reading

    def confirmed_exponent(self) -> float | None:
        """None unless each of the last steps is faster than linear: one jump in speed is not.

        They are timed again in turns, so that a change in the machine's speed meets them all.
        """
        for done in range(1, _MOST_ROUNDS + 1):
            for count in self._judged():
                self.measure(count)
            steps = [self._slope(*pair) for pair in pairwise(self._judged())] or [0]
            if done >= _ROUNDS and max(steps) - min(steps) < _AGREEMENT * max(steps):
                break
        is_steady = min(steps) > _LEAST_EXPONENT_OF_A_STEP
        return self.exponent if is_steady and self.is_superlinear else None

    def reach_limit(self) -> None:
        """Times the longest input too, if that is soon done."""
        count, reading = self.top
        foreseen = math.log(reading.ns) + self.exponent * math.log(self._most / count)
        if count < self._most and foreseen < math.log(_MOST_NS):
            self.measure(self._most)

    @property
    def top(self) -> tuple[int, Reading]:
        return max(self.readings.items())

    @property
    def exponent(self) -> float:
        """Of the count in the time. Infinite if too few lengths could be timed."""
        judged = self._judged()
        return self._slope(judged[0], judged[-1]) if judged else math.inf

    @property
    def is_superlinear(self) -> bool:
        return _LEAST_EXPONENT < self.exponent < math.inf

    def _judged(self) -> list[int]:
        """The last counts that were all interpreted, or else all compiled."""
        for outgrew_jit in (True, False):
            counts = [
                count
                for count, reading in sorted(self.readings.items())
                if reading.outgrew_jit == outgrew_jit and not reading.is_cut_short
            ][-_JUDGED:]
            if len(counts) == _JUDGED and self.readings[counts[0]].ns > _TOO_SHORT_NS:
                return counts
        return []

    def _slope(self, shorter: int, longer: int) -> float:
        return math.log(self.readings[longer].ns / self.readings[shorter].ns, longer / shorter)

    def _next(self, count: int, most: int) -> int:
        counts = sorted(self.readings)
        is_timed = counts[1:] and self.readings[count].ns > _TOO_SHORT_NS
        exponent = self._slope(counts[-2], count) if is_timed else 0
        # Quadratic growth still doubles when noise adds to it: short steps make noise count more.
        factor = _STEP_IN_TIME ** (1 / exponent) if exponent > _STEEP else 2
        following = max(count + 1, int(count * factor))
        return most if following * math.sqrt(factor) > most else following
