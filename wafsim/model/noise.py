"""How far a rule's measured cost can be off, judged from requests that were measured twice.

The scatter has three parts. *Jitter* scales each measurement on its own, and *spikes*, such as
interrupts, add time at random; both average out over many requests. *Drift* moves one rule in all
requests for a while, as a neighbour's use of the caches does, and is taken not to. All are pooled
over the rules, and are relative to the machine's speed, which moves every rule alike.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Self

RuleTimes = Mapping[str, int]

# Of a larger relative error, the rest is a spike.
_LARGEST_JITTER = 0.25


@dataclass(frozen=True, slots=True)
class Noise:
    """Sums over comparisons, in which each rule weighs as much as its time."""

    comparisons: int = 0
    speed: float = 0.0
    time: float = 0.0
    jitter: float = 0.0
    spikes: float = 0.0
    drift: float = 0.0
    drift_weight: float = 0.0

    @classmethod
    def between(cls, first: Sequence[RuleTimes], second: Sequence[RuleTimes]) -> Self:
        """From two passes over the same requests."""
        before, after = (sum(sum(times.values()) for times in each) for each in (first, second))
        if not (before and after):
            return cls()
        factor = math.sqrt(after / before)
        pairs: dict[str, list[tuple[float, float]]] = {}
        for one, other in zip(first, second, strict=True):
            for rule, ns in one.items():
                if ns and (again := other.get(rule)):
                    pairs.setdefault(rule, []).append((ns * factor, again / factor))
        sums = map(sum, zip(*map(_sums_for_rule, pairs.values()), strict=True))
        return cls(1, math.log(after / before) ** 2 / 2, *sums)

    def __add__(self, other: Self) -> Self:
        return type(self)(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def speed_variation(self) -> float | None:
        """The relative standard deviation of the machine's speed."""
        return math.sqrt(self.speed / self.comparisons) if self.comparisons else None

    def variance(self, total_ns: int, squares: float) -> float:
        """Of a rule's total. `squares` sums the square of its time in each request."""
        if not self.time:
            return 0.0
        drift = max(self.drift, 0.0) / self.drift_weight if self.drift_weight > 0 else 0.0
        return (self.jitter * squares + self.spikes * total_ns) / self.time + drift * total_ns**2


def _sums_for_rule(pairs: Sequence[tuple[float, float]]) -> tuple[float, ...]:
    times, errors, spikes = [], [], 0.0
    for first, second in pairs:
        # A difference holds the errors of two measurements. Noise only adds to the smaller time.
        time, error = min(first, second), (first - second) / math.sqrt(2)
        jitter = math.copysign(min(abs(error), _LARGEST_JITTER * time), error)
        times.append(time)
        errors.append(jitter)
        spikes += error**2 - jitter**2
    total = sum(times)
    jitters = sum(error**2 / time for error, time in zip(errors, times, strict=True))
    return total, jitters, spikes, _cross_products(errors) / total, _cross_products(times) / total


def _cross_products(numbers: Sequence[float]) -> float:
    return sum(numbers) ** 2 - sum(number**2 for number in numbers)
