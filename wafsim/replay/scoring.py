"""Gives a run its host's score, from samples that the workers take between requests."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from wafsim.engines.protocol import BatchResult, Engine, Heartbeat
from wafsim.hardware.gauge import Gauge, Stretches
from wafsim.hardware.topology import count_cores
from wafsim.model.exchange import Exchange
from wafsim.model.score import Score
from wafsim.runs.facts import Host

# The cost model's yardstick, on the machine whose speed is 1.
_REFERENCE_YARDSTICK_NS = 143_000


class Pace(NamedTuple):
    """Of one worker's life so far. `modeled` is as in `Score`."""

    stretches: Stretches
    modeled: float | None


@dataclass(slots=True)
class _GaugingHeartbeat(Heartbeat):
    gauge: Gauge | None = None

    def begin_request(self, index: int) -> None:
        if self.gauge:
            self.gauge.tick()
        Heartbeat.begin_request(self, index)


class Scorer:
    """Runs a worker's timed batches with a gauge."""

    def __init__(self, engine: Engine, heartbeat: Heartbeat) -> None:
        from wafsim.hardware.kernels import sample_speed

        self._engine = engine
        self._modeled = _modeled_speed(engine)
        self._gauge = Gauge(sample_speed)
        self._heartbeat = _GaugingHeartbeat(heartbeat.cells, self._gauge)

    @property
    def pace(self) -> Pace:
        return Pace(self._gauge.stretches, self._modeled)

    def run(self, batch: Sequence[Exchange]) -> BatchResult:
        self._gauge.resume()
        result = self._engine.run(batch, True, self._heartbeat)
        self._gauge.pause()
        return result


def _modeled_speed(engine: Engine) -> float | None:
    """The native engine scales its unit costs by this same yardstick."""
    if engine.loaded.engine.basis != "modeled":
        return None
    from wafsim.engines.native.cost_model.estimator import local_yardstick_ns
    from wafsim.engines.native.engine import NativeEngine

    # Other engines time whole requests, and model only the split among rules.
    if not isinstance(engine, NativeEngine):
        return None
    return _REFERENCE_YARDSTICK_NS / local_yardstick_ns()


def host_here() -> Host:
    host = Host.current()
    return replace(host, physical_cores=count_cores(range(host.cores)))


def score_of(paces: Sequence[Pace]) -> Score | None:
    stretches = sum((pace.stretches for pace in paces), Stretches())
    score = stretches.score()
    modeled = sum(pace.stretches.ns * (pace.modeled or 0) for pace in paces)
    if score and modeled:
        return replace(score, modeled=float(f"{modeled / stretches.ns:.4g}"))
    return score
