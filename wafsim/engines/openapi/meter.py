"""Measures inspections, and books each lap to its rule and to its part of the operation."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from wafsim.engines.openapi.inspection import Inspection, Inspector
from wafsim.engines.openapi.schemas.shapes import Shapes
from wafsim.engines.openapi.stopwatch import Step
from wafsim.engines.preemption import ATTEMPTS, PreemptionWatch
from wafsim.engines.protocol import Heartbeat
from wafsim.engines.rehearsals import Rehearsals
from wafsim.model.cost import RuleCost, Totals, Work
from wafsim.model.exchange import Exchange
from wafsim.model.noise import Noise, RuleTimes

SPLITTING = "splitting headers, query and cookies"

# Python specializes code after some runs, and the library fills its caches for patterns.
_WARMING_RUNS = 8
_WARMING_NS = 2_000_000


class Reading(NamedTuple):
    inspection: Inspection
    cost_ns: int | None = None
    rule_ns: RuleTimes | None = None


class Meter:
    """`lap_cost_ns` is what reading the clock adds to each lap."""

    def __init__(self, inspector: Inspector, shapes: Shapes, lap_cost_ns: int) -> None:
        self._inspector = inspector
        self._shapes = shapes
        self._lap_cost = lap_cost_ns
        self._warm: set[tuple[object, Step]] = set()
        self._rehearsals = Rehearsals(lambda each: self.measure(each, Totals()).rule_ns or {})

    def warm_up(self, batch: Sequence[Exchange], heartbeat: Heartbeat) -> None:
        self._rehearsals.warm_up(batch, heartbeat)

    def noise(self) -> Noise:
        return self._rehearsals.repeat_if_due()

    def measure(self, exchange: Exchange, totals: Totals) -> Reading:
        """Repeats a request that was preempted, or was the first to reach some step."""
        attempts = 0
        while True:
            watch, shapes_made = PreemptionWatch(), self._shapes.made
            inspection = self._inspector.inspect(exchange)
            was_paused = watch.paused_ns()
            steps = {(rule, lap[0]) for rule, laps in inspection.laps for lap in laps}
            if self._shapes.made > shapes_made or not steps <= self._warm:
                self._warm |= steps
                self._warm_with(exchange, inspection)
                continue
            attempts += 1
            if not was_paused or attempts == ATTEMPTS:
                return self._book(inspection, totals)

    def _warm_with(self, exchange: Exchange, first: Inspection) -> None:
        ns = sum(ns for _, laps in first.laps for _, _, ns in laps)
        for _ in range(min(_WARMING_RUNS, _WARMING_NS // max(ns, 1))):
            self._inspector.inspect(exchange)

    def _book(self, inspection: Inspection, totals: Totals) -> Reading:
        rule_ns: dict[str, int] = {}
        part_ns: Counter[str] = Counter()
        for rule, measured in inspection.laps:
            laps = [(step, size, max(0, ns - self._lap_cost)) for step, size, ns in measured]
            for step, _, ns in laps:
                part_ns[step.part] += ns
            total = sum(ns for _, _, ns in laps)
            if rule is None:
                totals.outside_ns[SPLITTING] += total
                continue
            cost = totals.rules.get(rule.id) or totals.rules.setdefault(rule.id, RuleCost())
            rule_ns[rule.id] = total
            cost.evaluations += 1
            cost.squares += total * total
            for step, size, ns in laps:
                _work_of(cost, step).add(Work(1, size, ns))
        for part, ns in part_ns.items():
            totals.figures[f"{part}_ns:{inspection.route.id}"] += ns
        return Reading(inspection, part_ns.total(), rule_ns)


def _work_of(cost: RuleCost, step: Step) -> Work:
    if step.part == "parsing":
        return cost.transformations.setdefault(step.name, Work())
    return cost.operator if step.part == "validation" else cost.targets
