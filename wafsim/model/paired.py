"""Requests that were timed under two rule sets at once."""

from dataclasses import dataclass

from wafsim.model.noise import RuleTimes


@dataclass(frozen=True, slots=True)
class Timing:
    cost_ns: int
    rule_ns: RuleTimes


@dataclass(frozen=True, slots=True)
class PairedRequest:
    """`weight` is how many requests of the traffic it stands for.

    `passes` has its times before and after the change, by the number of the pass that took both.
    """

    weight: float
    passes: dict[int, tuple[Timing, Timing]]
