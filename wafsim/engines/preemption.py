"""Notices when the operating system took the processor away during a measurement."""

import sys
import time

ATTEMPTS = 3

# Windows counts a thread's time in ticks of 16 ms, which is too coarse to tell.
_CAN_TELL = sys.platform != "win32"
_SLACK_NS = 30_000


class PreemptionWatch:
    def __init__(self) -> None:
        self._cpu = time.thread_time_ns()
        self._wall = time.perf_counter_ns()

    def was_preempted(self) -> bool:
        wall = time.perf_counter_ns() - self._wall
        cpu = time.thread_time_ns() - self._cpu
        return _CAN_TELL and wall - cpu > _SLACK_NS + cpu // 50
