"""Chooses the engine that times whole requests: the real one, wherever it can run the rules."""

from dataclasses import dataclass, replace

from wafsim.analysis.paired_costs import TOTAL_SCATTER
from wafsim.engines.kinds import MODSECURITY2
from wafsim.engines.modsecurity.library import LibraryMissingError
from wafsim.engines.modsecurity2.engine import ModSecurity2Spec
from wafsim.engines.native.cost_model.estimator import local_yardstick_ns
from wafsim.engines.protocol import EngineOptions, EngineSpec
from wafsim.engines.registry import engine_spec
from wafsim.model.errors import WafsimError
from wafsim.model.rules import EngineInfo
from wafsim.replay.supervisor import Supervisor
from wafsim.workflows.optimizing.original import Original

_APACHE_SCATTER = 0.02
_MODELED = (
    "The savings are modeled, not measured{}. The model is of libmodsecurity 3, and does not know "
    "all that a change costs: confirm them where the real engine is installed."
)


@dataclass(frozen=True, slots=True)
class Timer:
    engine: EngineInfo
    warnings: tuple[str, ...] = ()
    yardstick_ns: int | None = None

    @property
    def scatter(self) -> float:
        return _APACHE_SCATTER if self.engine.name == MODSECURITY2 else TOTAL_SCATTER

    def spec(self, options: EngineOptions) -> EngineSpec:
        return _spec(self.engine.name, replace(options, yardstick_ns=self.yardstick_ns))


def choose_timer(engine: str, original: Original) -> Timer:
    options, why = original.options, ""
    real = "modsecurity" if options.dialect == "v3" else MODSECURITY2
    if engine == "auto" and original.has_scripts:
        why = ", because the real engine would run the Lua scripts unconfined"
    elif engine != "native":
        try:
            return Timer(_opened(real if engine == "auto" else engine, options))
        except WafsimError as error:
            if engine != "auto":
                raise
            is_missing = isinstance(error, LibraryMissingError)
            why = ", because libmodsecurity 3 was not found" if is_missing else f": {error}"
    return Timer(_opened("native", options), (_MODELED.format(why),), local_yardstick_ns())


def _opened(engine: str, options: EngineOptions) -> EngineInfo:
    worker = Supervisor(_spec(engine, options), True, options.timeout)
    try:
        return worker.wait_until_open().engine
    finally:
        worker.close()


def _spec(engine: str, options: EngineOptions) -> EngineSpec:
    """Without the probe, whose own time grows with the steps that a change saves."""
    spec = engine_spec(engine, replace(options, timed=engine != "modsecurity"))
    return replace(spec, attributes=False) if isinstance(spec, ModSecurity2Spec) else spec
