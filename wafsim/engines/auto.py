"""`--engine auto`: the real library where it can run the rules, and else the native engine."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wafsim.engines.costing import Costing
from wafsim.engines.lua.modsecurity.library import ScriptLibrary
from wafsim.engines.modsecurity.configuration import dead_patterns
from wafsim.engines.modsecurity.engine import ModSecuritySpec
from wafsim.engines.modsecurity.library import LibraryMissingError
from wafsim.engines.protocol import Engine, EngineOptions, EngineSpec
from wafsim.model.errors import WafsimError
from wafsim.seclang.ruleset import RuleSet


def choose_engine(options: EngineOptions) -> EngineSpec:
    if options.library is not None:
        return ModSecuritySpec.from_options(options)
    scripts = ScriptLibrary(options)
    ruleset, costing = scripts.load_rules(), Costing.from_options(options)
    if options.dialect != "v3":
        return _native(ruleset, costing, scripts)
    if scripts.scripts:
        return _native(ruleset, costing, scripts, "libmodsecurity would run Lua scripts unconfined")
    return _LibraryOrNative(ModSecuritySpec(ruleset, costing), scripts)


def _native(
    ruleset: RuleSet, costing: Costing, scripts: ScriptLibrary, why: str | None = None
) -> EngineSpec:
    from wafsim.engines.native.engine import NativeSpec

    notes = (f"The engine is native: {why}.",) if why else ()
    return NativeSpec(replace(ruleset, notes=notes + ruleset.notes), costing, scripts)


@dataclass(frozen=True, slots=True)
class _LibraryOrNative:
    """The worker decides, because only there may the library be loaded."""

    library: ModSecuritySpec
    scripts: ScriptLibrary

    @property
    def files(self) -> Sequence[Path]:
        return self.library.files

    def open(self) -> Engine:
        ruleset = self.library.ruleset
        try:
            # The library would load such a rule and never match; the native engine refuses it.
            if dead := next(dead_patterns(ruleset), None):
                raise WafsimError(dead)
            return self.library.open()
        except LibraryMissingError:
            why = "libmodsecurity is not installed ('wafsim doctor' gives the command)"
        except WafsimError as error:
            why = str(error)
        return _native(ruleset, self.library.costing, self.scripts, why).open()
