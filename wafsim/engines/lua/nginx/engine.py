"""`--engine luajit` for an nginx access script, behind the `Engine` protocol."""

import time
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from wafsim.engines.lua.access import FileAccess
from wafsim.engines.lua.files import ScriptFiles
from wafsim.engines.lua.nginx.regex_choice import regex_library
from wafsim.engines.lua.nginx.request import parse_request
from wafsim.engines.lua.nginx.scripts import scripts_in
from wafsim.engines.lua.nginx.server import ServerSettings
from wafsim.engines.lua.profile.catalog import Catalog
from wafsim.engines.lua.profile.meter import Job, Meter
from wafsim.engines.lua.profile.verdicts import Court
from wafsim.engines.lua.profile.worker import Arrival, Program
from wafsim.engines.lua.runtimes import LUAJIT, runtime_version
from wafsim.engines.protocol import BatchResult, EngineOptions, Heartbeat
from wafsim.engines.rehearsals import LAYOUT_ERROR
from wafsim.model.cost import Totals
from wafsim.model.errors import WafsimError
from wafsim.model.exchange import Exchange
from wafsim.model.outcome import Outcome
from wafsim.model.rules import EngineInfo, LoadedRules

# Whichever rule comes first in a loop also pays for cold caches and for entering the loop's trace.
_LEAST_ERROR_NS = 200
_MEANING = "the script's time in LuaJIT on this machine, with a stand-in for nginx's API"
_RESTARTED = (
    "The engine was restarted on the way. Shared dictionaries were kept; the script's own "
    "variables began afresh."
)
_REGEX_LIBRARY = (
    "ngx.re ran on {}. PCRE 8 and PCRE2 can differ several times over in cost: --lua-regex names "
    "the one that production's nginx has."
)
_ONE_VM = (
    "The script ran in one reused LuaJIT VM, as nginx runs it. --lua-vm and --lua-runtime vary "
    "only ModSecurity's scripts."
)
_DIVERGED = "The script answered differently when it was timed, so its cost is of another path."


@dataclass(frozen=True, slots=True)
class NginxLuaSpec:
    """Scripts choose their files as they run, so those are read by the worker."""

    program: Program
    timeout: float
    warnings: tuple[str, ...]

    @classmethod
    def from_options(cls, options: EngineOptions) -> Self:
        lua = options.lua
        if options.basis == "modeled" or options.model:
            raise WafsimError("the cost of a Lua script is measured; there is no model of it")
        is_nginx_s_vm = lua.runtime in (None, LUAJIT) and lua.vm in (None, "reuse")
        *init, access = scripts_in(options.rules)
        init = [*map(Path, lua.init), *(path for path in init if not _among(path, lua.init))]
        files = ScriptFiles.around([access, *init], lua.map)
        settings = ServerSettings.from_options(lua)
        program = Program(
            access, tuple(init), files, settings, lua.allow_ffi, regex_library(lua.regex)
        )
        return cls(program, options.timeout, () if is_nginx_s_vm else (_ONE_VM,))

    @property
    def files(self) -> Sequence[Path]:
        return (self.program.access_script, *self.program.init_scripts)

    def open(self) -> "NginxLuaEngine":
        return NginxLuaEngine(self)


def _among(path: Path, others: Sequence[str]) -> bool:
    return any(path.resolve() == Path(other).resolve() for other in others)


class NginxLuaEngine:
    def __init__(self, spec: NginxLuaSpec) -> None:
        self._program, self._timeout = spec.program, spec.timeout
        self._state: Mapping[Hashable, object] = {}
        self._serial = 0
        # Stands still until the recording gives a time.
        self._now = self._started = time.time()
        self._has_begun = self._is_restarted = False
        self._start()
        engine = EngineInfo(
            "luajit",
            runtime_version(LUAJIT),
            cost_meaning=_MEANING,
            times_rules=True,
            sees_silent_rules=True,
            keeps_state=True,
            systematic_error=LAYOUT_ERROR,
            least_error_ns=_LEAST_ERROR_NS,
        )
        found = self._access.take_discoveries()
        warnings = spec.warnings + self._access.warnings.take()
        self.loaded = LoadedRules(
            engine, (), tuple(found.notes), found.snapshot, warnings, hides_state=True
        )
        self._files_read = found.files

    def restore(self, state: Mapping[Hashable, object]) -> bool:
        self._state = state
        self._court.judge.worker.server.restore_shared(state)
        self._is_restarted = True
        return True

    def run(self, batch: Sequence[Exchange], timed: bool, heartbeat: Heartbeat) -> BatchResult:
        self._begin_at(batch)
        self._court.judge.use(heartbeat)
        outcomes, jobs, matches = [], [], Counter[int]()
        for place, exchange in enumerate(heartbeat.through(batch)):
            self._serial += 1
            self._now = self._now if exchange.time is None else exchange.time
            arrival = Arrival(exchange, parse_request(exchange), self._now, self._serial)
            ruling = self._court.decide(arrival)
            outcomes.append(ruling.outcome)
            matches.update(ruling.matched)
            if ruling.outcome.status in ("finished", "error"):
                status, is_booked = ruling.outcome.http_status, ruling.outcome.status == "finished"
                jobs.append(Job(place, arrival, status, ruling.ns, is_booked))
        totals = self._measure(jobs, outcomes, heartbeat) if timed else Totals()
        totals.matches = Counter({self._catalog.mention(rule): n for rule, n in matches.items()})
        found = self._access.take_discoveries()
        found.files |= self._files_read
        found.notes += [_RESTARTED] * self._is_restarted
        if library := self._court.regex_library:
            found.notes.append(_REGEX_LIBRARY.format(library))
        found.notes += self._meter.notes if timed else []
        found.rules = self._catalog.take_news()
        state = self._court.judge.worker.server.take_shared_changes()
        return BatchResult(outcomes, totals, state, found)

    def _start(self) -> None:
        self._access = FileAccess(self._program.files)
        self._catalog = Catalog(self._access)
        self._court = Court(
            self._program, self._catalog, self._access, self._timeout, self._started, self._state
        )

    def _begin_at(self, batch: Sequence[Exchange]) -> None:
        """An init script may read the clock, so it runs again when the recording's is known."""
        if self._has_begun or not batch:
            return
        self._has_begun = True
        if self._program.init_scripts and batch[0].time is not None:
            self._started = batch[0].time
            self._start()
            self._access.warnings.take()

    @cached_property
    def _meter(self) -> Meter:
        return Meter(self._program, self._catalog, self._started, self._state)

    def _measure(self, jobs: list[Job], outcomes: list[Outcome], heartbeat: Heartbeat) -> Totals:
        heartbeat.rest()
        readings, totals = self._meter.measure(jobs, heartbeat)
        for job, reading in zip(jobs, readings, strict=True):
            if job.is_booked:
                outcome = outcomes[job.place]
                outcomes[job.place] = replace(
                    outcome,
                    cost_ns=reading.cost_ns,
                    rule_ns=reading.rule_ns,
                    warnings=outcome.warnings + (_DIVERGED,) * (reading.status != job.status),
                )
        return totals
