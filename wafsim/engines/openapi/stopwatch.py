"""Times the steps of the checks. Its own bookkeeping falls between two readings of the clock."""

import time
from collections.abc import Callable
from statistics import median
from typing import Literal, NamedTuple

Part = Literal["routing", "parameters", "parsing", "validation"]

_CALIBRATION_LAPS = 2000


class Step(NamedTuple):
    """`name` tells the kinds of parsing apart."""

    part: Part
    name: str = ""


ROUTING = Step("routing")
PARAMETERS = Step("parameters")
VALIDATION = Step("validation")

# A step, the bytes that it read, and its time.
Lap = tuple[Step, int, int]


class Stopwatch:
    def __init__(self, clock: Callable[[], int] = time.perf_counter_ns) -> None:
        self._clock = clock
        self.start(ROUTING)

    def start(self, step: Step, size: int = 0) -> None:
        self._laps: list[Lap] = []
        self._step, self._size = step, size
        self._began = self._clock()

    def switch(self, step: Step, size: int = 0) -> None:
        now = self._clock()
        self._laps.append((self._step, self._size, now - self._began))
        self._step, self._size = step, size
        self._began = self._clock()

    def stop(self) -> list[Lap]:
        now = self._clock()
        self._laps.append((self._step, self._size, now - self._began))
        return self._laps

    def calibrate(self) -> int:
        """The time of a lap in which nothing is done."""
        self.start(ROUTING)
        for _ in range(_CALIBRATION_LAPS):
            self.switch(ROUTING)
        return int(median(ns for _, _, ns in self.stop()))
