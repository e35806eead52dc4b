"""Times one input at growing lengths, and reads the growth from that.

No length is tried whose time cannot be foreseen from the last two, so no search takes long.
"""

import math
from collections.abc import Callable
from itertools import pairwise

from wafsim.workflows.slow_rules.stopwatch import Reading

_ENOUGH_NS = 6_000_000
_MOST_NS = 150_000_000
_TOO_SHORT_NS = 10_000
_STEP_IN_TIME = 4
_JUDGED = 3
_ROUNDS = 2
_LEAST_EXPONENT = 1.6
_LEAST_EXPONENT_OF_A_STEP = 1.4
_PAST_A_BOUND = 8


class Ladder:
    """`read` takes a count of pumps, and `most` of them fit the size limit."""

    def __init__(self, read: Callable[[int], Reading], most: int) -> None:
        self.readings: dict[int, Reading] = {}
        self._read, self._most = read, most

    def climb(self, largest_bound: int = 0) -> None:
        """Where it can, to well past `largest_bound`, after which a counted repeat is linear."""
        count = 1
        while True:
            reading = self.measure(count)
            if reading.gave_up or reading.out_of_memory or count >= self._most:
                break
            if reading.ns > _ENOUGH_NS:
                # A pause of the machine must not end the climb.
                reading = self.measure(count)
            in_this_mode = sum(r.interpreted == reading.interpreted for r in self.readings.values())
            is_clear = in_this_mode >= _JUDGED and count >= _PAST_A_BOUND * largest_bound
            if reading.ns > (_ENOUGH_NS if is_clear else _MOST_NS / _STEP_IN_TIME):
                break
            count = self._next(count)
        self.repeat(_ROUNDS)

    def measure(self, count: int) -> Reading:
        """The least of all times at that count."""
        reading = self._read(count)
        self.readings[count] = reading = min(reading, self.readings.get(count, reading))
        return reading

    def repeat(self, rounds: int) -> None:
        """In turns, so that a change in the machine's speed meets all lengths."""
        for count in self._judged() * rounds:
            self.measure(count)

    def reach_limit(self) -> None:
        """Times the longest input too, if that is soon done."""
        count, reading = self.top
        if count < self._most and not (reading.gave_up or reading.out_of_memory):
            foreseen = math.log(reading.ns) + (self.exponent or 1) * math.log(self._most / count)
            if foreseen < math.log(_MOST_NS):
                self.measure(self._most)

    @property
    def top(self) -> tuple[int, Reading]:
        return max(self.readings.items())

    @property
    def exponent(self) -> float | None:
        """Of the count in the time, over the longest inputs. None if too few could be timed."""
        judged = self._judged()
        return self._slope(judged[0], judged[-1]) if judged else None

    @property
    def is_superlinear(self) -> bool:
        """Each of the last steps must show it, so that one jump in speed does not."""
        steps = [self._slope(*pair) for pair in pairwise(self._judged())]
        is_steady = min(steps, default=0) > _LEAST_EXPONENT_OF_A_STEP
        return is_steady and (self.exponent or 0) > _LEAST_EXPONENT

    def _judged(self) -> list[int]:
        """The last counts that were all interpreted, or else all compiled."""
        for interpreted in (True, False):
            counts = [
                count
                for count, r in sorted(self.readings.items())
                if r.interpreted == interpreted and not (r.gave_up or r.out_of_memory)
            ][-_JUDGED:]
            if len(counts) == _JUDGED and self.readings[counts[0]].ns > _TOO_SHORT_NS:
                return counts
        return []

    def _slope(self, shorter: int, longer: int) -> float:
        return math.log(self.readings[longer].ns / self.readings[shorter].ns, longer / shorter)

    def _next(self, count: int) -> int:
        counts = sorted(self.readings)
        is_timed = counts[1:] and self.readings[count].ns > _TOO_SHORT_NS
        exponent = self._slope(counts[-2], count) if is_timed else 0
        # Quadratic growth with noise still doubles: short steps would make the noise count more.
        factor = _STEP_IN_TIME ** (1 / exponent) if exponent > 2.7 else 2
        following = max(count + 1, int(count * factor))
        is_last = following * math.sqrt(factor) > self._most
        return self._most if is_last else following
