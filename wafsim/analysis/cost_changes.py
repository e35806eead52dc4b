"""How the cost of the same traffic differs between two runs, with the machine's speed taken out.

A rule that is unchanged and did exactly the same work is a control: what its time did, the
machine did. Only the other rules can have changed in cost.
"""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import astuple, dataclass, field, replace
from statistics import NormalDist
from typing import NamedTuple

from wafsim.analysis.ranking import CostSummary, WorkCounts, summarize_cost, work_counts
from wafsim.analysis.speed import Control, Speed, speed_between
from wafsim.model.cost import PARSING, RuleCost, Work
from wafsim.runs.run import Run

_MISSED = 0.05
# For a time whose run gives no error: that of an old run, or of a step outside the rules.
_USUAL_ERROR = 0.2
_SMALL_DRIFT = 0.05
_WIDEST = 10
_NOTHING = RuleCost()


@dataclass(frozen=True, slots=True)
class Edits:
    """What is known to differ. `rules` are those that may cost more for the same work counts, and
    `same_operator` those of them whose operator does not. `spills` says that any rule may, as after
    a new `ctl`. `moved` has the new id of each rule that has one.
    """

    rules: Collection[str] = ()
    same_operator: Collection[str] = ()
    spills: bool = False
    moved: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class RuleCostChange:
    """Times are per request, at the first run's speed. The interval is that of `change_ns`."""

    id: str
    before_ns: int
    after_ns: int
    change_ns: int
    low_ns: int
    high_ns: int
    same_work: bool


@dataclass(frozen=True, slots=True)
class CostChange:
    """`before` and `after` are as measured. `change` is relative, with the machine's speed taken
    out, and has the 95% interval `low` to `high`. `rules` has only significant changes.

    `speed_factor` is how much longer the same work took in the second run, if any was the same.
    """

    before: CostSummary
    after: CostSummary
    change: float
    low: float
    high: float
    significant: bool
    speed_factor: float | None
    control_share: float
    work_before: WorkCounts | None
    work_after: WorkCounts | None
    rules: list[RuleCostChange]


class _Drift(NamedTuple):
    """A small relative change in a rule's work: of all its steps, and the largest of any count."""

    overall: float
    largest: float


@dataclass(frozen=True, slots=True)
class _Term:
    """A part of the total that may differ. `variance` is that of the logarithm of its ratio."""

    rule: str | None
    before: float
    after: float
    variance: float
    same_work: bool = False
    drift: _Drift | None = None

    @property
    def is_in_both(self) -> bool:
        return bool(self.before and self.after)


def cost_change(before: Run, after: Run, edits: Edits) -> CostChange | None:
    """For runs in which the same requests finished, in like engines. None without costs."""
    old, new = summarize_cost(before), summarize_cost(after)
    if old is None or new is None or not (old.total_ns and new.total_ns):
        return None
    rules = _Rules(before, after, edits)
    speed = speed_between(list(rules.controls()), old.total_ns)
    # What the draw does to a whole run would look like a change in its speed, or in its work.
    draws = [run.facts.sampling.error for run in (before, after) if run.facts.sampling]
    speed = replace(speed, error=math.hypot(speed.error, *draws))
    terms = list(rules.terms(speed))
    requests = before.timed.requests
    # An added or removed rule has changed the cost for certain. Of all the other intervals
    # together, one in twenty misses.
    tested = sum(term.is_in_both for term in terms)
    rows = [_row(term, tested if term.is_in_both else 1, speed, requests) for term in terms]
    significant = {row.id: row for row in rows if row.low_ns > 0 or row.high_ns < 0}
    if draws:
        # A rule that seldom runs can be in one sample alone.
        for term in terms:
            if not term.is_in_both and term.rule not in edits.rules:
                significant.pop(term.rule or "", None)
    # Where the work hardly differs, its counts tell more than the clock, unless that objects.
    counted = [term for term in terms if term.drift and term.rule not in significant]
    timed = [term for term in terms if not term.drift or term.rule in significant]
    # The flow between rules changes only with the work that they do.
    is_whole = old.outside_rules_ns is None and bool(edits.rules)
    if edits.spills or is_whole or not all(term.same_work for term in terms):
        timed += _outside_terms(old, new, speed, edits)
    change, low, high = (ns / old.total_ns for ns in _total(timed, counted, speed))
    return CostChange(
        old,
        new,
        change,
        max(low, -1.0),
        high,
        low > 0 or high < 0,
        speed.factor if speed.share else None,
        speed.share,
        None if draws else _all_work(before),
        None if draws else _all_work(after),
        sorted(significant.values(), key=lambda row: -abs(row.change_ns)),
    )


class _Rules:
    def __init__(self, before: Run, after: Run, edits: Edits) -> None:
        self._edits = edits
        moved = edits.moved
        # The id that a rule has left may be another's now, and so needs one of its own.
        taken = set(moved.values())

        def renamed(rule: str) -> str:
            return moved.get(rule) or (f"{rule} (before)" if rule in taken else rule)

        self._old = {renamed(rule): cost for rule, cost in before.totals.rules.items()}
        self._new = after.totals.rules
        self._errors = {renamed(rule): ns for rule, ns in before.errors.items()}, after.errors
        self._parsing = before.totals.outside_ns[PARSING], after.totals.outside_ns[PARSING]

    def controls(self) -> Iterator[Control]:
        if not self._edits.spills:
            yield Control(*self._parsing, self._parsing[0])
        for rule, old, new in self._both():
            if not self._may_differ(rule, old, new):
                yield Control(old.total_ns, new.total_ns, old.total_ns)
                continue
            if drift := self._drift(rule, old, new):
                yield Control(round(old.total_ns * (1 + drift.overall)), new.total_ns, old.total_ns)
                continue
            steps = [
                (w, new.transformations.get(t, Work())) for t, w in old.transformations.items()
            ]
            if rule not in self._edits.rules or rule in self._edits.same_operator:
                steps.append((old.operator, new.operator))
            alike = [(a.ns, b.ns) for a, b in steps if _is_alike(a, b)]
            yield Control(sum(a for a, _ in alike), sum(b for _, b in alike), old.total_ns)

    def terms(self, speed: Speed) -> Iterator[_Term]:
        for rule, old, new in self._both():
            if self._may_differ(rule, old, new) and (old.total_ns or new.total_ns):
                variance = sum(
                    (errors[rule] / ns if rule in errors else _USUAL_ERROR) ** 2
                    for errors, ns in zip(self._errors, (old.total_ns, new.total_ns), strict=True)
                    if ns
                )
                yield _Term(
                    rule,
                    old.total_ns,
                    new.total_ns / speed.factor,
                    variance + speed.scatter**2,
                    work_counts(old) == work_counts(new),
                    self._drift(rule, old, new),
                )

    def _drift(self, rule: str, old: RuleCost, new: RuleCost) -> _Drift | None:
        """For an unedited rule that, say, one request fewer has reached."""
        if self._edits.spills or rule in self._edits.rules:
            return None
        counts = (astuple(work_counts(each)) for each in (old, new))
        largest = max(map(_relative, *counts))
        steps = [
            each.targets.size + each.transforming.calls + each.operator.calls for each in (old, new)
        ]
        overall = (steps[1] - steps[0]) / (steps[0] or 1)
        return _Drift(overall, largest) if 0 < largest <= _SMALL_DRIFT else None

    def _both(self) -> Iterator[tuple[str, RuleCost, RuleCost]]:
        for rule in {**self._old, **self._new}:
            yield rule, self._old.get(rule, _NOTHING), self._new.get(rule, _NOTHING)

    def _may_differ(self, rule: str, old: RuleCost, new: RuleCost) -> bool:
        edits = self._edits
        return (
            edits.spills
            or rule in edits.rules
            or (old.evaluations, work_counts(old)) != (new.evaluations, work_counts(new))
        )


def _relative(old: int, new: int) -> float:
    return abs(new - old) / max(old, new, 1)


def _is_alike(old: Work, new: Work) -> bool:
    return max(_relative(old.calls, new.calls), _relative(old.size, new.size)) <= _SMALL_DRIFT / 2


def _outside_terms(
    old: CostSummary, new: CostSummary, speed: Speed, edits: Edits
) -> Iterator[_Term]:
    """Where an engine times whole requests only, all of its time is outside the rules."""
    before, after = (
        {"": each.total_ns} if each.outside_rules_ns is None else each.outside_rules
        for each in (old, new)
    )
    for step in {**before, **after}:
        if step != PARSING or edits.spills:
            variance = 2 * _USUAL_ERROR**2 + speed.scatter**2
            yield _Term(None, before.get(step, 0), after.get(step, 0) / speed.factor, variance)


def _total(timed: list[_Term], counted: list[_Term], speed: Speed) -> tuple[float, float, float]:
    """The change, and its interval."""
    before, after = sum(term.before for term in timed), sum(term.after for term in timed)
    # A rule that is gone has only its earlier time to be wrong about.
    scatter = sum(term.variance * (term.after or term.before) ** 2 for term in timed)
    error = math.sqrt(scatter / (after or before or 1) ** 2 + speed.error**2)
    low, high = _interval(before, after, error, 1)
    shift = sum(term.before * term.drift.overall for term in counted if term.drift)
    margin = sum(term.before * term.drift.largest for term in counted if term.drift)
    return after - before + shift, low + shift - margin, high + shift + margin


def _row(term: _Term, tested: int, speed: Speed, requests: int) -> RuleCostChange:
    error = math.sqrt(term.variance + speed.error**2)
    low, high = _interval(term.before, term.after, error, tested)
    times = (term.before, term.after, term.after - term.before, low, high)
    before, after, change, lowest, highest = (round(ns / requests) for ns in times)
    return RuleCostChange(term.rule or "", before, after, change, lowest, highest, term.same_work)


def _interval(before: float, after: float, error: float, tested: int) -> tuple[float, float]:
    """Of `after - before`. Errors of time are relative, so `error` is that of a logarithm."""
    factor = math.exp(min(error * NormalDist().inv_cdf(1 - _MISSED / 2 / tested), _WIDEST))
    if not after:
        return -before * factor, -before / factor
    return after / factor - before, after * factor - before


def _all_work(run: Run) -> WorkCounts | None:
    counts = [astuple(work_counts(cost)) for cost in run.totals.rules.values()]
    return WorkCounts(*map(sum, zip(*counts, strict=True))) if counts else None
