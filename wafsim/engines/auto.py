"""`--engine auto`: the real library for costs, and the native engine for verdicts alone. Each
stands in where the other cannot run the rules.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from wafsim.engines.costing import Costing
from wafsim.engines.lua.modsecurity.library import ScriptLibrary
from wafsim.engines.modsecurity.configuration import dead_patterns
from wafsim.engines.modsecurity.engine import ModSecuritySpec
from wafsim.engines.modsecurity.library import LibraryMissingError, library_version, load_library
from wafsim.engines.protocol import Engine, EngineOptions, EngineSpec
from wafsim.model.errors import WafsimError
from wafsim.seclang.dialect import V3_RELEASE
from wafsim.seclang.ruleset import RuleSet

if TYPE_CHECKING:
    from wafsim.engines.native.engine import NativeSpec

_OTHER_RELEASE = (
    f"The verdicts are the native engine's, which follows libmodsecurity {V3_RELEASE}. This "
    "machine has {}; --engine modsecurity runs that."
)


def choose_engine(options: EngineOptions) -> EngineSpec:
    if options.library is not None:
        return ModSecuritySpec.from_options(options)
    scripts = ScriptLibrary(options)
    ruleset, costing = scripts.load_rules(), Costing.from_options(options)
    if options.dialect != "v3":
        return _native(ruleset, costing, scripts)
    if scripts.scripts:
        return _native(ruleset, costing, scripts, "libmodsecurity would run Lua scripts unconfined")
    choice = _LibraryFirst if options.timed else _NativeFirst
    return choice(ModSecuritySpec(ruleset, costing), scripts)


def fastest_for(spec: EngineSpec, options: EngineOptions) -> EngineSpec | None:
    """For the verdicts on the rules that `spec` has loaded, if it may be the installed library."""
    library = spec.library if isinstance(spec, _LibraryFirst) else spec
    if not isinstance(library, ModSecuritySpec) or library.library is not None:
        return None
    untimed = replace(library, costing=replace(library.costing, timed=False))
    return _NativeFirst(untimed, ScriptLibrary(options))


def _native(
    ruleset: RuleSet, costing: Costing, scripts: ScriptLibrary, why: str | None = None
) -> "NativeSpec":
    from wafsim.engines.native.engine import NativeSpec

    notes = (f"The engine is native: {why}.",) if why else ()
    return NativeSpec(replace(ruleset, notes=notes + ruleset.notes), costing, scripts)


@dataclass(frozen=True, slots=True)
class _LibraryFirst:
    """The worker decides, because only there may the library be loaded."""

    library: ModSecuritySpec
    scripts: ScriptLibrary

    @property
    def files(self) -> Sequence[Path]:
        return self.library.files

    def open(self) -> Engine:
        try:
            return self._open_library()
        except LibraryMissingError:
            why = "libmodsecurity is not installed ('wafsim doctor' gives the command)"
        except WafsimError as error:
            why = str(error)
        return _native(self.library.ruleset, self.library.costing, self.scripts, why).open()

    def _open_library(self) -> Engine:
        # The library would load such a rule and never match; the native engine refuses it.
        if dead := next(dead_patterns(self.library.ruleset), None):
            raise WafsimError(dead)
        return self.library.open()


class _NativeFirst(_LibraryFirst):
    def open(self) -> Engine:
        try:
            engine = _native(self.library.ruleset, self.library.costing, self.scripts).open()
        except WafsimError:
            with suppress(WafsimError):
                return self._open_library()
            raise
        with suppress(WafsimError):
            if engine.lacks_operators:
                return self._open_library()
            if (release := library_version(load_library())) != V3_RELEASE:
                notes = (_OTHER_RELEASE.format(release), *engine.loaded.notes)
                engine.loaded = replace(engine.loaded, notes=notes)
        return engine
