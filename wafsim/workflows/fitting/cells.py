"""The two sides of a fit, in the same cells: what the probe timed, and what was counted."""

from collections import Counter
from collections.abc import Sequence

from wafsim.engines.native.cost_model.counter import WorkCounter
from wafsim.engines.native.cost_model.regex_time import RegexTimer
from wafsim.engines.native.plan import compile_plan
from wafsim.engines.native.timeline import Timeline
from wafsim.model.cost import Totals
from wafsim.model.exchange import Exchange
from wafsim.seclang.ruleset import RuleSet

# A rule's id, or "" for what is outside the rules, and one of its steps.
Cell = tuple[str, str]


def timed_cells(totals: Totals) -> dict[Cell, int]:
    cells = {("", step): ns for step, ns in totals.outside_ns.items()}
    for rule, cost in totals.rules.items():
        steps = {"targets": cost.targets, "operator": cost.operator, "actions": cost.actions}
        steps |= {f"t:{name}": work for name, work in cost.transformations.items()}
        cells |= {(rule, step): work.ns for step, work in steps.items()}
    return cells


def counted_cells(
    ruleset: RuleSet, groups: Sequence[Sequence[Exchange]], reference_ns: int
) -> list[dict[Cell, Counter[str]]]:
    """For each group of requests, the units of work in each cell."""
    timeline = Timeline(ruleset)
    timer = RegexTimer(ruleset, reference_ns)
    counter = WorkCounter(compile_plan(ruleset), timeline.persistence, timer)
    results = []
    for group in groups:
        cells: dict[Cell, Counter[str]] = {}
        for exchange in group:
            counter.evaluate(exchange, timeline.advance(exchange))
            for step, units in counter.outside.items():
                cells.setdefault(("", step), Counter()).update(units)
            for tally in counter.tallies:
                recipe = tally.recipe
                for event, times in enumerate(tally.events):
                    if times:
                        cell = cells.setdefault((recipe.rule, recipe.step_of(event)), Counter())
                        cell.update({u: n * times for u, n in recipe.units[event].items() if n})
        results.append(cells)
    return results
