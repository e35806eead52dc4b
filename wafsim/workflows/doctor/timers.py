"""How well this machine can time things."""

import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from wafsim.engines.native.cost_model.regex_time import yardstick_ns
from wafsim.engines.preemption import clock_step_ns, sees_pauses

_CLOCK_SOURCE = Path("/sys/devices/system/clocksource/clocksource0/current_clocksource")
_READINGS = 2000
_SPEED_SAMPLES = 200
_SLOW_READING_NS = 500
_STEADY = 1.15


@dataclass(frozen=True, slots=True)
class Timers:
    """`slowdown` is a fixed job's time at the 90th percentile, over its best."""

    quality: str
    source: str
    step_ns: int | None
    reading_ns: int
    sees_pauses: bool
    slowdown: float


def examine_timers() -> Timers:
    clock = time.perf_counter_ns
    reading_ns = round(median(-clock() + clock() for _ in range(_READINGS)))
    times = sorted(yardstick_ns(10) for _ in range(_SPEED_SAMPLES))
    slowdown = round(times[len(times) * 9 // 10] / times[0], 2)
    step_ns = clock_step_ns(clock)
    if step_ns is None or reading_ns > _SLOW_READING_NS or not sees_pauses():
        quality = "coarse"
    else:
        quality = "good" if slowdown <= _STEADY else "noisy"
    return Timers(quality, _source(), step_ns, reading_ns, sees_pauses(), slowdown)


def _source() -> str:
    try:
        return _CLOCK_SOURCE.read_text().strip()
    except OSError:
        return time.get_clock_info("perf_counter").implementation
