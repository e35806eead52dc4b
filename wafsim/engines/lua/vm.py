"""One Lua state in which untrusted scripts can run. `sandbox/host.lua` is its other half.

Only bytes, numbers, booleans and None cross in either direction, so no script gets hold of a Python
object. A `str` would cross as one.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

from wafsim.engines.lua.access import FileAccess
from wafsim.engines.lua.disk import disk
from wafsim.engines.lua.files import read_source
from wafsim.engines.lua.limits import MAX_MEMORY_BYTES
from wafsim.engines.lua.runtimes import line_and_cause, lupa_module
from wafsim.model.display import printable
from wafsim.model.errors import Position, WafsimError

_HERE = Path(__file__).parent

# Given a script's path and text, returns the text to run.
Rewriter = Callable[[Path, bytes], bytes]


class Vm:
    def __init__(
        self,
        runtime: str,
        access: FileAccess,
        allow_ffi: bool = False,
        rewrite: Rewriter | None = None,
    ) -> None:
        self.access = access
        self.lupa = lupa_module(runtime)
        self.lua = self.lupa.LuaRuntime(
            encoding=None,
            register_eval=False,
            register_builtins=False,
            unpack_returned_tuples=True,
            attribute_filter=_refuse_attribute,
            max_memory=0,
        )
        self._rewrite = rewrite
        boot = self.lua.compile(_own_source(b"sandbox/host"), name=b"=[wafsim] host")
        self.host = boot(_own_source, time.perf_counter_ns)
        self.expose("warn", access.warnings.add)
        self.expose("note", access.notes.add)
        self.expose("find_source", self._find_source)
        self.expose("find_data", self._find_data)
        self.expose("complain", lambda name: access.complain(os.fsdecode(name)))
        roots = self.lua.table_from(list(map(os.fsencode, access.files.roots)))
        self.module("sandbox/confine")(roots, allow_ffi)

    def module(self, name: str) -> Any:
        """One of wafsim's own Lua files, by its path from this package, without `.lua`."""
        return self.host[b"import"](name.encode())

    def expose(self, name: str, function: Callable[..., object], counted: bool = False) -> None:
        """Makes `host.python[name]`. The clock stands still in a call, but for a `counted` body."""
        clock = time.perf_counter_ns

        def call(*arguments: object) -> tuple[object, ...]:
            try:
                start = clock()
                result = function(*arguments)
                spent = clock() - start if counted else 0
            except Exception as error:
                return None, printable(str(error) or type(error).__name__).encode()
            return (spent, *result) if type(result) is tuple else (spent, result)

        self.host[b"expose"](name.encode(), call)

    def calibrate_bridge(self) -> None:
        """From now on, the clock also leaves out the way to Python and back."""
        self.expose("idle", lambda: None)
        self.expose("idle_counted", lambda: None, counted=True)
        python = self.host[b"python"]
        self.module("sandbox/clock")[b"calibrate"](python[b"idle"], python[b"idle_counted"])

    def load(self, path: Path) -> Any:
        """Compiles a script into a function. A syntax error is the user's."""
        real = disk().real_path(path)
        source = read_source(path)
        self.access.record(real)
        for text in dict.fromkeys((source, self._rewritten(real, source))):
            chunk, error = self.host[b"compile"](text, b"@" + os.fsencode(real))
            if error is not None:
                line, cause = line_and_cause(error)
                raise WafsimError(cause, Position(str(path), line))
        return chunk

    @contextmanager
    def memory_limited(self) -> Iterator[None]:
        """Scripts run in here. Outside, lupa must not find Lua out of memory, or it aborts."""
        self.lua.set_max_memory(MAX_MEMORY_BYTES)
        try:
            yield
        finally:
            self.lua.set_max_memory(0)

    def _rewritten(self, path: Path, source: bytes) -> bytes:
        return self._rewrite(path, source) if self._rewrite else source

    def _find_source(self, name: bytes) -> tuple[bytes, bytes] | None:
        if path := self.access.find(os.fsdecode(name)):
            self.access.record(path)
            return os.fsencode(path), self._rewritten(path, read_source(path))
        return None

    def _find_data(self, name: bytes) -> bytes | None:
        if path := self.access.find(os.fsdecode(name)):
            self.access.record(path, is_data=True)
            return os.fsencode(disk().readable(path))
        return None


@cache
def _own_source(name: bytes) -> bytes:
    return (_HERE / f"{name.decode()}.lua").read_bytes()


def _refuse_attribute(*_: object) -> NoReturn:
    raise AttributeError("Python objects are out of reach")
