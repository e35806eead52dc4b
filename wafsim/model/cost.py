"""Time and exact work counts, as totals that merge: any split of a replay gives the same counts."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

# Variable names come from traffic, so the cheapest are pooled once a rule has seen this many.
MAX_VARIABLES_PER_RULE = 200
OTHER_VARIABLES = b"(others)"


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


@dataclass(slots=True)
class RuleCost:
    """One rule's work, by step.

    `targets.calls` counts the chain links entered and `targets.size` the values collected.
    `actions.calls` counts the actions run. `variables` holds the transformation and operator work
    again, by the variable that caused it.
    """

    evaluations: int = 0
    targets: Work = field(default_factory=Work)
    transformations: dict[str, Work] = field(default_factory=dict)
    operator: Work = field(default_factory=Work)
    actions: Work = field(default_factory=Work)
    variables: dict[bytes, Work] = field(default_factory=dict)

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
        self.targets.add(other.targets)
        self.operator.add(other.operator)
        self.actions.add(other.actions)
        for name, work in other.transformations.items():
            self.transformations.setdefault(name, Work()).add(work)
        for variable, work in other.variables.items():
            self.variables.setdefault(variable, Work()).add(work)
        self.pool_cheap_variables()

    def pool_cheap_variables(self) -> None:
        if len(self.variables) <= MAX_VARIABLES_PER_RULE:
            return
        others = self.variables.pop(OTHER_VARIABLES, Work())
        ranked = sorted(self.variables.items(), key=lambda item: -item[1].ns)
        kept = MAX_VARIABLES_PER_RULE // 2
        for _, work in ranked[kept:]:
            others.add(work)
        self.variables = {**dict(ranked[:kept]), OTHER_VARIABLES: others}


@dataclass(slots=True)
class Totals:
    """`matches` counts requests per rule. `outside_ns` is time that belongs to no rule, by step."""

    matches: Counter[str] = field(default_factory=Counter)
    rules: dict[str, RuleCost] = field(default_factory=dict)
    outside_ns: Counter[str] = field(default_factory=Counter)

    def add(self, other: Self) -> None:
        self.matches.update(other.matches)
        self.outside_ns.update(other.outside_ns)
        for rule, cost in other.rules.items():
            if rule not in self.rules:
                self.rules[rule] = RuleCost()
            self.rules[rule].add(cost)
