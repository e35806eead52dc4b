"""Where the time went: by request, rule and transformation."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from heapq import nlargest
from itertools import accumulate

from wafsim.analysis.excerpts import Masking
from wafsim.analysis.sampled import SampleSummary, common_error, summarize_sample
from wafsim.analysis.uncertainty import interval, standings
from wafsim.model.cost import OTHER_VARIABLES, RuleCost, Work
from wafsim.model.rules import RuleInfo
from wafsim.runs.run import Run

VARIABLES_LISTED = 5

_PERCENTILES = (0.5, 0.95, 0.99, 1)


@dataclass(frozen=True, slots=True)
class CostSummary:
    """`outside_rules_ns` is None where the engine cannot tell rules from the rest.

    Only costs from a sample have `sampling`, and 95% intervals of the total and the mean.
    """

    basis: str
    meaning: str
    total_ns: int
    outside_rules_ns: int | None
    outside_rules: dict[str, int]
    mean_ns: int
    p50_ns: int
    p95_ns: int
    p99_ns: int
    max_ns: int
    speed_variation: float | None
    sampling: SampleSummary | None = None
    total_low_ns: int | None = None
    total_high_ns: int | None = None
    mean_low_ns: int | None = None
    mean_high_ns: int | None = None


@dataclass(frozen=True, slots=True)
class WorkCounts:
    """The same on every machine, and exact unless they come from a sample."""

    links: int
    values: int
    transform_calls: int
    transform_bytes: int
    operator_calls: int
    operator_bytes: int
    actions: int


@dataclass(frozen=True, slots=True)
class VariableRow:
    """The time of a rule's transformations and operator on one variable."""

    name: str
    values: int
    bytes: int
    total_ns: int


@dataclass(frozen=True, slots=True)
class RuleRow:
    """A figure that the engine or the mode cannot give is None."""

    id: str
    file: str
    line: int
    phase: int
    message: str
    logs: bool
    matches: int | None
    false_positives: int
    evaluations: int | None = None
    total_ns: int | None = None
    share: float | None = None
    mean_ns: int | None = None
    targets_ns: int | None = None
    transform_ns: int | None = None
    operator_ns: int | None = None
    action_ns: int | None = None
    costliest_variable: str | None = None
    work: WorkCounts | None = None
    share_low: float | None = None
    share_high: float | None = None
    rank_best: int | None = None
    rank_worst: int | None = None
    variables: list[VariableRow] | None = None
    total_low_ns: int | None = None
    total_high_ns: int | None = None


@dataclass(frozen=True, slots=True)
class TransformationRow:
    name: str
    calls: int
    bytes: int
    total_ns: int
    share: float


def summarize_cost(run: Run) -> CostSummary | None:
    timed, total = run.timed
    if not timed:
        return None
    engine, outside = run.facts.engine, run.totals.outside_ns
    p50, p95, p99, most = _percentiles(run)
    summary = CostSummary(
        engine.basis,
        engine.cost_meaning,
        total,
        outside.total() if engine.times_rules else None,
        dict(outside.most_common()),
        round(total / timed),
        p50,
        p95,
        p99,
        most,
        run.facts.speed_variation,
    )
    if run.facts.sampling is None:
        return summary
    low, high = interval(total, total * common_error(run.facts.sampling))
    return replace(
        summary,
        sampling=summarize_sample(run.facts),
        total_low_ns=round(low),
        total_high_ns=round(high),
        mean_low_ns=round(low / timed),
        mean_high_ns=round(high / timed),
    )


def _percentiles(run: Run) -> Iterator[int]:
    """By nearest rank, so each is a time that some request took."""
    ascending = "FROM requests WHERE cost_ns >= 0 ORDER BY cost_ns"
    if run.facts.sampling is None:
        for share in _PERCENTILES:
            rank = math.ceil(round(share * run.timed.requests, 6))
            yield run.value(f"SELECT cost_ns {ascending} LIMIT 1 OFFSET ?", (rank - 1,))
        return
    costs, weights = zip(*run.query(f"SELECT cost_ns, weight {ascending}"), strict=True)
    ranks = [round(rank, 6) for rank in accumulate(weights)]
    yield from (costs[bisect_left(ranks, round(share * ranks[-1], 6))] for share in _PERCENTILES)


def rank_rules(
    run: Run, false_positives: Counter[str], without: Collection[str] = ()
) -> list[RuleRow]:
    """Costliest first; without costs, most matched first. Shares and ranks are as they would be
    `without` those rules, which have neither.
    """
    times = {rule: cost.total_ns for rule, cost in run.totals.rules.items()}
    timed, total = run.timed.requests, run.timed.total_ns - sum(times.get(r, 0) for r in without)
    errors = {rule: ns for rule, ns in run.errors.items() if rule not in without}
    standing_of = standings(times, errors, total or 1)
    rows = []
    for info in run.rules.values():
        row = _uncosted_row(info, run.totals.matches.get(info.id), false_positives[info.id])
        cost = run.totals.rules.get(info.id)
        if cost is not None:
            row = _with_cost(row, cost, timed or 1, total or 1)
            if run.facts.engine.splits_rules:
                row = _with_steps(row, cost)
            if run.facts.sampling and cost.total_ns:
                common = cost.total_ns * common_error(run.facts.sampling)
                low, high = interval(cost.total_ns, math.hypot(run.errors.get(info.id, 0), common))
                row = replace(row, total_low_ns=round(low), total_high_ns=round(high))
        if standing := standing_of.get(info.id):
            row = replace(row, **standing._asdict())
        rows.append(replace(row, share=None) if info.id in without else row)
    return sorted(rows, key=lambda row: (-(row.total_ns or 0), -(row.matches or 0)))


def rank_transformations(run: Run) -> list[TransformationRow]:
    total = run.timed.total_ns or 1
    works: dict[str, Work] = {}
    for cost in run.totals.rules.values():
        for name, work in cost.transformations.items():
            works.setdefault(name, Work()).add(work)
    rows = [
        TransformationRow(name, w.calls, w.size, w.ns, w.ns / total) for name, w in works.items()
    ]
    return sorted(rows, key=lambda row: -row.total_ns)


def _uncosted_row(info: RuleInfo, matches: int | None, false_positives: int) -> RuleRow:
    return RuleRow(
        info.id, info.file, info.line, info.phase, info.message, info.logs, matches, false_positives
    )


def _with_cost(row: RuleRow, cost: RuleCost, requests: int, total_ns: float) -> RuleRow:
    return replace(
        row,
        evaluations=cost.evaluations,
        total_ns=cost.total_ns,
        share=cost.total_ns / total_ns,
        mean_ns=round(cost.total_ns / requests),
    )


def _with_steps(row: RuleRow, cost: RuleCost) -> RuleRow:
    transforming = cost.transforming
    named = (item for item in cost.variables.items() if item[0] != OTHER_VARIABLES)
    variables = [
        VariableRow(Masking().name(name), work.calls, work.size, work.ns)
        for name, work in nlargest(VARIABLES_LISTED, named, key=lambda item: item[1].ns)
    ]
    return replace(
        row,
        targets_ns=cost.targets.ns,
        transform_ns=transforming.ns,
        operator_ns=cost.operator.ns,
        action_ns=cost.actions.ns,
        costliest_variable=variables[0].name if variables else None,
        variables=variables,
        work=work_counts(cost),
    )


def work_counts(cost: RuleCost) -> WorkCounts:
    transforming = cost.transforming
    return WorkCounts(
        cost.targets.calls,
        cost.targets.size,
        transforming.calls,
        transforming.size,
        cost.operator.calls,
        cost.operator.size,
        cost.actions.calls,
    )
