"""What the C side of a script costs on this machine: a new VM, `m` and the md5 module."""

import ctypes
import time
from collections import deque
from collections.abc import Callable
from statistics import median
from typing import Any

from wafsim.engines.lua.runtimes import lupa_module
from wafsim.engines.native.cost_model.regex_time import yardstick_ns
from wafsim.engines.native.cost_model.unit_costs import UnitCosts
from wafsim.engines.shared_library import open_library

# Debian's lua-md5, in yardsticks. Loading is mostly dlopen and dlclose, once for each VM.
_MD5_IN_YARDSTICKS = {"md5 loaded": 1.3, "md5": 2.2e-3, "md5 byte": 2.7e-5}
_YARDSTICK_ROUNDS = 100
_SAMPLES = 15
_CALLS_PER_SAMPLE = 4


def unit_prices(costs: UnitCosts) -> dict[str, float]:
    """The cost model's units, and those of the md5 module, in this machine's nanoseconds."""
    yardstick = yardstick_ns(_YARDSTICK_ROUNDS)
    prices = {unit: ns * yardstick / costs.yardstick_ns for unit, ns in costs.ns.items()}
    return prices | {unit: share * yardstick for unit, share in _MD5_IN_YARDSTICKS.items()}


class StartTimer:
    """Times what a server does for each call: a bare state, its libraries, and closing it.

    Samples are taken between the calls, so they follow the machine's speed and caches.
    """

    def __init__(self, runtime: str) -> None:
        self._start_and_close = _bare_cycle(lupa_module(runtime))
        self._samples = deque((self._sample() for _ in range(_SAMPLES)), _SAMPLES)
        self._calls = 0

    def next_ns(self) -> int:
        self._calls += 1
        if self._calls % _CALLS_PER_SAMPLE == 0:
            self._samples.append(self._sample())
        return int(median(self._samples))

    def _sample(self) -> int:
        start = time.perf_counter_ns()
        self._start_and_close()
        return time.perf_counter_ns() - start


def _bare_cycle(lupa: Any) -> Callable[[], object]:
    library = open_library(lupa.__file__)
    if not hasattr(library, "luaL_newstate"):
        # This build of lupa hides Lua's API, so its own set-up is timed too.
        return lambda: lupa.LuaRuntime(register_eval=False, register_builtins=False)
    library.luaL_newstate.restype = ctypes.c_void_p
    library.luaL_openlibs.argtypes = library.lua_close.argtypes = (ctypes.c_void_p,)

    def cycle() -> None:
        state = library.luaL_newstate()
        library.luaL_openlibs(state)
        library.lua_close(state)

    return cycle
