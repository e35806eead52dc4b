"""The costs of ModSecurity's Lua VMs, as a table."""

from wafsim.analysis.lua_vm import LuaVmSummary
from wafsim.cli.layout import Section


def lua_vm_section(summary: LuaVmSummary | None) -> Section:
    return ()
