"""How the sums for one of ModSecurity's Lua scripts are named in `Totals.figures`."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

CALLS, ERRORS, CHANGED_BY_REUSE = "calls", "errors", "changed by reuse"
PARTS = ("start-up", "compiling", "top level", "main")
# Under `reuse`: what the parts add up to without it.
WITH_NEW_VMS = "with new VMs"
SOURCE_COMPILING = "source compiling"
# Followed by the name of a variable that would outlive a call.
SURVIVOR = "survivor "
UNNAMED = "?"

_PREFIX = "lua vm"
_NAMES_SHOWN = 8


class ScriptKey(NamedTuple):
    runtime: str
    mode: str
    script: str

    def named(self, figures: Mapping[str, int]) -> dict[str, int]:
        return {"\t".join((_PREFIX, *self, name)): value for name, value in figures.items()}


def figures_by_script(figures: Mapping[str, int]) -> dict[ScriptKey, Counter[str]]:
    found: dict[ScriptKey, Counter[str]] = {}
    for name, value in figures.items():
        if name.startswith(_PREFIX + "\t"):
            _, runtime, mode, script, figure = name.split("\t", 4)
            found.setdefault(ScriptKey(runtime, mode, script), Counter())[figure] = value
    return found


def listed(survivors: Iterable[str]) -> str:
    """`UNNAMED` stands for those whose names can come from traffic."""
    names = sorted(survivors)
    shown = [name for name in names if name != UNNAMED][:_NAMES_SHOWN]
    if len(shown) == len(names):
        return ", ".join(shown)
    return f"{', '.join(shown)} and others" if shown else "names made at run time"
