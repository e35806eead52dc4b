"""The Lua implementations that lupa brings, by the names of `--lua-runtime`."""

from importlib import import_module
from typing import Any

from wafsim.model.errors import WafsimError
from wafsim.model.lua_options import RUNTIMES

LUAJIT = "luajit"


def lupa_module(runtime: str) -> Any:
    if runtime not in RUNTIMES:
        raise WafsimError(f"unknown Lua runtime '{runtime}': use {', '.join(RUNTIMES)}")
    try:
        return import_module(
            "lupa." + ("luajit21" if runtime == LUAJIT else runtime.replace(".", ""))
        )
    except ImportError:
        raise WafsimError(f"this platform's build of the lupa package has no {runtime}") from None
