"""How much slower the machine was in one run than in another, judged by work that both did."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

# The relative standard deviation of a shared machine's speed from one replay to another.
UNKNOWN_SPEED = 0.4
# How far, within one replay, the speed of some rules can differ from that of others, and the speed
# of one step of a rule from that of its other steps.
_OTHER_RULES = 0.12
_OTHER_STEPS = 0.08
_LEAST_ERROR = 0.01
# A control counts as no further off than this, so that a pause in it cannot move the estimate.
_LARGEST_LOG_RATIO = 0.7


class Control(NamedTuple):
    """The times of the same work in both runs. It is part of a rule that first took `whole_ns`."""

    before_ns: int
    after_ns: int
    whole_ns: int


@dataclass(frozen=True, slots=True)
class Speed:
    """The same work took `factor` times as long in the later run.

    `error` is the standard error of its logarithm, and `scatter` the standard deviation of a
    single control's. `share` is the part of the time that the controls took.
    """

    factor: float
    error: float
    scatter: float
    share: float


def speed_between(controls: Sequence[Control], total_ns: int) -> Speed:
    """`total_ns` is all the time of the first run."""
    controls = [each for each in controls if each.before_ns > 0 and each.after_ns > 0]
    timed = [(math.log(b / a), math.sqrt(a * b)) for a, b, _ in controls]
    if not timed:
        return Speed(1.0, UNKNOWN_SPEED, 0.0, 0.0)
    weight = sum(each for _, each in timed)
    middle = _weighted_median(timed, weight)
    offsets = [
        (max(-_LARGEST_LOG_RATIO, min(ratio - middle, _LARGEST_LOG_RATIO)), each / weight)
        for ratio, each in timed
    ]
    shift = sum(offset * part for offset, part in offsets)
    scatter = math.sqrt(sum((offset - shift) ** 2 * part for offset, part in offsets))
    # One over the number of equal controls that would tell as much.
    concentration = sum(part**2 for _, part in offsets)
    share = min(1.0, sum(each.before_ns for each in controls) / total_ns)
    reach = min(1.0, sum(each.whole_ns for each in controls) / total_ns)
    variance = (
        _LEAST_ERROR**2
        + (concentration + 1 - reach) * max(scatter, _OTHER_RULES) ** 2
        # The speed wanders within a long request, and neighbouring rules share their luck.
        + (scatter * share) ** 2
        + (_OTHER_STEPS * (reach - share)) ** 2
    )
    return Speed(math.exp(middle + shift), min(math.sqrt(variance), UNKNOWN_SPEED), scatter, share)


def _weighted_median(values: Sequence[tuple[float, float]], weight: float) -> float:
    below = 0.0
    for value, each in sorted(values):
        below += each
        if below >= weight / 2:
            return value
    return max(values)[0]
