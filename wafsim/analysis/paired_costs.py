"""How cost changed between two rule sets, from pairs of workers that timed both.

A pair is one measurement, however many requests it timed: two processes with the same rules differ
by their layout in memory, and more passes would not show that.
"""

import math
import statistics
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wafsim.analysis.significance import Estimate
from wafsim.model.paired import PairedRequest, Timing

# The scatter that is expected of one pair, relative to the figure, besides what its passes show.
_TOTAL_SCATTER = 0.01
_RULE_SCATTER = 0.05
_P99_SCATTER = 0.02
# A request that is shorter than the scheduler's slice meets other noise than its twin does.
_SHORT_REQUEST_SCATTER = 0.10
_SLICE_NS = 4_000_000


class _Row(NamedTuple):
    """A request, with the times that count for it."""

    weight: float
    timings: list[tuple[Timing, Timing]]

    def ns(self, side: int) -> float:
        return statistics.fmean(pair[side].cost_ns for pair in self.timings)


class _Cost(NamedTuple):
    """`before` is in ns a request. `change` is relative: for a rule, to the whole baseline."""

    before: float = 0.0
    change: float = 0.0
    variance: float = 0.0


@dataclass(frozen=True, slots=True)
class _Figures:
    total: _Cost
    p99: _Cost
    rules: dict[str, _Cost]


@dataclass(frozen=True, slots=True)
class CostChange:
    """`change` is relative: for a rule, to the baseline's total."""

    before_ns: float
    after_ns: float
    change: Estimate


class PairedCosts:
    """`successors` has the id that a rule of the baseline counts under, where that is another."""

    def __init__(self, successors: Mapping[str, str]) -> None:
        self._successors = successors
        self._pairs: list[_Figures] = []
        self._tails: list[dict[str, _Cost]] = []

    def __len__(self) -> int:
        return len(self._pairs)

    def add(self, requests: Sequence[PairedRequest]) -> None:
        if not requests:
            return
        rows = [_Row(each.weight, _quieter_half(each.passes.values())) for each in requests]
        figures = self._figures(rows)
        numbers = {number for each in requests for number in each.passes}
        passes = [
            self._figures(
                [_Row(r.weight, [r.passes[number]]) for r in requests if number in r.passes]
            )
            for number in (numbers if len(numbers) > 1 else ())
        ]
        self._pairs.append(
            _Figures(
                _with_scatter(figures.total, [each.total for each in passes]),
                _with_scatter(figures.p99, [each.p99 for each in passes]),
                {
                    rule: _with_scatter(cost, [each.rules.get(rule, _Cost()) for each in passes])
                    for rule, cost in figures.rules.items()
                },
            )
        )
        slow = _p99(rows, 1)
        self._tails.append(self._rule_costs([row for row in rows if row.ns(1) >= slow]))

    def total(self) -> CostChange:
        return _combined([pair.total for pair in self._pairs])

    def p99(self) -> CostChange:
        return _combined([pair.p99 for pair in self._pairs])

    def rules(self) -> dict[str, CostChange]:
        return _by_rule([pair.rules for pair in self._pairs], self.total().before_ns)

    def rules_at_p99(self) -> dict[str, CostChange]:
        """In the requests that are now the slowest hundredth; relative to what those cost."""
        sums = (sum(cost.before for cost in tail.values()) for tail in self._tails)
        return _by_rule(self._tails, statistics.fmean(sums))

    def _figures(self, rows: Sequence[_Row]) -> _Figures:
        costs = [(row.weight, row.ns(0), row.ns(1)) for row in rows]
        before = sum(weight * old for weight, old, _ in costs)
        ratio = sum(weight * new for weight, _, new in costs) / before
        of_sampling = sum(
            w * (w - 1) * ((new - ratio * old) / before) ** 2 for w, old, new in costs
        )
        total = _Cost(
            before / sum(row.weight for row in rows),
            ratio - 1,
            (ratio * _TOTAL_SCATTER) ** 2 + of_sampling,
        )
        old, new = _p99(rows, 0), _p99(rows, 1)
        scatter = _P99_SCATTER + _SHORT_REQUEST_SCATTER * min(math.sqrt(_SLICE_NS / old), 1)
        p99 = _Cost(old, new / old - 1, (new / old * scatter) ** 2)
        return _Figures(total, p99, self._rule_costs(rows))

    def _rule_costs(self, rows: Sequence[_Row]) -> dict[str, _Cost]:
        before: Counter[str] = Counter()
        for rule, ns in _rule_sums(rows, 0).items():
            before[self._successors.get(rule, rule)] += ns
        after = _rule_sums(rows, 1)
        requests, whole = sum(r.weight for r in rows), sum(r.weight * r.ns(0) for r in rows)
        return {
            rule: _Cost(
                before[rule] / requests,
                (after[rule] - before[rule]) / whole,
                (_RULE_SCATTER * max(before[rule], after[rule]) / whole) ** 2,
            )
            for rule in {**after, **before}
        }


def _quieter_half(passes: Iterable[tuple[Timing, Timing]]) -> list[tuple[Timing, Timing]]:
    """Noise only adds time. The two sides stay together, so that neither is favoured."""
    ranked = sorted(passes, key=lambda pair: pair[0].cost_ns * pair[1].cost_ns)
    return ranked[: (len(ranked) + 1) // 2]


def _rule_sums(rows: Sequence[_Row], side: int) -> Counter[str]:
    sums: Counter[str] = Counter()
    for row in rows:
        weight = row.weight / len(row.timings)
        for pair in row.timings:
            for rule, ns in pair[side].rule_ns.items():
                sums[rule] += round(weight * ns)
    return sums


def _p99(rows: Sequence[_Row], side: int) -> float:
    """The least cost that 99% of the requests do not exceed."""
    room = sum(row.weight for row in rows) / 100
    ranked = sorted(((row.ns(side), row.weight) for row in rows), reverse=True)
    for ns, weight in ranked:
        if (room := room - weight) < 0:
            return ns
    return ranked[-1][0]


def _with_scatter(cost: _Cost, passes: Sequence[_Cost]) -> _Cost:
    if not passes:
        return cost
    mean = statistics.fmean(each.change for each in passes)
    scatter = sum((each.change - mean) ** 2 for each in passes) / (len(passes) - 1)
    return cost._replace(variance=cost.variance + scatter / len(passes))


def _by_rule(pairs: Sequence[dict[str, _Cost]], whole_ns: float) -> dict[str, CostChange]:
    rules = dict.fromkeys(rule for pair in pairs for rule in pair)
    return {r: _combined([pair.get(r, _Cost()) for pair in pairs], whole_ns) for r in rules}


def _combined(costs: Sequence[_Cost], whole_ns: float | None = None) -> CostChange:
    before = statistics.fmean(cost.before for cost in costs)
    # The median, because one pair with a wild pass says little about the others.
    expected = statistics.median(cost.variance for cost in costs)
    change = Estimate.of([cost.change for cost in costs], expected)
    return CostChange(before, max(before + change.mean * (whole_ns or before), 0), change)
