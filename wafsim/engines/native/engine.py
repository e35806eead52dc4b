"""The native engine behind the `Engine` protocol."""

import time
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from wafsim._version import __version__
from wafsim.engines.client_state import state_is_by_client
from wafsim.engines.costing import Costing
from wafsim.engines.lua.modsecurity.library import REUSE, ScriptLibrary
from wafsim.engines.native.cost_model.estimator import Estimator
from wafsim.engines.native.evaluator import Evaluator
from wafsim.engines.native.meters import Meter, ModelMeter, PythonMeter, Reading
from wafsim.engines.native.numbers import read_long
from wafsim.engines.native.plan import compile_plan
from wafsim.engines.native.timeline import Timeline
from wafsim.engines.native.transaction import Transaction
from wafsim.engines.protocol import BatchResult, EngineOptions, Heartbeat
from wafsim.engines.rehearsals import LAYOUT_ERROR
from wafsim.engines.seclang_rules import INBOUND_SCORES, OUTBOUND_SCORES, keeps_state, reads_clock
from wafsim.model.cost import Totals
from wafsim.model.exchange import Exchange
from wafsim.model.outcome import Outcome
from wafsim.model.rules import EngineInfo, LoadedRules
from wafsim.seclang.dialect import V3
from wafsim.seclang.ruleset import RuleSet

if TYPE_CHECKING:
    from wafsim.engines.lua.modsecurity.scripts import Scripts

_MEASURED = "time that wafsim's Python engine took; not what a server pays"
_MODELED = "the time that libmodsecurity {} would take on this machine, predicted from work counts"
_SCRIPTS_MEASURED = "; that of Lua scripts is measured, in {}"
_NOT_APACHE = (
    "Costs are those that libmodsecurity 3 would have for this work. Apache's ModSecurity 2 weighs "
    "it differently; 'wafsim replay --engine modsecurity2' measures that."
)


@dataclass(frozen=True, slots=True)
class NativeSpec:
    ruleset: RuleSet
    costing: Costing
    library: ScriptLibrary

    @classmethod
    def from_options(cls, options: EngineOptions) -> Self:
        library = ScriptLibrary(options)
        return cls(library.load_rules(), Costing.from_options(options), library)

    @property
    def files(self) -> Sequence[Path]:
        return (*self.ruleset.files, *self.library.files, *self.costing.files)

    def open(self) -> "NativeEngine":
        from wafsim.engines.native.fast.engine import FastEngine

        return FastEngine(self)


class NativeEngine:
    def __init__(self, spec: NativeSpec) -> None:
        ruleset, costing = spec.ruleset, spec.costing
        self._scripts = scripts = _scripts_of(spec)
        self._plan = plan = compile_plan(ruleset, scripts.bind if scripts else None)
        self._timeline = Timeline(ruleset)
        self._evaluator = Evaluator(plan, self._timeline.persistence)
        self._unit_costs = costs = costing.unit_costs
        self._yardstick_ns = costing.yardstick_ns
        self._is_modeled = is_modeled = costing.basis != "measured"
        engine = EngineInfo(
            "native",
            __version__,
            ruleset.dialect.name,
            "modeled" if is_modeled else "measured",
            _MODELED.format(costs.library_version) if is_modeled else _MEASURED,
            times_rules=True,
            sees_silent_rules=True,
            keeps_state=any(map(keeps_state, plan.effective)) or spec.library.keeps_state,
            systematic_error=costs.error if is_modeled else LAYOUT_ERROR,
        )
        if scripts:
            addition = _SCRIPTS_MEASURED.format(spec.library.runtime)
            engine = replace(engine, cost_meaning=engine.cost_meaning + addition)
        notes = ruleset.notes
        if costing.timed and is_modeled and ruleset.dialect != V3:
            notes += (_NOT_APACHE,)
        rules = tuple(rule.info for rule in plan.rules)
        self.loaded = LoadedRules(
            engine,
            rules,
            notes,
            scripts.snapshot if scripts else ruleset.snapshot(),
            state_is_by_client=engine.keeps_state and not scripts and state_is_by_client(ruleset),
            hides_state=bool(scripts) and spec.library.mode == REUSE,
            follows_clock=engine.keeps_state or any(map(reads_clock, plan.effective)),
        )

    @property
    def lacks_operators(self) -> bool:
        """Whether it leaves out a rule that is fit for a replay."""
        rules = zip(self._plan.rules, self._plan.effective, strict=True)
        return any(own.info.not_evaluated and not each.rule.not_evaluated for own, each in rules)

    def run(self, batch: Sequence[Exchange], timed: bool, heartbeat: Heartbeat) -> BatchResult:
        meter = self._meter if timed else None
        self._evaluator.heartbeat = heartbeat
        scripts, matches = self._scripts, Counter[str]()

        def read(exchange: Exchange) -> Reading:
            now = self._timeline.advance(exchange)
            if meter:
                return meter.measure(exchange, now)
            return Reading(self._evaluator.evaluate(exchange, now))

        def conclude(reading: Reading) -> Outcome:
            self._timeline.save(reading.transaction)
            matches.update(reading.transaction.matched_rules)
            return self._outcome(reading)

        if scripts:
            scripts.begin_batch(timed, heartbeat)
        if meter:
            meter.begin_batch(batch, heartbeat)
        outcomes = [
            scripts.serve(exchange, read, conclude) if scripts else conclude(read(exchange))
            for exchange in heartbeat.through(batch)
        ]
        totals = meter.end_batch() if meter else Totals()
        totals.matches = matches
        result = BatchResult(outcomes, totals, self._timeline.persistence.take_changes())
        if scripts:
            result.discoveries = scripts.end_batch(totals)
        return result

    def restore(self, state: Mapping[Hashable, object]) -> bool:
        self._timeline.persistence.restore(state)
        return not (self._scripts and self._scripts.library.mode == REUSE)

    @cached_property
    def _meter(self) -> Meter:
        """Made on first use, because it takes time to calibrate."""
        return self._new_meter()

    def _new_meter(self) -> Meter:
        plan, persistence = self._plan, self._timeline.persistence
        if self._is_modeled:
            return ModelMeter(Estimator(plan, persistence, self._unit_costs, self._yardstick_ns))
        return PythonMeter(
            plan, persistence, self._scripts.clock if self._scripts else time.perf_counter_ns
        )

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


def _scripts_of(spec: NativeSpec) -> "Scripts | None":
    if not spec.library.scripts:
        return None
    from wafsim.engines.lua.modsecurity.scripts import Scripts

    return Scripts(spec.library, spec.ruleset, spec.costing.unit_costs)


def _score(transaction: Transaction, keys: tuple[str, ...]) -> int | None:
    values = (transaction.tx.value(key.encode()) for key in keys)
    return next((read_long(value) for value in values if value is not None), None)
