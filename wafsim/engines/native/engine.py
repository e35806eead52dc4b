"""The native engine behind the `Engine` protocol."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from wafsim._version import __version__
from wafsim.engines.costing import Costing
from wafsim.engines.native.cost_model.estimator import Estimator
from wafsim.engines.native.evaluator import Evaluator
from wafsim.engines.native.meters import Meter, ModelMeter, PythonMeter, Reading
from wafsim.engines.native.numbers import read_long
from wafsim.engines.native.plan import compile_plan
from wafsim.engines.native.timeline import Timeline
from wafsim.engines.native.transaction import Transaction
from wafsim.engines.protocol import BatchResult, EngineOptions, Heartbeat
from wafsim.engines.rehearsals import LAYOUT_ERROR
from wafsim.engines.seclang_rules import INBOUND_SCORES, OUTBOUND_SCORES, keeps_state
from wafsim.model.cost import Totals
from wafsim.model.exchange import Exchange
from wafsim.model.outcome import Outcome
from wafsim.model.rules import EngineInfo, LoadedRules
from wafsim.seclang.dialect import V3, dialect_named
from wafsim.seclang.ruleset import RuleSet, load_rules

_MEASURED = "time that wafsim's Python engine took; not what a server pays"
_MODELED = "the time that libmodsecurity {} would take on this machine, predicted from work counts"
_NOT_APACHE = (
    "Costs are those that libmodsecurity 3 would have for this work. Apache's ModSecurity 2 weighs "
    "it differently."
)


@dataclass(frozen=True, slots=True)
class NativeSpec:
    ruleset: RuleSet
    costing: Costing

    @classmethod
    def from_options(cls, options: EngineOptions) -> Self:
        ruleset = load_rules(options.rules, dialect_named(options.dialect), options.paranoia)
        return cls(ruleset, Costing.from_options(options))

    @property
    def files(self) -> Sequence[Path]:
        return (*self.ruleset.files, *self.costing.files)

    def open(self) -> "NativeEngine":
        return NativeEngine(self.ruleset, self.costing)


class NativeEngine:
    def __init__(self, ruleset: RuleSet, costing: Costing) -> None:
        self._plan = plan = compile_plan(ruleset)
        self._timeline = Timeline(ruleset)
        self._evaluator = Evaluator(plan, self._timeline.persistence)
        self._unit_costs = costs = costing.unit_costs
        self._is_modeled = is_modeled = costing.basis != "measured"
        engine = EngineInfo(
            "native",
            __version__,
            ruleset.dialect.name,
            "modeled" if is_modeled else "measured",
            _MODELED.format(costs.library_version) if is_modeled else _MEASURED,
            times_rules=True,
            sees_silent_rules=True,
            keeps_state=any(map(keeps_state, plan.effective)),
            systematic_error=costs.error if is_modeled else LAYOUT_ERROR,
        )
        notes = ruleset.notes
        if costing.timed and is_modeled and ruleset.dialect != V3:
            notes += (_NOT_APACHE,)
        rules = tuple(rule.info for rule in plan.rules)
        self.loaded = LoadedRules(engine, rules, notes, ruleset.snapshot())

    def run(self, batch: Sequence[Exchange], timed: bool, heartbeat: Heartbeat) -> BatchResult:
        meter = self._meter if timed else None
        self._evaluator.heartbeat = heartbeat
        if meter:
            meter.begin_batch(batch, heartbeat)
        matches, outcomes = Counter[str](), []
        for exchange in heartbeat.through(batch):
            now = self._timeline.advance(exchange)
            if meter:
                reading = meter.measure(exchange, now)
            else:
                reading = Reading(self._evaluator.evaluate(exchange, now))
            self._timeline.save(reading.transaction)
            matches.update(reading.transaction.matched_rules)
            outcomes.append(self._outcome(reading))
        totals = meter.end_batch() if meter else Totals()
        totals.matches = matches
        return BatchResult(outcomes, totals, self._timeline.persistence.take_changes())

    def restore(self, state: Mapping[Hashable, object]) -> bool:
        self._timeline.persistence.restore(state)
        return True

    @cached_property
    def _meter(self) -> Meter:
        """Made on first use, because it takes time to calibrate."""
        plan, persistence = self._plan, self._timeline.persistence
        if self._is_modeled:
            return ModelMeter(Estimator(plan, persistence, self._unit_costs))
        return PythonMeter(plan, persistence)

    def _outcome(self, reading: Reading) -> Outcome:
        transaction = reading.transaction
        return Outcome(
            blocked=transaction.blocked,
            blocking_rule=transaction.blocking_rule,
            matches=tuple(transaction.matches),
            inbound_score=_score(transaction, INBOUND_SCORES),
            outbound_score=_score(transaction, OUTBOUND_SCORES),
            limits=tuple(transaction.limits),
            cost_ns=reading.cost_ns,
            rule_ns=reading.rule_ns,
        )


def _score(transaction: Transaction, keys: tuple[str, ...]) -> int | None:
    values = (transaction.tx.value(key.encode()) for key in keys)
    return next((read_long(value) for value in values if value is not None), None)
