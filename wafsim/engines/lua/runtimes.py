"""The Lua implementations that lupa brings, by the names of `--lua-runtime`."""

import re
from importlib import import_module
from typing import Any

from wafsim.model.display import printable
from wafsim.model.errors import WafsimError
from wafsim.model.lua_options import RUNTIMES

LUAJIT = "luajit"

_SYNTAX_ERROR = re.compile(r".*?:(\d+): (.*)", re.DOTALL)


def runtime_version(runtime: str) -> str:
    """Such as `2.1.1774896198` for LuaJIT, or `Lua 5.3`."""
    name: str = lupa_module(runtime).LuaRuntime().eval("jit and jit.version or _VERSION")
    return name.removeprefix("LuaJIT ")


def lupa_module(runtime: str) -> Any:
    if runtime not in RUNTIMES:
        raise WafsimError(f"unknown Lua runtime '{runtime}': use {', '.join(RUNTIMES)}")
    try:
        return import_module(
            "lupa." + ("luajit21" if runtime == LUAJIT else runtime.replace(".", ""))
        )
    except ImportError:
        raise WafsimError(f"this platform's build of the lupa package has no {runtime}") from None


def syntax_error(source: bytes, runtime: str) -> tuple[int, str] | None:
    """The line and cause, if the source does not compile."""
    lupa = lupa_module(runtime)
    try:
        lupa.LuaRuntime(encoding=None).compile(source, name=b"=script", mode=b"t")
    except lupa.LuaError as error:
        return line_and_cause(error.args[0])
    return None


def line_and_cause(message: bytes | str) -> tuple[int, str]:
    """Of a syntax error. The line is 0 if it names none."""
    text = printable(message)
    found = _SYNTAX_ERROR.match(text)
    return (int(found[1]), found[2]) if found else (0, text)
