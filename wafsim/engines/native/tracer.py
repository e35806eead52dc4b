"""Runs a plan as the evaluator does, and keeps how each rule came to match."""

from dataclasses import replace

from wafsim.engines.native.evaluator import Evaluator, Finding
from wafsim.engines.native.fast.evaluator import ScreenedEvaluator
from wafsim.engines.native.operators.base import Found
from wafsim.engines.native.persistent import Persistence
from wafsim.engines.native.plan import Plan, PlannedLink, PlannedRule
from wafsim.engines.native.transaction import Transaction
from wafsim.engines.native.variables import compile_template
from wafsim.engines.seclang_rules import cause_link, reads_traffic
from wafsim.model.exchange import Exchange
from wafsim.model.rule_trace import MAX_VALUES_PER_LINK, LinkTrace, RuleTrace, ValueTrace

_MOST_RETRIALS = 64


class _Unstoppable(Evaluator):
    """With `goes_on`, a block does not hide the rules that would have matched after it."""

    def __init__(self, plan: Plan, persistence: Persistence, goes_on: bool) -> None:
        super().__init__(plan, persistence)
        self._goes_on = goes_on

    def _run_rule(self, transaction: Transaction, rule: PlannedRule) -> None:
        super()._run_rule(transaction, rule)
        if self._goes_on and rule.info.blocks:
            transaction.interrupted = False

    def _stops_at_first_match(
        self, transaction: Transaction, rule: PlannedRule, link: PlannedLink
    ) -> bool:
        return not self._goes_on and super()._stops_at_first_match(transaction, rule, link)


class _Retrial(_Unstoppable):
    """Asks whether a rule still matches when one of its links sees only some variables."""

    def matches(
        self, first: Transaction, rule: PlannedRule, link: int, variables: tuple[bytes, ...]
    ) -> bool:
        self._link, self._variables = rule.links[link], frozenset(variables)
        return rule.info.id in self.evaluate(first.exchange, first.now).matched_rules

    def _transform(self, link: PlannedLink, name: bytes, value: bytes) -> list[bytes]:
        is_hidden = link is self._link and name not in self._variables
        return [] if is_hidden else super()._transform(link, name, value)


class Tracer(_Unstoppable, ScreenedEvaluator):
    """After `evaluate`, `traces` has the rules that made a `Match`, and the silent ones that
    matched on the traffic itself. The screen passes over no such rule.
    """

    def __init__(self, plan: Plan, persistence: Persistence, goes_on: bool) -> None:
        super().__init__(plan, persistence, goes_on)
        self.traces: tuple[RuleTrace, ...] = ()
        self._retrial = _Retrial(plan, persistence, goes_on)
        self._matched: list[tuple[PlannedRule, RuleTrace]] = []
        self._links: list[LinkTrace] = []
        self._values: list[ValueTrace] = []
        self._original = b""
        self._found: Found | None = None

    def evaluate(self, exchange: Exchange, now: float) -> Transaction:
        self._matched = []
        transaction = super().evaluate(exchange, now)
        self._retrial.heartbeat = self.heartbeat
        self.traces = tuple(self._narrowed(transaction, *each) for each in self._matched)
        return transaction

    def _run_link(
        self, transaction: Transaction, rule: PlannedRule, link: PlannedLink
    ) -> list[Finding] | None:
        if link is rule.links[0]:
            self._links = []
        self._link, self._values = link, []
        findings = super()._run_link(transaction, rule, link)
        if findings is not None:
            self._links.append(self._link_trace(transaction, rule))
        return findings

    def _link_trace(self, transaction: Transaction, rule: PlannedRule) -> LinkTrace:
        operator = self._plan.effective[rule.index].links[len(self._links)].operator
        if operator is None:
            return LinkTrace("", b"", ())
        argument = compile_template(operator.argument, self._dialect)(transaction)
        return LinkTrace(f"{'!' * operator.negated}@{operator.name}", argument, tuple(self._values))

    def _transform(self, link: PlannedLink, name: bytes, value: bytes) -> list[bytes]:
        self._original = value
        return super()._transform(link, name, value)

    def _test(self, transaction: Transaction, link: PlannedLink, value: bytes) -> Found | None:
        self._found = None
        self._found = super()._test(transaction, link, value)
        return self._found

    def _remember_match(self, transaction: Transaction, name: bytes, value: bytes) -> None:
        super()._remember_match(transaction, name, value)
        if len(self._values) < MAX_VALUES_PER_LINK:
            steps, form = [], self._original
            for step, transformation in self._link.steps:
                form = transformation(form)
                steps.append((step, form))
            span = self._found.span if self._found else None
            self._values.append(ValueTrace(name, self._original, tuple(steps), value, span))

    def _record(
        self, transaction: Transaction, rule: PlannedRule, findings: list[list[Finding]], logs: bool
    ) -> None:
        known = len(transaction.matches)
        super()._record(transaction, rule, findings, logs)
        match = next(iter(transaction.matches[known:]), None)
        links = self._plan.effective[rule.index].links[: len(self._links)]
        if match is None and not any(map(reads_traffic, links)):
            return
        blamed = cause_link(links)
        trace = RuleTrace(
            rule.info.id,
            logs,
            rule.info.blocks and len(findings) == len(rule.links),
            match.score if match else None,
            match.evidence if match else "recorded",
            tuple(self._links),
            blamed,
            tuple(dict.fromkeys(value.variable for value in self._links[blamed].values)),
        )
        self._matched.append((rule, trace))

    def _narrowed(self, transaction: Transaction, rule: PlannedRule, trace: RuleTrace) -> RuleTrace:
        """Halves the variables of a link until each part left is enough for the whole chain."""
        if trace.cause_link == len(trace.links) - 1:
            return trace
        causes: list[bytes] = []
        pending, retrials = [trace.causes], 0
        while pending:
            group = pending.pop()
            guilty = []
            if len(group) > 1 and retrials < _MOST_RETRIALS:
                retrials += 2
                guilty = [
                    half
                    for half in (group[len(group) // 2 :], group[: len(group) // 2])
                    if self._retrial.matches(transaction, rule, trace.cause_link, half)
                ]
            pending += guilty
            causes += () if guilty else group
        return replace(trace, causes=tuple(causes))
