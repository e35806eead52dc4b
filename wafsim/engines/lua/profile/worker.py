"""A VM with the scripts loaded, as a freshly started nginx worker has them."""

import re
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from wafsim.engines.lua.access import FileAccess
from wafsim.engines.lua.disk import disk
from wafsim.engines.lua.files import ScriptFiles
from wafsim.engines.lua.nginx.request import ParsedRequest
from wafsim.engines.lua.nginx.scripts import INIT_SCRIPT
from wafsim.engines.lua.nginx.server import Server, ServerSettings
from wafsim.engines.lua.profile.catalog import Catalog
from wafsim.engines.lua.runtimes import LUAJIT
from wafsim.engines.lua.vm import Vm
from wafsim.model.display import printable
from wafsim.model.errors import Position, WafsimError
from wafsim.model.exchange import Exchange

# OpenResty's LuaJIT has these by default.
_JIT_OPTIONS = (b"maxtrace=8000", b"maxrecord=16000", b"minstitch=3", b"maxmcode=40960")
_POSITION = re.compile(r"^(?:(?:[A-Z]:)?[^\n:']*:\d+: )+")


@dataclass(frozen=True, slots=True)
class Program:
    access_script: Path
    init_scripts: tuple[Path, ...]
    files: ScriptFiles
    settings: ServerSettings
    allow_ffi: bool
    regex: str

    @property
    def unused_init(self) -> Path | None:
        beside = self.access_script.with_name(INIT_SCRIPT)
        return beside if disk().is_file(beside) and not self.init_scripts else None


class Arrival(NamedTuple):
    """A request, parsed once for all VMs. Each draws the same random numbers for a `serial`."""

    exchange: Exchange
    parsed: ParsedRequest
    now: float
    serial: int


class Worker:
    """With a `catalog`, the scripts have marks, so an observer must be in place before `start`."""

    def __init__(
        self, program: Program, catalog: Catalog | None, access: FileAccess | None = None
    ) -> None:
        self._program = program
        self.vm = Vm(
            LUAJIT,
            access or FileAccess(program.files),
            program.allow_ffi,
            rewrite=catalog.rewrite if catalog else None,
        )
        self.vm.host[b"pristine"][b"jit"][b"opt"][b"start"](*_JIT_OPTIONS)
        self.vm.host[b"regex_choice"] = program.regex.encode()
        if catalog:
            self.vm.expose("pattern", catalog.pattern)
        self.server = Server(self.vm, program.settings)
        self.run = self.server.handler[b"run"]
        self._seed = self.vm.host[b"pristine"][b"math"][b"randomseed"]

    def start(self, now: float, state: Mapping[Hashable, object]) -> None:
        for script in self._program.init_scripts:
            with self.vm.memory_limited():
                error = self.server.initialize(script, now)
            if error is not None:
                raise InitError(script, error)
        self.server.restore_shared(state)
        self.chunk = self.vm.load(self._program.access_script)

    def prepare(self, arrival: Arrival) -> None:
        self.server.prepare(arrival.parsed, arrival.now)
        self._seed(arrival.serial)

    def checkpoint(self) -> Callable[[], Any]:
        """Returns the function that undoes all requests from now on."""
        undo: Callable[[], Any] = self.vm.module("profile/checkpoint")()
        return undo


class InitError(WafsimError):
    def __init__(self, script: Path, error: bytes) -> None:
        super().__init__(
            f"the init script failed: {without_position(error)}", Position(str(script))
        )
        self.error = error


def without_position(error: bytes) -> str:
    """Lua shortens paths, and may name a line of wafsim's own."""
    return printable(_POSITION.sub("", error.decode("utf-8", "surrogateescape"))[:300])
