"""Notices when the operating system took the processor away during a measurement."""

import time
from collections.abc import Callable
from functools import cache
from itertools import pairwise

ATTEMPTS = 3

_SLACK_NS = 30_000
_READINGS = 20


def clock_step_ns(clock: Callable[[], int]) -> int | None:
    """The smallest change between readings in quick succession, or None if there was none."""
    readings = [clock() for _ in range(_READINGS)]
    return min(
        (after - before for before, after in pairwise(readings) if after > before), default=None
    )


@cache
def sees_pauses() -> bool:
    """Windows and some sandboxes count a thread's time in ticks of 10 ms or more."""
    return (clock_step_ns(time.thread_time_ns) or _SLACK_NS) < _SLACK_NS


class PreemptionWatch:
    def __init__(self) -> None:
        self._cpu = time.thread_time_ns()
        self._wall = time.perf_counter_ns()

    def paused_ns(self) -> int:
        """How long the thread has been off the processor, or 0 if that is too little to tell."""
        wall = time.perf_counter_ns() - self._wall
        cpu = time.thread_time_ns() - self._cpu
        return wall - cpu if sees_pauses() and wall - cpu > _SLACK_NS + cpu // 50 else 0
