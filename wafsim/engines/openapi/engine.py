"""The OpenAPI engine behind the `Engine` protocol.

Its figures are named `<what>:<route rule>`, for `requests`, `rejected` and each part's `_ns`, and
`unchecked:<what>`.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from wafsim._version import __version__
from wafsim.engines.openapi.api import Api
from wafsim.engines.openapi.document.sources import Source, read_documents, snapshot_of
from wafsim.engines.openapi.inspection import Inspector
from wafsim.engines.openapi.meter import Meter, Reading
from wafsim.engines.openapi.outcomes import outcome_of
from wafsim.engines.openapi.schemas.library import compile_schemas, library_version
from wafsim.engines.openapi.stopwatch import Stopwatch
from wafsim.engines.protocol import BatchResult, EngineOptions, Heartbeat
from wafsim.engines.rehearsals import LAYOUT_ERROR
from wafsim.model.cost import Totals
from wafsim.model.exchange import Exchange
from wafsim.model.rules import EngineInfo, LoadedRules

_MEANING = (
    "time that wafsim took to route and parse in Python and to validate with jsonschema-rs; "
    "not what a production gateway pays"
)


@dataclass(frozen=True, slots=True)
class OpenApiSpec:
    """The first `document_count` of `sources` are documents; they refer to the others."""

    sources: tuple[Source, ...]
    document_count: int
    notes: tuple[str, ...] = ()

    @classmethod
    def from_options(cls, options: EngineOptions) -> Self:
        notes = tuple(_notes_on(options))
        documents = read_documents(options.rules)
        # Only following every $ref tells which other files belong to them.
        sources = Api(documents, len(documents)).references.sources.values()
        return cls(tuple(sources), len(documents), notes)

    @property
    def files(self) -> Sequence[Path]:
        return [source.path for source in self.sources]

    def open(self) -> "OpenApiEngine":
        return OpenApiEngine(self)


def _notes_on(options: EngineOptions) -> Iterator[str]:
    options.check_basis()
    if options.basis == "modeled" or options.model is not None:
        yield "--basis modeled and --model do not apply to OpenAPI: its costs are always measured."
    if options.paranoia is not None:
        yield "--paranoia does not apply to OpenAPI."


class OpenApiEngine:
    def __init__(self, spec: OpenApiSpec) -> None:
        api, watch = Api(spec.sources, spec.document_count), Stopwatch()
        compile_schemas(api.schemas)
        lap_cost_ns = watch.calibrate()
        self._shapes = api.shapes
        self._inspector = Inspector(api, watch)
        self._meter = Meter(self._inspector, api.shapes, lap_cost_ns)
        engine = EngineInfo(
            "openapi",
            __version__,
            " and ".join(sorted(set(api.versions))),
            "measured",
            _MEANING,
            times_rules=True,
            sees_silent_rules=True,
            systematic_error=LAYOUT_ERROR,
            library=f"jsonschema-rs {library_version()}",
            clock_cost_ns=lap_cost_ns,
        )
        self.loaded = LoadedRules(
            engine,
            tuple(api.rules),
            spec.notes,
            snapshot_of(spec.sources),
            api.doubts.sentences(),
            tuple(sorted(api.secret_names)),
        )

    def run(self, batch: Sequence[Exchange], timed: bool, heartbeat: Heartbeat) -> BatchResult:
        self._inspector.heartbeat = heartbeat
        totals, outcomes = Totals(), []
        if timed:
            self._meter.warm_up(batch, heartbeat)
        for exchange in heartbeat.through(batch):
            if timed:
                reading = self._meter.measure(exchange, totals)
            else:
                reading = Reading(self._inspector.inspect(exchange))
            inspection = reading.inspection
            totals.figures[f"requests:{inspection.route.id}"] += 1
            totals.figures[f"rejected:{inspection.route.id}"] += bool(inspection.rejections)
            for what in inspection.unchecked:
                totals.figures[f"unchecked:{what}"] += 1
            for rule, _ in inspection.rejections:
                totals.matches[rule.id] += 1
            outcomes.append(outcome_of(reading, self._shapes))
        if timed:
            totals.noise = self._meter.noise()
        return BatchResult(outcomes, totals)

    def restore(self, state: Mapping[Hashable, object]) -> bool:
        return True
