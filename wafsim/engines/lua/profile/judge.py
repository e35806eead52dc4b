"""Runs a script for its verdict. Nothing is ever rehearsed in this VM, so timing cannot sway it."""

import ctypes
import os
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path

from wafsim.engines.lua.access import FileAccess
from wafsim.engines.lua.nginx.server import Answer
from wafsim.engines.lua.profile.catalog import Catalog, Place
from wafsim.engines.lua.profile.worker import Arrival, InitError, Program, Worker, without_position
from wafsim.engines.protocol import NAME_CELL, Heartbeat
from wafsim.model.errors import Position, WafsimError

_FAILURES = (500, 444)


@dataclass(frozen=True, slots=True)
class Hearing:
    """What a script did with a request. Rules are numbers of the catalog.

    `matched` is in the order of first matches, and `candidates` is its part before the answer.
    `frames` is the stack that answered, innermost first, and `site` the line that answered or
    failed. `last_test` is the last pattern before the answer, and whether it matched, and
    `tests` counts all tries of patterns.
    """

    answer: Answer
    matched: list[int]
    candidates: list[int]
    frames: tuple[Place, ...]
    site: int
    last_test: tuple[int, bool] | None
    tests: int
    timed_out: bool
    error: str | None

    @property
    def blocked(self) -> bool:
        """An error that comes after the answer has gone out does not take it back."""
        status = self.answer.status
        if self.error is not None and (not self.frames or self.timed_out):
            return False
        return status is not None and not (self.error and status in _FAILURES)


class Judge:
    def __init__(
        self, program: Program, catalog: Catalog, timeout: float, access: FileAccess | None = None
    ) -> None:
        self.worker = Worker(program, catalog, access)
        self._catalog, self.timeout = catalog, timeout
        self.worker.vm.module("profile/ordered")
        self._watch = self.worker.vm.module("profile/watch")
        self._begin, self._findings = self._watch[b"begin"], self._watch[b"findings"]

    def start(self, now: float, state: Mapping[Hashable, object]) -> None:
        self._begin(self.timeout)
        try:
            self.worker.start(now, state)
        except InitError as failure:
            hearing = self._hearing(Answer(None, error=failure.error))
            path, line = self._catalog.place(hearing.site)
            hints = "".join(f". {each[:-1]}" for each in self.worker.vm.access.warnings.take())
            cause = f"the init script failed: {hearing.error}{hints}"
            raise WafsimError(cause, Position(str(path), line)) from None

    def use(self, heartbeat: Heartbeat) -> None:
        # Held, because Lua writes there until it is given another.
        self._cells = heartbeat.cells
        address = ctypes.addressof(ctypes.c_char.from_buffer(self._cells))
        self._watch[b"use_heartbeat"](address, address + NAME_CELL * self._cells.itemsize)

    def hear(
        self, arrival: Arrival, suppressed: Collection[int] = (), garbled: int | None = None
    ) -> Hearing:
        worker = self.worker
        self._begin(self.timeout)
        worker.prepare(arrival)
        self._begin(self.timeout, garbled, *suppressed)
        with worker.vm.memory_limited():
            worker.run(worker.chunk)
        return self._hearing(worker.server.answer())

    def hit(self, hearing: Hearing, rule: int) -> tuple[bytes, tuple[int, int] | None]:
        """The value that a rule matched in the latest hearing, and its span if that is known."""
        value, first, last = self._watch[b"hit"](hearing.matched.index(rule) + 1)
        return value, None if first is None else (first - 1, last)

    def _hearing(self, answer: Answer) -> Hearing:
        findings = self._findings()
        numbers, before, frames, site, last, last_matched, late_site, callee, tests = findings
        matched = list(map(int, numbers.split()))
        error = None
        if late_site is not None:
            site, error = late_site, f"still running after {self.timeout:g} s"
        elif answer.error is not None:
            # Lua names a function after the variable that holds it, here that of its wrapper.
            error = without_position(answer.error.replace(b" 'real'", b" '%s'" % (callee or b"?")))
        return Hearing(
            answer,
            matched,
            matched[:before],
            tuple(map(_place, frames.split(b"\0"))) if frames else (),
            site,
            None if last is None else (last, last_matched),
            tests,
            late_site is not None,
            error,
        )


def _place(frame: bytes) -> Place:
    line, _, path = frame.partition(b"@")
    return Path(os.fsdecode(path)), int(line)
