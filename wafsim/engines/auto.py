"""`--engine auto`: the real library where it can run the rules, and else the native engine."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wafsim.engines.modsecurity.configuration import dead_patterns
from wafsim.engines.modsecurity.engine import ModSecuritySpec
from wafsim.engines.modsecurity.library import LibraryMissingError
from wafsim.engines.protocol import Engine, EngineOptions, EngineSpec
from wafsim.model.errors import WafsimError


def choose_engine(options: EngineOptions) -> EngineSpec:
    if options.library is not None:
        return ModSecuritySpec.from_options(options)
    if options.dialect != "v3":
        from wafsim.engines.native.engine import NativeSpec

        return NativeSpec.from_options(options)
    return _LibraryOrNative(ModSecuritySpec.from_options(options))


@dataclass(frozen=True, slots=True)
class _LibraryOrNative:
    """The worker decides, because only there may the library be loaded."""

    library: ModSecuritySpec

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
        from wafsim.engines.native.engine import NativeSpec

        noted = replace(ruleset, notes=(f"The engine is native: {why}.", *ruleset.notes))
        return NativeSpec(noted, self.library.costing).open()
