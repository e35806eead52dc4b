"""Means of a few noisy measurements, with intervals from Student's t."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

# The scatter that is expected counts as much as this many measurements. Two that happen to agree
# then give no narrow interval, and many overrule the expectation.
_EXPECTATION_WEIGHT = 4
_HALVINGS = 60
_LARGEST_LOGARITHM = 30


@dataclass(frozen=True, slots=True)
class Estimate:
    """`center` and `error` may be of logarithms, but `mean` and the bounds never are."""

    center: float
    error: float
    freedom: int
    is_logarithmic: bool = False

    @classmethod
    def of(cls, values: Sequence[float], expected_variance: float) -> Self:
        """`values` are independent, and `expected_variance` is that of one of them."""
        mean, freedom = statistics.fmean(values), _EXPECTATION_WEIGHT + len(values) - 1
        squares = sum((value - mean) ** 2 for value in values)
        variance = (_EXPECTATION_WEIGHT * expected_variance + squares) / freedom
        return cls(mean, math.sqrt(variance / len(values)), freedom)

    @classmethod
    def of_changes(cls, changes: Sequence[float], expected_variance: float) -> Self:
        """For relative changes, in which a doubling and a halving must cancel out."""
        estimate = cls.of(list(map(math.log1p, changes)), expected_variance)
        return replace(estimate, is_logarithmic=True)

    @property
    def mean(self) -> float:
        return self._at(0)

    def low(self, risk: float) -> float:
        """The true value lies below this with a chance of `risk`."""
        return self._at(-t_quantile(risk, self.freedom))

    def high(self, risk: float) -> float:
        return self._at(t_quantile(risk, self.freedom))

    def _at(self, errors: float) -> float:
        value = self.center + errors * self.error
        return math.expm1(min(value, _LARGEST_LOGARITHM)) if self.is_logarithmic else value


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
