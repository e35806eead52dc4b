"""What a worker tells of one pattern."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from wafsim.model.slow_rules import Growth
from wafsim.workflows.slow_rules.recipe import Recipe
from wafsim.workflows.slow_rules.stopwatch import Reading

LONGEST_SEARCH_NS = 2 * 10**9


@dataclass(frozen=True, slots=True)
class Measurement:
    """`sent` becomes `wanted` by the transformations, and `readings` are by its count of pumps.

    If it `escapes_limit`, no length reaches the match limit. If it `carries_on`, nothing else was
    found to end the growth before the size limit either. At `outgrown` pumps, which may not have
    been timed, the interpreter takes over.
    """

    sent: Recipe
    wanted: Recipe
    growth: Growth
    exponent: float | None
    readings: dict[int, Reading]
    escapes_limit: bool = False
    carries_on: bool = False
    outgrown: int | None = None

    @property
    def power(self) -> float:
        """The exponent, which is infinite for exponential growth."""
        return self.exponent or math.inf


class Interim(NamedTuple):
    """What holds if the worker is ended now. If it `presumes`, it holds only if the next search is
    ended for having used `LONGEST_SEARCH_NS`.
    """

    measurement: Measurement | None = None
    presumes: bool = False


InterimListener = Callable[[Interim], None]
