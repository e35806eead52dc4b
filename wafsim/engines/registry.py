"""Engines by name. Other packages add theirs under the `wafsim.engines` entry point group."""

from collections.abc import Iterator
from importlib.metadata import EntryPoint, entry_points

from wafsim.engines.protocol import EngineFactory, EngineOptions, EngineSpec
from wafsim.model.errors import WafsimError

_GROUP = "wafsim.engines"
_BUILT_IN = {
    "auto": "wafsim.engines.auto:choose_engine",
    "native": "wafsim.engines.native.engine:NativeSpec.from_options",
    "modsecurity": "wafsim.engines.modsecurity.engine:ModSecuritySpec.from_options",
    "modsecurity2": "wafsim.engines.modsecurity2.engine:ModSecurity2Spec.from_options",
    "luajit": "wafsim.engines.lua.choice:choose_host",
    "openapi": "wafsim.engines.openapi.engine:OpenApiSpec.from_options",
}


def engine_names() -> list[str]:
    return list(_entry_points())


def added_engines() -> Iterator[tuple[str, str, str | None]]:
    """The name, source and version of each engine from another package."""
    for name, entry in _entry_points().items():
        if name not in _BUILT_IN:
            yield name, entry.value, entry.dist.version if entry.dist else None


def engine_spec(name: str, options: EngineOptions) -> EngineSpec:
    entry = _entry_points().get(name)
    if entry is None:
        raise WafsimError(f"unknown engine '{name}': use {', '.join(engine_names())}")
    factory: EngineFactory = entry.load()
    return factory(options)


def modules_of(name: str, timed: bool) -> list[str]:
    """Some that a worker needs for the engine. Those of other packages' engines are not known."""
    own = [_BUILT_IN[name].partition(":")[0]] if name in _BUILT_IN else []
    is_native = name == "native" or (name == "auto" and not timed)
    return own + ["wafsim.engines.native.fast.engine"] * is_native


def _entry_points() -> dict[str, EntryPoint]:
    found = {name: EntryPoint(name, value, _GROUP) for name, value in _BUILT_IN.items()}
    for entry in entry_points(group=_GROUP):
        found.setdefault(entry.name, entry)
    return found
