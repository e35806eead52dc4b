"""Confidence intervals of the rules' shares, and the ranks that those leave open."""

import math
from collections.abc import Mapping
from typing import NamedTuple

# For 95% confidence.
_Z = 1.96
# Only pairs with a rule among this many costliest are compared, so that time stays linear.
_MOST_RANKED = 1000


class Standing(NamedTuple):
    """Where `rank_best` and `rank_worst` differ, the rule ties with others."""

    share_low: float
    share_high: float
    rank_best: int
    rank_worst: int


def interval(value: float, error: float) -> tuple[float, float]:
    """Of 95%, for a time with that standard error. However wide, it stays above 0."""
    return value * math.exp(-_Z * error / (value or 1)), value + _Z * error


def standings(
    costs: Mapping[str, int], errors: Mapping[str, int], total_ns: float
) -> dict[str, Standing]:
    """`errors` are standard errors of `costs`, and independent of each other."""
    ranked = sorted(errors, key=lambda rule: -costs[rule])
    estimates = [(costs[rule], errors[rule] ** 2) for rule in ranked]
    leaders = estimates[:_MOST_RANKED]
    all_variance = sum(variance for _, variance in estimates)
    result = {}
    for place, (rule, (ns, variance)) in enumerate(zip(ranked, estimates, strict=True)):
        share = ns / total_ns
        # A rule's own error moves the total too, and so does every other rule's.
        spread = (1 - share) ** 2 * variance + share**2 * (all_variance - variance)
        margin = _Z * math.sqrt(spread) / total_ns
        rivals = estimates if place < _MOST_RANKED else leaders
        gaps = [other - ns for other, its in rivals if (other - ns) ** 2 > _Z**2 * (variance + its)]
        costlier = sum(gap > 0 for gap in gaps)
        result[rule] = Standing(
            max(share - margin, 0.0),
            min(share + margin, 1.0),
            1 + costlier,
            len(ranked) - (len(gaps) - costlier),
        )
    return result
