"""What the search for slow rules found. Field names are the keys of the JSON.

Lengths are in bytes, before the rule's transformations. Times are the processor time of the
operator alone.
"""

from dataclasses import dataclass
from typing import Literal

KIND = "slow-regex"

Growth = Literal["linear", "quadratic", "polynomial", "exponential"]


@dataclass(frozen=True, slots=True)
class Input:
    """The value is `prefix + pump * n + suffix`. Each part is percent-encoded, so it is inert."""

    prefix: str
    pump: str
    suffix: str


@dataclass(frozen=True, slots=True)
class Point:
    """The least time of one length. A search that `gave_up` was ended by the match limit."""

    length: int
    ns: int
    gave_up: bool = False


@dataclass(frozen=True, slots=True)
class CostAtLimit:
    """The longest value that `target` can have is `size_limit`, because of `basis`.

    A value of `measured_length` took `measured_ns`. If that is shorter, the limit allows at least
    this cost, and `extrapolated_ns` carries the growth on to it where nothing is known to stop it.
    """

    target: str
    size_limit: int
    basis: str
    measured_length: int
    measured_ns: int
    extrapolated_ns: int | None


@dataclass(frozen=True, slots=True)
class MatchLimit:
    """Whether this input reaches `steps` within the size limit; None if that is too dear to tell.

    `hit_at` is the shortest length that was seen to, and `effect` what that does to the verdict.
    At `jit_stack_at`, the search fell back to PCRE2's slower interpreter.
    """

    steps: int
    is_reached: bool | None
    hit_at: int | None
    effect: str | None
    jit_stack_at: int | None


@dataclass(frozen=True, slots=True)
class SlowRule:
    """`link` counts from 1, and `line` is that link's. Exponential growth has no `exponent`."""

    rule: str
    file: str
    line: int
    link: int
    growth: Growth
    exponent: float | None
    input: Input
    points: tuple[Point, ...]
    cost: CostAtLimit
    match_limit: MatchLimit
    message: str


@dataclass(frozen=True, slots=True)
class Unmeasured:
    """A pattern of which nothing is known, or not all. `reason` continues "not measured: "."""

    rule: str
    file: str
    line: int
    link: int
    reason: str


@dataclass(frozen=True, slots=True)
class SlowRules:
    """`patterns` counts the links that run a regular expression, and `pcre2` is the version that
    was timed. Both lists are in the order of the rules.
    """

    slow: tuple[SlowRule, ...]
    unmeasured: tuple[Unmeasured, ...]
    patterns: int
    pcre2: str
