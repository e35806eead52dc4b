"""The Lua implementations that lupa brings, by the names of `--lua-runtime`."""

from importlib import import_module
from typing import Any

from wafsim.model.errors import WafsimError
from wafsim.model.lua_options import RUNTIMES

LUAJIT = "luajit"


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
