"""One nginx worker, as far as an access script can tell."""

import os
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from wafsim.engines.lua.nginx.native_parts import expose_native_parts
from wafsim.engines.lua.nginx.request import ParsedRequest, parse_request
from wafsim.engines.lua.nginx.settings import ServerSettings
from wafsim.engines.lua.nginx.target import host_name
from wafsim.engines.lua.vm import Vm
from wafsim.model.exchange import Exchange, Headers

__all__ = ["Answer", "Server", "ServerSettings"]

_IGNORED_HEADERS = (
    "Headers whose names have more than letters, digits and dashes were hidden from the script, "
    "as nginx hides them by default."
)
_DIVERTED = (
    "The script called ngx.exec. Only nginx.conf knows what that location answers, so the request "
    "counts as passed."
)


@dataclass(frozen=True, slots=True)
class Answer:
    """`status` is None if the request goes on to the application, and 444 if no answer is sent.

    `body` and `headers` are the script's own. `refusal` is the status with which nginx would have
    answered without running the script. `parts_read` has names of `Provenance`. `logged` has the
    first lines for the error log, and `diverted_to` the URI given to `ngx.exec`.
    """

    status: int | None
    body: bytes = b""
    headers: Headers = ()
    error: bytes | None = None
    refusal: int | None = None
    parts_read: frozenset[str] = frozenset()
    logged: tuple[bytes, ...] = ()
    diverted_to: bytes | None = None


class Server:
    """`handler` is nginx/handler.lua, whose `run` does all that a server would spend time on."""

    def __init__(self, vm: Vm, settings: ServerSettings) -> None:
        self.vm = vm
        expose_native_parts(vm)
        vm.expose("host_name", host_name)
        self.handler = vm.module("nginx/handler")
        self._prepare, self._answer = self.handler[b"prepare"], self.handler[b"answer"]
        self._timers_due = self.handler[b"timers_due"]
        self._shared = vm.module("nginx/api/shared")
        self._refusal: int | None = None
        vm.module("nginx/api/body")[b"set_buffer_size"](settings.body_buffer)
        for name, size in settings.shared_sizes:
            self._shared[b"declare"](os.fsencode(name), size)

    def initialize(self, script: Path, now: float) -> bytes | None:
        """Runs an init script, and returns its error."""
        self.vm.host[b"time"][b"now"] = now
        error: bytes | None = self.handler[b"initialize"](self.vm.load(script))
        return error

    def prepare(self, request: ParsedRequest, now: float) -> None:
        """Also runs the script's timers that are due."""
        if self._timers_due(now):
            self.vm.host[b"time"][b"now"] = now
            run_timers = self.handler[b"run_timers"]
            with self.vm.memory_limited():
                run_timers()
        view, fields, self._refusal, has_ignored_headers = request
        if has_ignored_headers:
            self.vm.access.notes.add(_IGNORED_HEADERS)
        self._prepare(now, self.vm.lua.table_from(fields), *view)

    def answer(self) -> Answer:
        status, body, names, values, error, parts, logged, diverted_to = self._answer()
        if diverted_to is not None:
            self.vm.access.warnings.add(_DIVERTED)
        headers = () if names is None else tuple(zip(names.values(), values.values(), strict=True))
        lines = () if logged is None else tuple(logged.values())
        return Answer(
            status, body, headers, error, self._refusal, _parts(parts), lines, diverted_to
        )

    def handle(self, chunk: Any, exchange: Exchange, now: float) -> Answer:
        self.prepare(parse_request(exchange), now)
        self.handler[b"run"](chunk)
        return self.answer()

    def take_shared_changes(self) -> dict[Hashable, object]:
        """The entries of shared dictionaries that changed since the last call; None if deleted."""
        next_row, count = self._shared[b"take_changes"]()
        rows = (next_row() for _ in range(count))
        return {_place(*row[:3]): row[4:] if row[3] else None for row in rows}

    def restore_shared(self, state: Mapping[Any, Any]) -> None:
        """`state` is all the changes so far, merged. It replaces what an init script stored."""
        restore = self._shared[b"restore"]
        # A dictionary before its entries, which keep their order, and then the items of lists.
        for place in sorted(state, key=lambda place: (place[1] != b"", place[2:])):
            if (entry := state[place]) is not None:
                restore(*place[:2], place[2] if place[2:] else False, *entry)


def _place(dictionary: bytes, key: bytes, index: int | bool) -> tuple[bytes | int, ...]:
    return (dictionary, key) if index is False else (dictionary, key, index)


@lru_cache(maxsize=256)
def _parts(lines: bytes) -> frozenset[str]:
    return frozenset(lines.decode("utf-8", "surrogateescape").split("\n")) - {""}
