"""What starting, compiling and running ModSecurity's Lua scripts cost."""

from dataclasses import dataclass

from wafsim.runs.run import Run


@dataclass(frozen=True, slots=True)
class LuaVmSummary:
    pass


def summarize_lua_vm(run: Run) -> LuaVmSummary | None:
    return None
