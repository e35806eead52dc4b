"""The native engine behind the `Engine` protocol."""

import time
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from wafsim._version import __version__
from wafsim.engines.native.evaluator import Evaluator
from wafsim.engines.native.numbers import read_long
from wafsim.engines.native.persistent import Persistence
from wafsim.engines.native.plan import compile_plan
from wafsim.engines.native.profiler import Profiler
from wafsim.engines.native.transaction import Transaction
from wafsim.engines.preemption import ATTEMPTS, PreemptionWatch
from wafsim.engines.protocol import BatchResult, EngineOptions, Heartbeat
from wafsim.engines.seclang_rules import keeps_state
from wafsim.model.cost import Totals
from wafsim.model.exchange import Exchange
from wafsim.model.outcome import Outcome
from wafsim.model.rules import EngineInfo, LoadedRules
from wafsim.seclang.dialect import dialect_named
from wafsim.seclang.ruleset import RuleSet, load_rules

_COST_MEANING = "time that wafsim's Python engine took; not what a server pays"
# CRS 4's names, then those of CRS 3 and most other scoring rule sets.
_INBOUND_SCORES = (b"blocking_inbound_anomaly_score", b"anomaly_score")
_OUTBOUND_SCORES = (b"blocking_outbound_anomaly_score", b"outbound_anomaly_score")
_WARM_UP_RUNS = 5
_WARM_UP_REQUEST = Exchange(
    b"POST",
    b"/warm/up?a=1",
    headers=(
        (b"Host", b"warm-up.example"),
        (b"Cookie", b"b=2"),
        (b"Content-Type", b"application/x-www-form-urlencoded"),
        (b"Content-Length", b"5"),
    ),
    body=b"c=%33",
)


@dataclass(frozen=True, slots=True)
class NativeSpec:
    ruleset: RuleSet

    @classmethod
    def from_options(cls, options: EngineOptions) -> Self:
        return cls(load_rules(options.rules, dialect_named(options.dialect), options.paranoia))

    @property
    def files(self) -> Sequence[Path]:
        return self.ruleset.files

    def open(self) -> "NativeEngine":
        return NativeEngine(self.ruleset)


class NativeEngine:
    def __init__(self, ruleset: RuleSet) -> None:
        plan = compile_plan(ruleset)
        dialect = ruleset.dialect
        self._persistence = Persistence(
            ruleset.settings.collection_timeout, dialect.hash_table_order
        )
        self._evaluator = Evaluator(plan, self._persistence)
        self._profiler = Profiler(plan, self._persistence)
        self._is_warm = False
        # Stands still until the recording gives a time.
        self._now = time.time()
        engine = EngineInfo(
            "native",
            __version__,
            dialect.name,
            cost_meaning=_COST_MEANING,
            times_rules=True,
            sees_silent_rules=True,
            keeps_state=any(map(keeps_state, plan.effective)),
        )
        rules = tuple(rule.info for rule in plan.rules)
        self.loaded = LoadedRules(engine, rules, ruleset.notes, ruleset.snapshot())

    def run(self, batch: Sequence[Exchange], timed: bool, heartbeat: Heartbeat) -> BatchResult:
        if timed and not self._is_warm:
            self._warm_up()
        self._evaluator.heartbeat = self._profiler.heartbeat = heartbeat
        totals = self._profiler.totals = Totals()
        outcomes = []
        for index, exchange in enumerate(batch):
            heartbeat.begin_request(index)
            if exchange.time is not None:
                self._now = exchange.time
            if timed:
                transaction = self._profile(exchange)
            else:
                transaction = self._evaluator.evaluate(exchange, self._now)
            for collection in transaction.stores.values():
                if not self._persistence.save(collection, self._now):
                    transaction.hit_limit("number of persistent records")
            totals.matches.update(transaction.matched_rules)
            outcomes.append(self._outcome(transaction, timed))
        for cost in totals.rules.values():
            cost.pool_cheap_variables()
        return BatchResult(outcomes, totals, self._persistence.take_changes())

    def restore(self, state: Mapping[Hashable, object]) -> bool:
        self._persistence.restore(state)
        return True

    def _warm_up(self) -> None:
        """Python speeds code up as it runs it, which must not count against the first requests."""
        for _ in range(_WARM_UP_RUNS):
            self._profiler.start()
            self._profiler.evaluate(_WARM_UP_REQUEST, self._now)
        self._is_warm = True

    def _profile(self, exchange: Exchange) -> Transaction:
        """Repeats a request that was preempted, or the pause would land on an innocent rule."""
        for _ in range(ATTEMPTS):
            watch = PreemptionWatch()
            self._profiler.start()
            transaction = self._profiler.evaluate(exchange, self._now)
            self._profiler.stop()
            if self._profiler.has_booked or not watch.was_preempted():
                break
        self._profiler.book()
        return transaction

    def _outcome(self, transaction: Transaction, timed: bool) -> Outcome:
        return Outcome(
            blocked=transaction.blocked,
            blocking_rule=transaction.blocking_rule,
            matches=tuple(transaction.matches),
            inbound_score=_score(transaction, _INBOUND_SCORES),
            outbound_score=_score(transaction, _OUTBOUND_SCORES),
            limits=tuple(transaction.limits),
            cost_ns=self._profiler.cost_ns if timed else None,
            rule_ns=self._profiler.rule_ns if timed else None,
        )


def _score(transaction: Transaction, keys: tuple[bytes, ...]) -> int | None:
    values = (transaction.tx.value(key) for key in keys)
    return next((read_long(value) for value in values if value is not None), None)
