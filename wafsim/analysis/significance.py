"""Means of a few noisy measurements, with intervals from Student's t."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

# The scatter that is expected counts as much as this many measurements. Two that happen to agree
# then give no narrow interval, and many overrule the expectation.
_EXPECTATION_WEIGHT = 4
_HALVINGS = 60


@dataclass(frozen=True, slots=True)
class Estimate:
    mean: float
    error: float
    freedom: int

    @classmethod
    def of(cls, values: Sequence[float], expected_variance: float) -> Self:
        """`values` are independent, and `expected_variance` is that of one of them."""
        mean, freedom = statistics.fmean(values), _EXPECTATION_WEIGHT + len(values) - 1
        squares = sum((value - mean) ** 2 for value in values)
        variance = (_EXPECTATION_WEIGHT * expected_variance + squares) / freedom
        return cls(mean, math.sqrt(variance / len(values)), freedom)

    def low(self, risk: float) -> float:
        """The true value lies below this with a chance of `risk`."""
        return self.mean - t_quantile(risk, self.freedom) * self.error

    def high(self, risk: float) -> float:
        return self.mean + t_quantile(risk, self.freedom) * self.error


@cache
def t_quantile(tail: float, freedom: int) -> float:
    """The value that Student's t exceeds with the chance `tail`."""
    low, high = 0.0, math.pi / 2
    for _ in range(_HALVINGS):
        angle = (low + high) / 2
        low, high = (angle, high) if _within(angle, freedom) < 1 - 2 * tail else (low, angle)
    return math.sqrt(freedom) * math.tan(high)


def _within(angle: float, freedom: int) -> float:
    """The chance that |t| < sqrt(freedom) * tan(angle), a finite series in the cosine."""
    is_odd = freedom % 2
    series, term = 0.0, math.cos(angle) if is_odd else 1.0
    for power in range(is_odd, freedom - 1, 2):
        series += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    series *= math.sin(angle)
    return (angle + series) * 2 / math.pi if is_odd else series
