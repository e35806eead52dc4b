"""The native engine, giving `traces` with each outcome in place of costs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wafsim.engines.native.engine import NativeEngine, NativeSpec
from wafsim.engines.native.meters import Reading
from wafsim.engines.native.tracer import Tracer
from wafsim.engines.protocol import BatchResult, Heartbeat
from wafsim.model.exchange import Exchange
from wafsim.model.outcome import Outcome


@dataclass(frozen=True, slots=True)
class TracingSpec:
    """With `past_blocks`, a request goes on after a block, to show all that stands in its way."""

    native: NativeSpec
    past_blocks: bool = False

    @property
    def files(self) -> Sequence[Path]:
        return self.native.files

    def open(self) -> "TracingEngine":
        return TracingEngine(self)


class TracingEngine(NativeEngine):
    def __init__(self, spec: TracingSpec) -> None:
        super().__init__(spec.native)
        self._tracer = Tracer(self._plan, self._timeline.persistence, spec.past_blocks)
        self._evaluator = self._tracer

    def run(self, batch: Sequence[Exchange], timed: bool, heartbeat: Heartbeat) -> BatchResult:
        return super().run(batch, False, heartbeat)

    def _outcome(self, reading: Reading) -> Outcome:
        return replace(super()._outcome(reading), traces=self._tracer.traces)
