"""The two ways in which the native engine puts a cost on a request."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from wafsim.engines.native.cost_model.estimator import Estimator
from wafsim.engines.native.persistent import Persistence
from wafsim.engines.native.plan import Plan
from wafsim.engines.native.profiler import Profiler
from wafsim.engines.native.transaction import Transaction
from wafsim.engines.preemption import ATTEMPTS, PreemptionWatch
from wafsim.engines.protocol import Heartbeat
from wafsim.engines.rehearsals import Rehearsals
from wafsim.model.cost import MAX_VARIABLES_IN_A_BATCH, Totals
from wafsim.model.exchange import Exchange
from wafsim.model.noise import RuleTimes


class Reading(NamedTuple):
    transaction: Transaction
    cost_ns: int | None = None
    rule_ns: RuleTimes | None = None


class Meter(Protocol):
    def begin_batch(self, batch: Sequence[Exchange], heartbeat: Heartbeat) -> None: ...

    def measure(self, exchange: Exchange, now: float) -> Reading: ...

    def end_batch(self) -> Totals: ...


class ModelMeter:
    """Predicts libmodsecurity's time."""

    def __init__(self, estimator: Estimator) -> None:
        self._estimator = estimator

    def begin_batch(self, batch: Sequence[Exchange], heartbeat: Heartbeat) -> None:
        self._estimator.heartbeat = heartbeat

    def measure(self, exchange: Exchange, now: float) -> Reading:
        return Reading(self._estimator.evaluate(exchange, now), *self._estimator.book())

    def end_batch(self) -> Totals:
        return self._estimator.take_totals()


class PythonMeter:
    """Measures the native engine's own time."""

    def __init__(self, plan: Plan, persistence: Persistence, clock: Callable[[], int]) -> None:
        self._profiler = Profiler(plan, persistence, clock)
        self._rehearsals = Rehearsals(self._rehearse)
        self._now = 0.0

    def begin_batch(self, batch: Sequence[Exchange], heartbeat: Heartbeat) -> None:
        self._profiler.heartbeat = heartbeat
        self._rehearsals.warm_up(batch, heartbeat)
        self._profiler.totals = Totals()

    def measure(self, exchange: Exchange, now: float) -> Reading:
        """Repeats a request that was preempted, or the pause would land on an innocent rule."""
        profiler, self._now = self._profiler, now
        for _ in range(ATTEMPTS):
            watch = PreemptionWatch()
            profiler.start()
            transaction = profiler.evaluate(exchange, now)
            profiler.stop()
            if profiler.has_booked or not watch.paused_ns():
                break
        profiler.book()
        for rule, ns in profiler.rule_ns.items():
            cost = profiler.totals.rules[rule]
            cost.squares += ns * ns
            cost.pool_cheap_variables(MAX_VARIABLES_IN_A_BATCH)
        return Reading(transaction, profiler.cost_ns, profiler.rule_ns)

    def end_batch(self) -> Totals:
        totals, self._profiler.totals = self._profiler.totals, Totals()
        totals.noise = self._rehearsals.repeat_if_due()
        for cost in totals.rules.values():
            cost.pool_cheap_variables()
        return totals

    def _rehearse(self, exchange: Exchange) -> RuleTimes:
        return self.measure(exchange, self._now).rule_ns or {}
