"""How Lua scripts are to be run, as the user wrote it. Each field is a `--lua-*` option."""

from dataclasses import dataclass

VM_MODES = ("reuse", "per-request")
REGEX_LIBRARIES = ("pcre2", "pcre")
RUNTIMES = ("luajit", "lua5.1", "lua5.2", "lua5.3", "lua5.4")


@dataclass(frozen=True, slots=True)
class LuaOptions:
    """Without `vm` and `runtime`, a script runs as its server would run it."""

    init: tuple[str, ...] = ()
    map: tuple[str, ...] = ()
    shared: tuple[str, ...] = ()
    body_buffer: str | None = None
    vm: str | None = None
    runtime: str | None = None
    allow_ffi: bool = False
    regex: str | None = None
