"""Weights what was measured in each group back to all of its requests, and finds the errors."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wafsim.model.cost import REMOVAL_TRIALS, REPEATED_REQUESTS, RuleCost, Totals, Work
from wafsim.replay.budget.survey import Measured

# These tell what the engine did with the sample, not what the traffic holds.
_NOT_WEIGHTED = (REPEATED_REQUESTS, REMOVAL_TRIALS)
# Two replays on a quiet machine differ by about this much, even with modeled costs.
_LEAST_SPEED_ERROR = 0.02


@dataclass(frozen=True, slots=True)
class Estimate:
    """The `requests` that the sample stands for took `total_ns`. `error` is the relative standard
    error that sampling leaves in that.

    Most of that error moves all rules alike, and so no share or rank. A rule's `variance` in
    `totals` has only the rest of its own.
    """

    requests: int
    total_ns: int
    error: float
    totals: Totals


def estimate(groups: Sequence[Measured]) -> Estimate:
    """A request that was tried and did not finish stands for others that have no cost either."""
    groups = [each for each in groups if each.moments.count]
    weighted = [_weighted(each) for each in groups]
    totals = Totals()
    for its in weighted:
        totals.add(its)
    total_ns = sum(round(each.weight * each.moments.whole.ns) for each in groups)
    variance = sum(_reach(each) * each.moments.variance() for each in groups)
    error = math.sqrt(variance) / (total_ns or 1)
    for rule, cost in totals.rules.items():
        share = cost.total_ns / (total_ns or 1)
        of_total = of_share = 0.0
        for each, its in zip(groups, weighted, strict=True):
            ns = its.rules[rule].total_ns if rule in its.rules else 0
            mean_ns = ns / (each.weight * each.moments.count)
            of_total += _reach(each) * each.moments.variance_of(rule, mean_ns)
            of_share += _reach(each) * each.moments.variance_of(rule, mean_ns, share)
        cost.variance += max(of_share, of_total - (error * cost.total_ns) ** 2)
    requests = round(sum(each.weight * each.moments.count for each in groups))
    return Estimate(requests, total_ns, error, totals)


def speed_error(groups: Sequence[Measured]) -> float:
    """The total's relative standard error from the machine's speed, which is another in each
    batch. It shows in how much more a group's batches differ than their requests explain.
    """
    excess = weight = 0.0
    for each in groups:
        moments, batches = each.moments, [batch for batch in each.batches if batch.requests]
        if moments.whole.ns and 1 < len(batches) < moments.count:
            of_means = sum(ns**2 / count for count, ns in batches)
            within = (moments.whole.squares - of_means) / (moments.count - len(batches))
            between = of_means - moments.whole.ns * moments.mean_ns
            reach = moments.count - sum(count**2 for count, _ in batches) / moments.count
            excess += (between - (len(batches) - 1) * within) / moments.mean_ns
            weight += reach * moments.mean_ns
    parts = [each.weight * batch.total_ns for each in groups for batch in each.batches]
    # One over the number of equal batches that would tell as much.
    concentration = sum(part**2 for part in parts) / (sum(parts) or 1) ** 2
    return math.sqrt(_LEAST_SPEED_ERROR**2 + concentration * max(excess, 0) / (weight or 1))


def _reach(each: Measured) -> float:
    """The variance of the group's total is this many times that of one request."""
    return each.group.requests * (each.weight - 1)


def _weighted(each: Measured) -> Totals:
    """Lead-ins have a say in counts and in how a rule's time splits, but none in that time."""
    own, lead_ins, measured = each.moments, each.lead_ins, each.totals
    counts = each.weight * _part(own.count, lead_ins.count)
    times = each.weight * _part(own.whole.ns, lead_ins.whole.ns)
    totals = Totals(noise=measured.noise)
    for name, value in measured.figures.items():
        totals.figures[name] = value if name in _NOT_WEIGHTED else round(value * counts)
    for rule, cost in measured.rules.items():
        factor = times
        if lead_ins.split and own.split:
            parts = (it.rules[rule].ns if rule in it.rules else 0 for it in (own, lead_ins))
            factor = each.weight * _part(*parts)
        totals.rules[rule] = _scaled(cost, counts, factor)
    totals.outside_ns = Counter({s: round(ns * times) for s, ns in measured.outside_ns.items()})
    unexplained = own.whole.ns + lead_ins.whole.ns - _sum_of(measured)
    _settle(totals, round(each.weight * own.whole.ns) - round(unexplained * times))
    return totals


def _part(own: int, others: int) -> float:
    return own / (own + others) if others else 1.0


def _scaled(cost: RuleCost, counts: float, times: float) -> RuleCost:
    def work(each: Work) -> Work:
        return Work(round(each.calls * counts), round(each.size * counts), round(each.ns * times))

    # The noise of measuring grows as if every request had been measured. What the weights add to
    # that is in the scatter of the sample.
    return RuleCost(
        round(cost.evaluations * counts),
        work(cost.targets),
        {name: work(each) for name, each in cost.transformations.items()},
        work(cost.operator),
        work(cost.actions),
        {name: work(each) for name, each in cost.variables.items()},
        cost.squares * times,
        cost.variance * times,
        cost.error_ns * times,
    )


def _settle(totals: Totals, total_ns: int) -> None:
    """Makes the rows add up again. What lead-ins leave belongs outside the rules."""
    gap = total_ns - _sum_of(totals)
    if outside := totals.outside_ns.total():
        for step, ns in totals.outside_ns.items():
            totals.outside_ns[step] += max(int(gap * ns / outside), -ns)
        gap = total_ns - _sum_of(totals)
    if largest := max(_steps(totals), key=lambda work: work.ns, default=None):
        largest.ns = max(largest.ns + gap, 0)
    elif totals.outside_ns:
        totals.outside_ns[next(iter(totals.outside_ns))] += gap


def _steps(totals: Totals) -> Iterator[Work]:
    for cost in totals.rules.values():
        yield from (cost.targets, *cost.transformations.values(), cost.operator, cost.actions)


def _sum_of(totals: Totals) -> int:
    return totals.outside_ns.total() + sum(work.ns for work in _steps(totals))
