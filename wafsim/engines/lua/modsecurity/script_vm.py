"""One script in one sandbox, which is either kept from call to call or set back before each."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from wafsim.engines.lua.access import FileAccess
from wafsim.engines.lua.disk import disk
from wafsim.engines.lua.limits import MAX_MEMORY_BYTES
from wafsim.engines.lua.modsecurity.api import Api, Visit
from wafsim.engines.lua.modsecurity.errors import cause_of, is_out_of_memory
from wafsim.engines.lua.modsecurity.library import Script, ScriptLibrary
from wafsim.engines.lua.vm import Vm
from wafsim.engines.native.transaction import Transaction
from wafsim.engines.preemption import PreemptionWatch
from wafsim.model.errors import Position
from wafsim.model.script_figures import UNNAMED

_BRIDGED = ("getvar", "getvars", "more_values", "setvar", "upload", "md5", "md5_loaded")
_RAN_OUT = f"ran out of memory, at the limit of {MAX_MEMORY_BYTES >> 20} MiB"


class BrokenVmError(Exception):
    """A call could not end, and the VM has lost its state. The text says why."""


@dataclass(frozen=True, slots=True)
class Call:
    """`answer` is the start of the text that `main` returned.

    `ns` has the times of compiling, of the top level and of `main`.
    """

    visit: Visit
    succeeded: bool
    answer: bytes | None
    ns: list[int]
    error: str | None


class ScriptVm:
    def __init__(
        self, script: Script, library: ScriptLibrary, api: Api, access: FileAccess, is_kept: bool
    ) -> None:
        self._script, self._api, self._is_kept = script, api, is_kept
        self._real_path = disk().real_path(script.path)
        self._sources = {self._real_path: script.source}
        allow_ffi = library.options.lua.allow_ffi
        self._new_vm = partial(Vm, library.runtime, access, allow_ffi, rewrite=self._keep_source)
        self._open()

    def call(self, transaction: Transaction, argument: bytes | None, seed: int) -> Call:
        if not self._is_kept and self._vm.host[b"uses_ffi"]:
            # C declarations cannot be taken back. A worker would not free the old VM by itself.
            self._open()
            gc.collect()
        self._api.visit = visit = Visit(transaction)
        watch = PreemptionWatch()
        with self._guarded():
            succeeded, answer, *times, failure, file, line = self._calls[b"run"](
                not self._is_kept, argument, transaction.now, seed
            )
            if visit.is_out_of_memory or (failure and is_out_of_memory(failure)):
                raise MemoryError
        self.has_run = True
        ns = _without_pause([max(int(each), 0) for each in times], watch.paused_ns())
        error = None if failure is None else self._described(failure, file, line)
        return Call(visit, succeeded, answer, ns, error)

    def survivors(self) -> tuple[set[str], int]:
        """The variables that differ from what loading the script left, and the state's size.

        A name that stands in no source can come from traffic, and is not told.
        """
        with self._guarded():
            names, size = self._calls[b"survivors"]()
        sources = self._sources.values()
        return {
            name.decode() if name.isascii() and any(name in each for each in sources) else UNNAMED
            for name in names
        }, int(size)

    def _open(self) -> None:
        self._vm = vm = self._new_vm()
        vm.expose("nothing", lambda: 0)
        for name in _BRIDGED:
            vm.expose(name, getattr(self._api, name))
        self._calls = vm.module("modsecurity/calls")
        source, chunk_name = self._script.source, b"@" + os.fsencode(self._real_path)
        self.compile_ns = int(self._calls[b"prepare"](source, chunk_name, self._api.is_apache))
        self.has_run = False

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._vm.memory_limited():
                yield
        except (MemoryError, self._vm.lupa.LuaError) as error:
            self._calls[b"clear"]()
            self.has_run = False
            # Only a finalizer can raise an error outside of the script's own call.
            cause = _RAN_OUT if isinstance(error, MemoryError) else "failed in a finalizer"
            raise BrokenVmError(f"{self._script.path} {cause}") from None

    def _described(self, message: bytes, file: bytes | None, line: int | None) -> str:
        path = Path(os.fsdecode(file)) if file else self._real_path
        if path not in self._sources:
            path, line = self._real_path, 0
        shown = self._script.path if path == self._real_path else path
        cause = cause_of(message, self._sources[path])
        return f"{Position(str(shown), max(int(line or 0), 0))}: {cause}"

    def _keep_source(self, path: Path, source: bytes) -> bytes:
        self._sources[path] = source
        return source


def _without_pause(ns: list[int], paused_ns: int) -> list[int]:
    """A call cannot be repeated in a kept VM. A pause that no part can hold fell outside them."""
    longest = max(ns)
    if longest > paused_ns:
        ns[ns.index(longest)] -= paused_ns
    return ns
