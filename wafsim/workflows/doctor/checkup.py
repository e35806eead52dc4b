"""Opens each engine in a worker, as a replay would, and reports what it found."""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from wafsim._version import SCHEMA, __version__
from wafsim.engines.kinds import MODSECURITY2
from wafsim.engines.modsecurity.library import LibraryMissingError
from wafsim.engines.modsecurity.probe.build import (
    NoCompilerError,
    ProbeUnavailableError,
    find_probe,
)
from wafsim.engines.modsecurity2.installation import ApacheMissingError, install_command
from wafsim.engines.native.cost_model.unit_costs import UnitCosts
from wafsim.engines.native.regex import Regex
from wafsim.engines.protocol import EngineOptions
from wafsim.engines.registry import added_engines, engine_spec
from wafsim.model.errors import WafsimError
from wafsim.model.extras import INSTALL_CLUSTER
from wafsim.model.rules import LoadedRules
from wafsim.replay.supervisor import Supervisor
from wafsim.runs.facts import Host
from wafsim.workflows.doctor.packages import compiler_command, library_command
from wafsim.workflows.doctor.timers import Timers, examine_timers

_RULES = 'SecRuleEngine On\nSecRule ARGS "@detectSQLi" "id:1,phase:1,deny"\n'
_TIMEOUT_SECONDS = 10


@dataclass(frozen=True, slots=True)
class Component:
    """`fix` is a command, where one would help."""

    name: str
    available: bool
    version: str | None
    detail: str
    fix: str | None = None


@dataclass(frozen=True, slots=True)
class Checkup:
    """`auto` is the engine that `--engine auto` picks for SecLang."""

    schema: int
    wafsim: str
    host: Host
    auto: str
    engines: list[Component]
    components: list[Component]
    timers: Timers


def check_up(library: str | None) -> Checkup:
    native = _open("native", None)
    real = None
    try:
        real = _open("modsecurity", library)
        modsecurity = Component("modsecurity", True, real.engine.version, real.engine.library or "")
    except WafsimError as error:
        if library is not None:
            raise
        cause = "not found" if isinstance(error, LibraryMissingError) else str(error)
        modsecurity = Component("modsecurity", False, None, cause, library_command())
    engines = [
        Component("native", True, __version__, "SecLang in Python, as ModSecurity 3 or 2"),
        modsecurity,
        _apache(),
        _lua(),
        Component("openapi", True, __version__, f"on jsonschema-rs {version('jsonschema-rs')}"),
        *(Component(name, True, release, source) for name, source, release in added_engines()),
    ]
    return Checkup(
        SCHEMA,
        __version__,
        Host.current(),
        "modsecurity" if real else "native",
        engines,
        [_probe(real), *_parts_of_native(native), _cluster()],
        examine_timers(),
    )


def _open(
    engine: str, library: str | None, name: str = "rules.conf", text: str = _RULES
) -> LoadedRules:
    with tempfile.TemporaryDirectory(prefix="wafsim-") as folder:
        rules = Path(folder, name)
        rules.write_text(text)
        spec = engine_spec(engine, EngineOptions((str(rules),), library=library, basis="measured"))
        with closing(Supervisor(spec, True, _TIMEOUT_SECONDS)) as worker:
            return worker.wait_until_open()


def _apache() -> Component:
    try:
        engine = _open(MODSECURITY2, None).engine
    except ApacheMissingError as error:
        return Component(MODSECURITY2, False, None, error.missing, install_command())
    except WafsimError as error:
        return Component(MODSECURITY2, False, None, error.cause)
    return Component(MODSECURITY2, True, engine.version, f"{engine.library}, in a private Apache")


def _lua() -> Component:
    try:
        loaded = _open("luajit", None, "access.lua", "ngx.exit(403)")
    except WafsimError as error:
        return Component("luajit", False, None, str(error))
    detail = f"nginx's and ModSecurity's Lua scripts, through lupa {version('lupa')}"
    return Component("luajit", True, loaded.engine.version, detail)


def _cluster() -> Component:
    purpose = "the extra for --scheduler, on Dask, and for traffic behind URLs"
    try:
        return Component(
            "cluster", True, version("distributed"), f"{purpose}, on fsspec {version('fsspec')}"
        )
    except PackageNotFoundError:
        return Component("cluster", False, None, purpose, INSTALL_CLUSTER)


def _probe(real: LoadedRules | None) -> Component:
    try:
        find_probe()
    except ProbeUnavailableError as error:
        fix = compiler_command() if isinstance(error, NoCompilerError) else None
        return Component("probe", False, None, f"{error}; rules are ranked by the model", fix)
    if real is None:
        return Component("probe", False, None, "built, but it needs libmodsecurity")
    if not real.engine.times_rules:
        return Component("probe", False, None, real.notes[-1])
    detail = f"times each rule in the library, at {real.engine.clock_cost_ns} ns a clock reading"
    return Component("probe", True, None, detail)


def _parts_of_native(native: LoadedRules) -> Iterator[Component]:
    costs = UnitCosts.load()
    fitted = f"fitted to libmodsecurity {costs.library_version} on {costs.processor}"
    yield Component("cost model", True, None, fitted)
    jit = "with JIT" if Regex(b"a", 0).uses_jit else "without JIT, so regexes seem costlier"
    yield Component("pcre2", True, version("pcre2"), jit)
    is_there = not native.rules[0].not_evaluated
    purpose = "@detectSQLi and @detectXSS in the native engine"
    yield Component(
        "libinjection", is_there, None, purpose, None if is_there else library_command()
    )
