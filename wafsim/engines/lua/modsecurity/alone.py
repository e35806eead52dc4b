"""`--engine luajit` for ModSecurity's scripts: given alone, or with the rules that call them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wafsim.engines.costing import Costing
from wafsim.engines.kinds import kind_of
from wafsim.engines.lua.modsecurity.library import Script, ScriptLibrary
from wafsim.engines.lua.runtimes import LUAJIT, runtime_version
from wafsim.engines.native.engine import NativeEngine, NativeSpec
from wafsim.engines.native.evaluator import Evaluator
from wafsim.engines.native.meters import Meter, Reading
from wafsim.engines.protocol import BatchResult, EngineOptions, EngineSpec, Heartbeat
from wafsim.engines.rehearsals import LAYOUT_ERROR
from wafsim.model.cost import Totals
from wafsim.model.errors import Position, WafsimError
from wafsim.model.exchange import Exchange
from wafsim.model.rules import RuleInfo
from wafsim.seclang.dialect import dialect_named
from wafsim.seclang.notes import Notes
from wafsim.seclang.presets import with_engine_settings
from wafsim.seclang.ruleset import RuleSet
from wafsim.seclang.settings import Settings
from wafsim.seclang.syntax import Action, Link, Rule

_ACTIONS = (Action("phase", "2"), Action("deny"), Action("log"))
_MAIN = re.compile(rb"\bfunction\s+main\b|\bmain\s*=")
_MEANING = (
    "the scripts' time in {} on this machine, with that of their VMs; the C code behind m and md5 "
    "is modeled"
)
_NOTE = (
    "Each script runs as a SecRuleScript in phase 2 that blocks when it matches, with form, JSON "
    "and XML bodies parsed."
)


def spec_for_scripts(options: EngineOptions) -> EngineSpec:
    options = replace(options, lua=replace(options.lua, runtime=options.lua.runtime or LUAJIT))
    if any(kind_of(path) == "seclang" for path in options.rules):
        return _RulesSpec.from_options(options)
    if options.paranoia is not None:
        raise WafsimError("--paranoia needs the Core Rule Set, and a script has no level")
    if options.basis == "modeled":
        raise WafsimError("a script's cost is measured, so --basis modeled needs SecLang rules")
    library, dialect = ScriptLibrary(options), dialect_named(options.dialect)
    names = dict.fromkeys(library.add(Path(path).expanduser()) for path in options.rules)
    # Without an id, a rule goes by its position.
    links = [Link(actions=_ACTIONS, script=name, position=Position(name)) for name in names]
    given = with_engine_settings([Rule((link,)) for link in links], dialect, Notes())
    # The scripts come first, so that their indices hold without the rules that choose a parser.
    statements = tuple(sorted(given, key=lambda each: each.position.file not in names))
    settings = Settings.from_statements(statements, dialect)
    ruleset = RuleSet(dialect, statements, settings, {}, (), (_NOTE,))
    return _ScriptsSpec(ruleset, Costing.from_options(options), library)


class _RulesSpec(NativeSpec):
    def open(self) -> NativeEngine:
        engine = NativeEngine(self)
        if self.library.scripts:
            version = runtime_version(self.library.runtime)
            info = replace(engine.loaded.engine, name=LUAJIT, version=version)
            engine.loaded = replace(engine.loaded, engine=info)
        return engine


class _ScriptsSpec(NativeSpec):
    def open(self) -> NativeEngine:
        return _ScriptsEngine(self)


class _ScriptsEngine(NativeEngine):
    """Of the rules, only the scripts show and have a cost."""

    def __init__(self, spec: NativeSpec) -> None:
        super().__init__(spec)
        scripts, loaded = spec.library.scripts, self.loaded
        runtime = spec.library.runtime
        engine = replace(
            loaded.engine,
            name=LUAJIT,
            version=runtime_version(runtime),
            basis="measured",
            cost_meaning=_MEANING.format(runtime),
            systematic_error=LAYOUT_ERROR,
        )
        self.loaded = replace(
            loaded,
            engine=engine,
            rules=tuple(_described(r, scripts[r.id]) for r in loaded.rules if r.id in scripts),
            notes=spec.ruleset.notes,
        )

    def run(self, batch: Sequence[Exchange], timed: bool, heartbeat: Heartbeat) -> BatchResult:
        result = super().run(batch, timed, heartbeat)
        for cost in result.totals.rules.values():
            cost.evaluations = cost.operator.calls
        return result

    def _new_meter(self) -> Meter:
        return _FreeRules(self._evaluator)


def _described(rule: RuleInfo, script: Script) -> RuleInfo:
    main = _MAIN.search(script.source)
    line = script.source.count(b"\n", 0, main.start()) + 1 if main else 1
    return replace(rule, file=str(script.path), line=line)


@dataclass(slots=True)
class _FreeRules:
    """A meter by which SecLang costs nothing."""

    evaluator: Evaluator

    def begin_batch(self, batch: Sequence[Exchange], heartbeat: Heartbeat) -> None:
        self.evaluator.heartbeat = heartbeat

    def measure(self, exchange: Exchange, now: float) -> Reading:
        return Reading(self.evaluator.evaluate(exchange, now), 0, {})

    def end_batch(self) -> Totals:
        return Totals()
