"""Runs a plan with a clock between its steps, and books each interval to the step that it ends.

While rules run, a step only appends a time stamp; the booking happens with the clock stopped.
"""

import time
from collections.abc import Callable
from itertools import pairwise
from statistics import median
from typing import Any

from wafsim.engines.native.evaluator import Evaluator
from wafsim.engines.native.fields import Entry
from wafsim.engines.native.operators.base import Found
from wafsim.engines.native.persistent import Persistence
from wafsim.engines.native.plan import Plan, PlannedLink, PlannedRule
from wafsim.engines.native.transaction import Effect, Transaction
from wafsim.model.cost import FLOW, PARSING, RuleCost, Totals, Work
from wafsim.model.outcome import MAX_NAME_BYTES

_MAX_PENDING_STAMPS = 200_000

# The kinds of stamp. A transformation's is its name.
_ENTER, _TARGETS, _VALUE, _OPERATOR, _ACTIONS, _OUTSIDE = (f"<{n}>" for n in range(6))
# Kind, time, and an amount: a rule id, a variable name, a size or a count.
_Stamp = tuple[str, int, Any]


class Profiler(Evaluator):
    def __init__(
        self,
        plan: Plan,
        persistence: Persistence,
        clock: Callable[[], int] = time.perf_counter_ns,
        stamp_cost_ns: int | None = None,
    ) -> None:
        super().__init__(plan, persistence)
        self.totals = Totals()
        self._clock = clock
        self._stamps: list[_Stamp] = []
        self._stamp = self._stamps.append
        self._stamp_cost = self._calibrate() if stamp_cost_ns is None else stamp_cost_ns
        self.start()

    def start(self) -> None:
        """Begins a request, and drops any stamps that are not booked yet."""
        self.rule_ns: dict[str, int] = {}
        self.cost_ns = 0
        self.has_booked = False
        self._stamps.clear()
        self._rule, self._cost, self._variable = "", RuleCost(), Work()
        self._last_time = self._clock()

    def stop(self) -> None:
        self._stamp((_OUTSIDE, self._clock(), FLOW))

    def book(self) -> None:
        cost, variable, last, overhead = (
            self._cost,
            self._variable,
            self._last_time,
            self._stamp_cost,
        )
        in_rule = 0
        for kind, now, amount in self._stamps:
            if kind is _VALUE:
                name = amount[:MAX_NAME_BYTES]
                variable = cost.variables.get(name) or cost.variables.setdefault(name, Work())
                variable.calls += 1
                variable.size += now
                continue
            elapsed, last = now - last - overhead, now
            if elapsed < 0:
                elapsed = 0
            if kind is _ENTER or kind is _OUTSIDE:
                cost = self._leave_rule(in_rule, elapsed, amount, enters=kind is _ENTER)
                in_rule = 0
                continue
            in_rule += elapsed
            if kind is _ACTIONS:
                cost.actions.calls += amount
                cost.actions.ns += elapsed
                continue
            if kind is _TARGETS:
                work = cost.targets
            else:
                variable.ns += elapsed
                if kind is _OPERATOR:
                    work = cost.operator
                else:
                    steps = cost.transformations
                    work = steps.get(kind) or steps.setdefault(kind, Work())
            work.calls += 1
            work.size += amount
            work.ns += elapsed
        self._charge_rule(in_rule)
        self._stamps.clear()
        self._variable, self.has_booked = variable, True
        self._last_time = self._clock()

    def _charge_rule(self, ns: int) -> None:
        if ns:
            self.rule_ns[self._rule] = self.rule_ns.get(self._rule, 0) + ns
            self.cost_ns += ns

    def _leave_rule(self, rule_ns: int, outside_ns: int, name: str, enters: bool) -> RuleCost:
        """`name` is the rule that is entered next, or else the step outside the rules."""
        self._charge_rule(rule_ns)
        self.cost_ns += outside_ns
        self.totals.outside_ns[FLOW if enters else name] += outside_ns
        if enters:
            rules = self.totals.rules
            self._rule, self._cost = name, rules.get(name) or rules.setdefault(name, RuleCost())
            self._cost.evaluations += 1
        return self._cost

    def _calibrate(self) -> int:
        """What one stamp adds to the interval around it."""
        stamps: list[_Stamp] = []
        stamp, clock = stamps.append, self._clock
        for _ in range(2000):
            stamp((_OPERATOR, clock(), 0))
        return int(median(after[1] - before[1] for before, after in pairwise(stamps)))

    def _run_rule(self, transaction: Transaction, rule: PlannedRule) -> None:
        self._stamp((_ENTER, self._clock(), rule.info.id))
        matched = len(transaction.matched_rules)
        super()._run_rule(transaction, rule)
        if len(transaction.matched_rules) > matched:
            # Recording the match stands for what a server spends on logging it.
            self._stamp((_ACTIONS, self._clock(), 0))

    def _load(self, transaction: Transaction, load: Callable[[Transaction], object]) -> object:
        self._stamp((_OUTSIDE, self._clock(), FLOW))
        result = super()._load(transaction, load)
        self._stamp((_OUTSIDE, self._clock(), PARSING))
        return result

    def _collect(self, transaction: Transaction, link: PlannedLink) -> list[Entry]:
        values = link.targets.collect(transaction, link.exclusion_index)
        self._stamp((_TARGETS, self._clock(), len(values)))
        return values

    def _transform(self, link: PlannedLink, name: bytes, value: bytes) -> list[bytes]:
        if len(self._stamps) > _MAX_PENDING_STAMPS:
            self.book()
        stamp, clock = self._stamp, self._clock
        # This stamp carries the value's size in place of a time.
        stamp((_VALUE, len(value), name))
        forms = [value]
        for step, transformation in link.steps:
            size = len(value)
            value = transformation(value)
            stamp((step, clock(), size))
            if value != forms[-1]:
                forms.append(value)
        return forms if link.multi_match else forms[-1:]

    def _test(self, transaction: Transaction, link: PlannedLink, value: bytes) -> Found | None:
        try:
            return link.test(value, transaction) if link.test else None
        finally:
            self._stamp((_OPERATOR, self._clock(), len(value)))

    def _act(self, transaction: Transaction, effects: list[Effect]) -> None:
        super()._act(transaction, effects)
        self._stamp((_ACTIONS, self._clock(), len(effects)))
