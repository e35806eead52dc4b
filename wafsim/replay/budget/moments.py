"""The sums from which the scatter of a group's costs follows, for the total and for each rule."""

from collections.abc import Mapping
from dataclasses import dataclass, field

# A small sample can miss its group's scatter, and a single request shows none. So each counts one
# more request, which is this far from the mean.
_USUAL_DEVIATION = 0.35
_USUAL_DEVIATION_OF_A_RULE = 0.5


@dataclass(slots=True)
class Sums:
    """Of times, of their squares, and of their products with the whole request's time."""

    ns: int = 0
    squares: int = 0
    products: int = 0


@dataclass(slots=True)
class Moments:
    """`split` counts the requests whose time is known by rule, and `of_split` is of those."""

    count: int = 0
    whole: Sums = field(default_factory=Sums)
    split: int = 0
    of_split: Sums = field(default_factory=Sums)
    rules: dict[str, Sums] = field(default_factory=dict)

    def add(self, cost_ns: int, rule_ns: Mapping[str, int] | None) -> None:
        self.count += 1
        self.whole.ns += cost_ns
        self.whole.squares += cost_ns * cost_ns
        if rule_ns is None:
            return
        self.split += 1
        self.of_split.ns += cost_ns
        self.of_split.squares += cost_ns * cost_ns
        for rule, ns in rule_ns.items():
            sums = self.rules.get(rule) or self.rules.setdefault(rule, Sums())
            sums.ns += ns
            sums.squares += ns * ns
            sums.products += ns * cost_ns

    @property
    def mean_ns(self) -> float:
        return self.whole.ns / (self.count or 1)

    def variance(self) -> float:
        """Of one request's time."""
        scatter = _scatter(self.whole.ns, self.whole.squares, self.count)
        return _variance(scatter, self.count, _USUAL_DEVIATION * self.mean_ns)

    def variance_of(self, rule: str, mean_ns: float, less_share: float = 0.0) -> float:
        """Of the rule's time in one request, less that share of the request's time."""
        own, whole = self.rules.get(rule, Sums()), self.of_split
        squares = own.squares - 2 * less_share * own.products + less_share**2 * whole.squares
        scatter = _scatter(own.ns - less_share * whole.ns, squares, self.split)
        return _variance(scatter, self.split, _USUAL_DEVIATION_OF_A_RULE * mean_ns)


def _scatter(total: float, squares: float, count: int) -> float:
    return max(squares - total**2 / count, 0.0) if count else 0.0


def _variance(scatter: float, count: int, usual: float) -> float:
    """Widened about as Student's t widens an interval from so few requests."""
    count = max(count, 1)
    return (scatter + usual**2) / count * (1 + 2 / count)
