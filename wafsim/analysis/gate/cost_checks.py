"""Holds changes of cost to their budgets. Only one that is significant and over it fails."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import astuple, replace

from wafsim.analysis.gate.result import Check, CostFigure, Culprit, Status, WorkChange
from wafsim.analysis.gate.sides import Sides
from wafsim.analysis.paired_costs import CostChange, PairedCosts
from wafsim.analysis.significance import Estimate
from wafsim.model.budgets import Budgets
from wafsim.model.display import counted
from wafsim.model.durations import duration

# On each side of an interval.
_RISK = 0.005
# Each look at the figures is another chance of a false alarm, so an early end needs more.
_EARLY_RISK = 0.0005
_LEAST_PAIRS = 2
_MOST_NAMED = 10
_MOST_SUSPECTS = 5
# A rule is named for a rise if it has this share of it.
_NOTABLE_SHARE = 0.1
_STEERS_OTHERS = re.compile(r"\b(?:ctl|skip|skipAfter|allow)\b")
_WORK = (
    "links",
    "values",
    "transformations",
    "bytes transformed",
    "tests",
    "bytes tested",
    "actions",
)
_NOISY = " Too noisy to tell, or too near the budget; a longer --time-limit may settle it."


def is_settled(costs: PairedCosts, budgets: Budgets) -> bool:
    """Whether more timing is unlikely to change the outcome of the gate."""
    if len(costs) < _LEAST_PAIRS:
        return False
    rules = costs.rules()
    held = [
        (costs.total().change, budgets.max_cost_increase, 1),
        *((each.change, budgets.rule, len(rules)) for each in rules.values()),
    ]
    if budgets.p99 is not None:
        held.append((costs.p99().change, budgets.p99, 1))
    return any(
        100 * change.low(_EARLY_RISK / tests) > budget for change, budget, tests in held
    ) or all(100 * change.high(_RISK) <= budget for change, budget, _ in held)


def cost_checks(costs: PairedCosts, sides: Sides, budgets: Budgets) -> list[Check]:
    rules = costs.rules()
    total = _whole("total_cost", costs.total(), budgets.max_cost_increase)
    p99 = _whole("p99_cost", costs.p99(), budgets.p99)
    if total.status == "failed":
        total = replace(total, rules=_behind(rules, sides, "the total"))
    if p99.status == "failed":
        p99 = replace(p99, rules=_behind(costs.rules_at_p99(), sides, "the slowest requests"))
    return [total, p99, _one_rule(rules, sides, budgets.rule)]


def untimed_checks(status: Status, summary: str, budgets: Budgets) -> list[Check]:
    return [
        Check("total_cost", status, summary, budgets.max_cost_increase),
        Check("p99_cost", status, summary, budgets.p99),
        Check("rule_cost", status, summary, budgets.rule),
    ]


def _status(change: Estimate, budget: float, tests: int = 1) -> Status:
    """Among many `tests`, some look significant by chance, so they share the risk."""
    if 100 * change.mean > budget and change.low(_RISK / tests) > 0:
        return "failed"
    return "passed" if 100 * change.high(_RISK) <= budget else "inconclusive"


def _whole(name: str, cost: CostChange, budget: float | None) -> Check:
    figure = _figure(cost)
    summary = f"{_percentages(figure)}, {_times(figure)}"
    if budget is None:
        summary += ". No budget, as the total's is wider than usual: set --max-p99-increase."
        return Check(name, "reported", summary, None, figure)
    status = _status(cost.change, budget)
    summary += f"; the budget is {budget:g}%." + _NOISY * (status == "inconclusive")
    return Check(name, status, summary, budget, figure)


def _one_rule(rules: Mapping[str, CostChange], sides: Sides, budget: float) -> Check:
    if not rules:
        return Check("rule_cost", "not_checked", "This engine gives no times for rules.", budget)
    ranked = sorted(rules, key=lambda rule: -rules[rule].change.mean)
    statuses = {rule: _status(rules[rule].change, budget, len(rules)) for rule in ranked}
    status: Status = "passed"
    summary = f"No rule adds more than {budget:g}% to the total."
    if named := [rule for rule in ranked if statuses[rule] == "failed"]:
        status = "failed"
        summary = f"More than {budget:g}% is added to the total by {counted(len(named), 'rule')}."
    elif named := [rule for rule in ranked if statuses[rule] == "inconclusive"]:
        status = "inconclusive"
        summary = f"{counted(len(named), 'rule')} may add over {budget:g}% to the total.{_NOISY}"
    culprits = [
        _culprit(rule, rules[rule], sides, "the total")
        for rule in named[:_MOST_NAMED]
        if rule in sides.after.rules
    ]
    return Check("rule_cost", status, summary, budget, _figure(rules[ranked[0]]), rules=culprits)


def _behind(rules: Mapping[str, CostChange], sides: Sides, whole: str) -> list[Culprit]:
    """The rules that hold a rise. If those that were edited do not, they may have caused it."""
    gains = {r: each.change.mean for r, each in rules.items() if r in sides.after.rules}
    ranked = sorted((rule for rule in gains if gains[rule] > 0), key=lambda rule: -gains[rule])
    rise = sum(each.change.mean for each in rules.values())
    named = [
        rule
        for rule in ranked
        if gains[rule] >= _NOTABLE_SHARE * rise > 0 and rules[rule].change.low(_RISK) > 0
    ][:_MOST_NAMED]
    edited = [rule for rule in ranked if sides.edit_of(rule) != "unchanged"]
    suspects = []
    if not rules or sum(gains[rule] for rule in edited) < rise / 2 or rise <= 0:
        suspects = [*_suspects(sides, named, bool(rules))][:_MOST_SUSPECTS]
    named = named or ranked[:_MOST_SUSPECTS]
    taken = {suspect.id for suspect in suspects}
    return suspects + [_culprit(r, rules[r], sides, whole) for r in named if r not in taken]


def _suspects(sides: Sides, named: list[str], times_rules: bool) -> Iterator[Culprit]:
    reason = "may be the cause: "
    reason += "most of the rise is elsewhere" if times_rules else "there are no times for rules"
    edited = [rule for rule in (*sides.edits.added, *sides.edits.changed) if rule not in named]
    known = [sides.after.rules[rule] for rule in edited if rule in sides.after.rules]
    for info in sorted(known, key=lambda info: not _STEERS_OTHERS.search(info.source)):
        yield sides.culprit(info.id, reason)
    for rule in sides.edits.removed:
        yield sides.former_culprit(rule, reason)


def _culprit(rule: str, cost: CostChange, sides: Sides, whole: str) -> Culprit:
    figure, work, replaces = _figure(cost), sides.work_of(rule), sides.replaced.get(rule)
    reason = f"adds {_percentages(figure)} to {whole}, {_times(figure)}; "
    reason += _work_in_words(work, figure)
    if replaces:
        reason += f"; compared with the removed rule {replaces}"
    return replace(sides.culprit(rule, reason), cost=figure, work=work, replaces=replaces)


def _work_in_words(work: WorkChange, figure: CostFigure) -> str:
    counts = zip(_WORK, astuple(work.before), astuple(work.after), strict=True)
    changes = [f"{name} {old:,} to {new:,}" for name, old, new in counts if old != new]
    inference = ", so a step got slower" * (figure.low_percent > 0)
    return ", ".join(changes[-4:]) or f"the same counts of work{inference}"


def _figure(cost: CostChange) -> CostFigure:
    change = cost.change
    shares = change.mean, change.low(_RISK), change.high(_RISK)
    return CostFigure(
        round(cost.before_ns), round(cost.after_ns), *(round(100 * each, 2) for each in shares)
    )


def _percentages(figure: CostFigure) -> str:
    low, high = figure.low_percent, figure.high_percent
    return f"{figure.change_percent:+.1f}% ({low:+.1f} to {high:+.1f})"


def _times(figure: CostFigure) -> str:
    return f"from {duration(figure.before_ns)} to {duration(figure.after_ns)} a request"
