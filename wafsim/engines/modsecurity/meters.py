"""The ways to run a batch through libmodsecurity, from no timing at all to the probe."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

from wafsim.engines.modsecurity.probe.probe import Probe
from wafsim.engines.modsecurity.session import Measurement, Session
from wafsim.engines.preemption import PreemptionWatch
from wafsim.engines.protocol import Heartbeat
from wafsim.engines.rehearsals import Rehearsals
from wafsim.model.cost import Totals
from wafsim.model.exchange import Exchange

if TYPE_CHECKING:
    from wafsim.engines.native.cost_model.estimator import Estimator
    from wafsim.engines.native.timeline import Timeline

Measured = tuple[list[Measurement], Totals]


class Meter(Protocol):
    def run(self, batch: Sequence[Exchange], heartbeat: Heartbeat) -> Measured: ...


class NoMeter:
    def __init__(self, session: Session) -> None:
        self._session = session

    def run(self, batch: Sequence[Exchange], heartbeat: Heartbeat) -> Measured:
        transcripts = [self._session.run(each, heartbeat) for each in heartbeat.through(batch)]
        return list(map(Measurement, transcripts)), Totals()


class RequestMeter:
    """Times whole requests."""

    def __init__(self, session: Session, may_rehearse: bool) -> None:
        self._session = session
        self._needs_warm_up = may_rehearse

    def run(self, batch: Sequence[Exchange], heartbeat: Heartbeat) -> Measured:
        if self._needs_warm_up:
            self._needs_warm_up = False
            for exchange in heartbeat.through(batch[:1]):
                self._session.run(exchange, heartbeat, rehearsal=True)
        return [self._measure(each, heartbeat) for each in heartbeat.through(batch)], Totals()

    def _measure(self, exchange: Exchange, heartbeat: Heartbeat) -> Measurement:
        watch = PreemptionWatch()
        transcript = self._session.run(exchange, heartbeat)
        # Nearly all the time is the library's, so that is where a pause fell.
        return Measurement(transcript, max(transcript.elapsed_ns - watch.paused_ns(), 0))


class ModelMeter:
    """Times whole requests, and lets the cost model split each among the rules."""

    def __init__(self, whole: RequestMeter, estimator: "Estimator", timeline: "Timeline") -> None:
        self._whole = whole
        self._estimator = estimator
        self._timeline = timeline

    def run(self, batch: Sequence[Exchange], heartbeat: Heartbeat) -> Measured:
        # The library first, for all: taking turns with Python would leave its caches cold.
        wholes, _ = self._whole.run(batch, heartbeat)
        self._estimator.heartbeat = heartbeat
        measurements = []
        for exchange, whole in zip(heartbeat.through(batch), wholes, strict=True):
            self._timeline.save(
                self._estimator.evaluate(exchange, self._timeline.advance(exchange))
            )
            measurements.append(replace(whole, rule_ns=self._estimator.book(whole.cost_ns)[1]))
        self._timeline.persistence.take_changes()
        return measurements, self._estimator.take_totals()


class ProbeMeter:
    def __init__(self, probe: Probe, may_rehearse: bool) -> None:
        self._probe = probe
        self._may_rehearse = may_rehearse
        self._rehearsals = Rehearsals(lambda each: probe.measure(each, True).rule_ns or {})

    def run(self, batch: Sequence[Exchange], heartbeat: Heartbeat) -> Measured:
        with self._probe.attached(heartbeat):
            if self._may_rehearse:
                self._rehearsals.warm_up(batch, heartbeat)
            measurements = list(map(self._probe.measure, heartbeat.through(batch)))
            noise = self._rehearsals.repeat_if_due()
        totals = self._probe.take_totals()
        totals.noise = noise
        return measurements, totals
