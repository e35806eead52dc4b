"""Shares out time among groups of requests so that their total is known best, after Neyman."""

import math
from collections.abc import Sequence
from typing import NamedTuple

_HALVINGS = 40
# The rate of sampling lies within so many doublings of 1.
_DOUBLINGS = 100.0
_MOST_CAPS = 4


class Claim(NamedTuple):
    """`scatter` is the group's requests times their standard deviation. Each takes `seconds`. Of
    the `available` ones, some are `tried`.
    """

    scatter: float
    seconds: float
    tried: int
    available: int
    batch_size: int

    def more(self, rate: float, overhead: float) -> int:
        """None, unless they are worth a batch."""
        more = min(int(rate * self.scatter / math.sqrt(self.seconds)), self.available) - self.tried
        return more if more > 0 and more * self.seconds >= overhead else 0

    def time_for(self, more: int, overhead: float) -> float:
        return more * self.seconds + math.ceil(more / self.batch_size) * overhead


def allocate(claims: Sequence[Claim], seconds: float, overhead: float) -> list[int]:
    """How many more of each group to time. A batch takes `overhead` besides its requests."""
    claims = list(claims)
    for _ in range(_MOST_CAPS):
        fitting, excessive = _around(claims, seconds, overhead)
        # Where one more slow request is what does not fit, the others can use its time.
        steps = [(b - a) * c.seconds for a, b, c in zip(fitting, excessive, claims, strict=True)]
        place = steps.index(max(steps))
        claims[place] = claims[place]._replace(available=claims[place].tried + fitting[place])
    return fitting


def _around(claims: list[Claim], seconds: float, overhead: float) -> tuple[list[int], list[int]]:
    """The counts at the highest rate that fits, and at the lowest that does not."""

    def counts(doublings: float) -> list[int]:
        return [each.more(2**doublings, overhead) for each in claims]

    low, high = -_DOUBLINGS, _DOUBLINGS
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        pairs = zip(claims, counts(middle), strict=True)
        fits = sum(each.time_for(more, overhead) for each, more in pairs) <= seconds
        low, high = (middle, high) if fits else (low, middle)
    return counts(low), counts(high)
