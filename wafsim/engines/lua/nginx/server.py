"""One nginx worker, as far as an access script can tell."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from wafsim.engines.lua.nginx.native_parts import expose_native_parts
from wafsim.engines.lua.vm import Vm
from wafsim.model.exchange import Exchange
from wafsim.model.lua_options import LuaOptions


@dataclass(frozen=True, slots=True)
class ServerSettings:
    """What nginx.conf would say. Without `shared_sizes`, any dictionary exists."""

    shared_sizes: tuple[tuple[str, int], ...] = ()
    body_buffer: int | None = None

    @classmethod
    def from_options(cls, options: LuaOptions) -> Self:
        return cls()


@dataclass(frozen=True, slots=True)
class Answer:
    """`status` is None if the request goes on to the application."""

    status: int | None
    body: bytes = b""
    headers: tuple[tuple[bytes, bytes], ...] = ()
    error: bytes | None = None


class Server:
    """`handler` is nginx/handler.lua, whose `run` does all that a server would spend time on."""

    def __init__(self, vm: Vm, settings: ServerSettings) -> None:
        self.vm = vm
        expose_native_parts(vm)
        self.handler = vm.module("nginx/handler")

    def initialize(self, script: Path, now: float) -> bytes | None:
        """Runs an init script, and returns its error."""
        self.vm.host[b"time"][b"now"] = now
        error: bytes | None = self.handler[b"initialize"](self.vm.load(script))
        return error

    def prepare(self, exchange: Exchange, now: float) -> None:
        self.vm.host[b"time"][b"now"] = now
        self.handler[b"prepare"]()

    def answer(self) -> Answer:
        status, body, error = self.handler[b"answer"]()
        return Answer(status, body, error=error)

    def handle(self, chunk: Any, exchange: Exchange, now: float) -> Answer:
        self.prepare(exchange, now)
        self.handler[b"run"](chunk)
        return self.answer()

    def take_shared_changes(self) -> dict[Hashable, object]:
        """The entries of shared dictionaries that changed since the last call; None if deleted."""
        return {}

    def restore_shared(self, state: Mapping[Hashable, object]) -> None:
        pass
