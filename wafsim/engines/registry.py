"""Engines by name. Other packages add theirs under the `wafsim.engines` entry point group."""

from importlib.metadata import EntryPoint, entry_points

from wafsim.engines.protocol import EngineFactory, EngineOptions, EngineSpec
from wafsim.model.errors import WafsimError

_GROUP = "wafsim.engines"
_BUILT_IN = {
    "native": "wafsim.engines.native.engine:NativeSpec.from_options",
    "modsecurity": "wafsim.engines.modsecurity.engine:ModSecuritySpec.from_options",
}
# The engine that can rank rules.
_AUTO = "native"


def engine_names() -> list[str]:
    return ["auto", *_entry_points()]


def engine_spec(name: str, options: EngineOptions) -> EngineSpec:
    entry = _entry_points().get(_AUTO if name == "auto" else name)
    if entry is None:
        raise WafsimError(f"unknown engine '{name}': use {', '.join(engine_names())}")
    factory: EngineFactory = entry.load()
    return factory(options)


def _entry_points() -> dict[str, EntryPoint]:
    found = {name: EntryPoint(name, value, _GROUP) for name, value in _BUILT_IN.items()}
    for entry in entry_points(group=_GROUP):
        found.setdefault(entry.name, entry)
    return found
