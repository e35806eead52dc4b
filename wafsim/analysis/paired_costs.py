"""How cost changed between two rule sets, from pairs of workers that timed both.

A pair is one measurement, however many requests it timed: two processes with the same rules differ
by their layout in memory, and more passes would not show that.
"""

import math
import statistics
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wafsim.analysis.significance import Estimate
from wafsim.model.paired import PairedRequest, Timing

# The scatter that is expected of one pair, relative to the figure, besides what its passes show.
# That of a rule and of p99 comes on top of the total's.
TOTAL_SCATTER = 0.01
_RULE_SCATTER = 0.04
_P99_SCATTER = 0.01
# A request that is shorter than the scheduler's slice meets other noise than its twin does.
_SHORT_REQUEST_SCATTER = 0.10
_SLICE_NS = 4_000_000
# If the controls differ by more, it is the change that did it and not the process.
_LARGEST_CORRECTION = 1.35


class _Row(NamedTuple):
    """A request, with the times that count for it, and a factor for those of each side."""

    weight: float
    timings: list[tuple[Timing, Timing]]
    scales: tuple[float, float] = (1.0, 1.0)

    def ns(self, side: int) -> float:
        return self.scales[side] * statistics.fmean(pair[side].cost_ns for pair in self.timings)


class _Cost(NamedTuple):
    """`before` is in ns a request. `change` is relative: for a rule, to the whole baseline.

    `variance` is that of the change for a rule, and otherwise that of the ratio's logarithm.
    """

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
    """`successors` has the id that a rule of the baseline counts under, where that is another.

    `scatter` is the relative difference that is expected between two processes with equal rules.
    `controls` are rules that should cost the same on both sides: what most of them gain or lose in
    a pair is put down to the process, and taken out.
    """

    def __init__(
        self,
        successors: Mapping[str, str],
        scatter: float = TOTAL_SCATTER,
        controls: Collection[str] = (),
    ) -> None:
        self._successors, self._scatter, self._controls = successors, scatter, controls
        self._pairs: list[_Figures] = []
        self._tails: list[dict[str, _Cost]] = []
        self._tails_ns: list[float] = []

    def __len__(self) -> int:
        return len(self._pairs)

    def add(self, requests: Sequence[PairedRequest]) -> None:
        if not requests:
            return
        rows = self._corrected(
            [_Row(r.weight, _quietest_third(r.passes.values())) for r in requests]
        )
        figures = self._figures(rows)
        numbers = {number for each in requests for number in each.passes}
        passes = [
            self._figures(self._corrected(_rows_of_pass(requests, number)))
            for number in (numbers if len(numbers) > 1 else ())
        ]
        self._pairs.append(
            _Figures(
                _with_scatter(figures.total, [_log(each.total) for each in passes]),
                _with_scatter(figures.p99, [_log(each.p99) for each in passes]),
                {
                    rule: _with_scatter(
                        cost, [each.rules.get(rule, _Cost()).change for each in passes]
                    )
                    for rule, cost in figures.rules.items()
                },
            )
        )
        slow = _p99(rows, 1)
        tail = [row for row in rows if row.ns(1) >= slow]
        self._tails.append(self._rule_costs(tail))
        self._tails_ns.append(statistics.fmean([r.ns(0) for r in tail], [r.weight for r in tail]))

    def total(self) -> CostChange:
        return _combined([pair.total for pair in self._pairs])

    def p99(self) -> CostChange:
        return _combined([pair.p99 for pair in self._pairs])

    def rules(self) -> dict[str, CostChange]:
        return _by_rule([pair.rules for pair in self._pairs], self.total().before_ns)

    def rules_at_p99(self) -> dict[str, CostChange]:
        """In the requests that are now the slowest hundredth; relative to what those cost."""
        return _by_rule(self._tails, statistics.fmean(self._tails_ns))

    def _corrected(self, rows: list[_Row]) -> list[_Row]:
        if not self._controls:
            return rows
        before, after = self._rule_sums(rows)
        ratios = [
            (after[r] / before[r], min(before[r], after[r]))
            for r in self._controls
            if before[r] and after[r]
        ]
        factor = _exceeded_by(0.5, ratios) if ratios else 1
        if not 1 / _LARGEST_CORRECTION < factor < _LARGEST_CORRECTION:
            return rows
        return [row._replace(scales=(1, 1 / factor)) for row in rows]

    def _rule_sums(self, rows: Sequence[_Row]) -> tuple[Counter[str], Counter[str]]:
        before: Counter[str] = Counter()
        for rule, ns in _sums(rows, 0).items():
            before[self._successors.get(rule, rule)] += ns
        return before, _sums(rows, 1)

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
            self._scatter**2 + of_sampling / ratio**2,
        )
        old, new = _p99(rows, 0), _p99(rows, 1)
        shortness = min(math.sqrt(_SLICE_NS / old), 1)
        scatter = self._scatter + _P99_SCATTER + _SHORT_REQUEST_SCATTER * shortness
        p99 = _Cost(old, new / old - 1, scatter**2)
        return _Figures(total, p99, self._rule_costs(rows))

    def _rule_costs(self, rows: Sequence[_Row]) -> dict[str, _Cost]:
        before, after = self._rule_sums(rows)
        requests, whole = sum(r.weight for r in rows), sum(r.weight * r.ns(0) for r in rows)
        return {
            rule: _Cost(
                before[rule] / requests,
                (after[rule] - before[rule]) / whole,
                ((_RULE_SCATTER + self._scatter) * max(before[rule], after[rule]) / whole) ** 2,
            )
            for rule in {**after, **before}
        }


def _rows_of_pass(requests: Sequence[PairedRequest], number: int) -> list[_Row]:
    return [_Row(each.weight, [each.passes[number]]) for each in requests if number in each.passes]


def _quietest_third(passes: Iterable[tuple[Timing, Timing]]) -> list[tuple[Timing, Timing]]:
    """Noise only adds time. The two sides stay together, so that neither is favoured."""
    ranked = sorted(passes, key=lambda pair: pair[0].cost_ns * pair[1].cost_ns)
    return ranked[: math.ceil(len(ranked) / 3)]


def _sums(rows: Sequence[_Row], side: int) -> Counter[str]:
    sums: Counter[str] = Counter()
    for row in rows:
        weight = row.weight * row.scales[side] / len(row.timings)
        for pair in row.timings:
            for rule, ns in pair[side].rule_ns.items():
                sums[rule] += round(weight * ns)
    return sums


def _p99(rows: Sequence[_Row], side: int) -> float:
    return _exceeded_by(0.01, [(row.ns(side), row.weight) for row in rows])


def _exceeded_by(share: float, weighted: Sequence[tuple[float, float]]) -> float:
    """The least value that no more than `share` of the weight lies above."""
    room = share * sum(weight for _, weight in weighted)
    for value, weight in sorted(weighted, reverse=True):
        if (room := room - weight) < 0:
            return value
    return min(weighted)[0]


def _log(cost: _Cost) -> float:
    return math.log1p(cost.change)


def _with_scatter(cost: _Cost, passes: Sequence[float]) -> _Cost:
    if not passes:
        return cost
    mean = statistics.fmean(passes)
    scatter = sum((each - mean) ** 2 for each in passes) / (len(passes) - 1)
    return cost._replace(variance=cost.variance + scatter / len(passes))


def _by_rule(pairs: Sequence[dict[str, _Cost]], whole_ns: float) -> dict[str, CostChange]:
    rules = dict.fromkeys(rule for pair in pairs for rule in pair)
    return {r: _combined([pair.get(r, _Cost()) for pair in pairs], whole_ns) for r in rules}


def _combined(costs: Sequence[_Cost], whole_ns: float | None = None) -> CostChange:
    before = statistics.fmean(cost.before for cost in costs)
    # The median, because one pair with a wild pass says little about the others.
    expected = statistics.median(cost.variance for cost in costs)
    estimate = Estimate.of_changes if whole_ns is None else Estimate.of
    change = estimate([cost.change for cost in costs], expected)
    return CostChange(before, max(before + change.mean * (whole_ns or before), 0), change)
