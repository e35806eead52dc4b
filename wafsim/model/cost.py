"""Time and exact work counts, as totals that merge: any split of a replay gives the same counts."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Self

from wafsim.model.noise import Noise
from wafsim.model.pickling import QuickToPickle

# Variable names come from traffic, so the cheapest are pooled once a rule has seen this many.
MAX_VARIABLES_PER_RULE = 200
MAX_VARIABLES_IN_A_BATCH = 5000
OTHER_VARIABLES = b"(others)"
# The steps that belong to no rule.
PARSING = "parsing"
FLOW = "phases and skips"
UNATTRIBUTED = "not attributed"
# The `figures` of an engine that attributes time on a sample of the requests.
REPEATED_REQUESTS = "requests repeated"
REMOVAL_TRIALS = "trials with rules removed"
# Before the name of a figure that a sampled run knows exactly: what its sample makes of it.
ESTIMATED = "estimated "


@dataclass(slots=True)
class Work:
    """`calls` of one step over `size` bytes took `ns`."""

    calls: int = 0
    size: int = 0
    ns: int = 0

    def add(self, other: Self) -> None:
        self.calls += other.calls
        self.size += other.size
        self.ns += other.ns

    def __reduce__(self) -> tuple[type, tuple[int, int, int]]:
        # A worker sends thousands with each batch, and a dataclass pickles five times as slowly.
        return Work, (self.calls, self.size, self.ns)


@dataclass(slots=True)
class RuleCost(QuickToPickle):
    """One rule's work, by step.

    `targets.calls` counts the chain links entered and `targets.size` the values collected.
    `actions.calls` counts the actions run. `variables` holds the transformation and operator work
    again, by the variable that caused it. `squares` sums the square of its time in each request.

    An engine that estimates the error itself gives a `variance`, for what averages out over
    requests, and an `error_ns`, for what does not.
    """

    evaluations: int = 0
    targets: Work = field(default_factory=Work)
    transformations: dict[str, Work] = field(default_factory=dict)
    operator: Work = field(default_factory=Work)
    actions: Work = field(default_factory=Work)
    variables: dict[bytes, Work] = field(default_factory=dict)
    squares: float = 0.0
    variance: float = 0.0
    error_ns: float = 0.0

    @property
    def transforming(self) -> Work:
        total = Work()
        for work in self.transformations.values():
            total.add(work)
        return total

    @property
    def total_ns(self) -> int:
        return self.targets.ns + self.transforming.ns + self.operator.ns + self.actions.ns

    def add(self, other: Self) -> None:
        self.evaluations += other.evaluations
        self.squares += other.squares
        self.variance += other.variance
        self.error_ns += other.error_ns
        self.targets.add(other.targets)
        self.operator.add(other.operator)
        self.actions.add(other.actions)
        for name, work in other.transformations.items():
            self.transformations.setdefault(name, Work()).add(work)
        for variable, work in other.variables.items():
            self.variables.setdefault(variable, Work()).add(work)
        self.pool_cheap_variables()

    def pool_cheap_variables(self, most: int = MAX_VARIABLES_PER_RULE) -> None:
        if len(self.variables) <= most:
            return
        others = self.variables.pop(OTHER_VARIABLES, Work())
        ranked = sorted(self.variables.items(), key=lambda item: -item[1].ns)
        kept = MAX_VARIABLES_PER_RULE // 2
        for _, work in ranked[kept:]:
            others.add(work)
        self.variables = {**dict(ranked[:kept]), OTHER_VARIABLES: others}


@dataclass(slots=True)
class Totals:
    """`matches` counts requests per rule. `outside_ns` is time that belongs to no rule, by step.

    `figures` are further sums that only some engines have, by name.
    """

    matches: Counter[str] = field(default_factory=Counter)
    rules: dict[str, RuleCost] = field(default_factory=dict)
    outside_ns: Counter[str] = field(default_factory=Counter)
    noise: Noise = field(default_factory=Noise)
    figures: Counter[str] = field(default_factory=Counter)

    def add(self, other: Self) -> None:
        self.matches.update(other.matches)
        self.outside_ns.update(other.outside_ns)
        self.noise += other.noise
        self.figures.update(other.figures)
        for rule, cost in other.rules.items():
            if rule not in self.rules:
                self.rules[rule] = RuleCost()
            self.rules[rule].add(cost)

    def add_estimates(self, sampled: Self) -> None:
        """To the counts of an untimed replay, which are exact and stay as they are."""
        figures = {
            ESTIMATED * (name in self.figures) + name: n for name, n in sampled.figures.items()
        }
        self.add(replace(sampled, matches=Counter(), figures=Counter(figures)))
        for rule, matches in self.matches.items() if self.rules else ():
            cost = self.rules.setdefault(rule, RuleCost())
            cost.evaluations = max(cost.evaluations, matches)

    def standard_errors(self, systematic: float, least_ns: int = 0) -> dict[str, int]:
        """For each rule's total. No repetition shows the `systematic` error, which is relative,
        or that of `least_ns` for each evaluation.
        """
        variances = {
            rule: self.noise.variance(cost.total_ns, cost.squares)
            + cost.variance
            + cost.error_ns**2
            + (systematic * cost.total_ns) ** 2
            + (least_ns * cost.evaluations) ** 2
            for rule, cost in self.rules.items()
        }
        return {rule: round(math.sqrt(variance)) for rule, variance in variances.items()}
