"""Which of the files that the user named is the access script, and which run at start-up."""

import glob
from collections.abc import Iterable, Sequence
from pathlib import Path

from wafsim.model.errors import Position, WafsimError

INIT_SCRIPT = "init.lua"

_ACCESS = ("access.lua", "waf.lua", "main.lua")


def scripts_in(named: Sequence[str]) -> list[Path]:
    """In the order in which they run. The last is the access script."""
    scripts = []
    for name in named:
        path = Path(name)
        if path.is_dir():
            scripts += _entries(path.glob("*.lua"), name)
        elif path.exists():
            scripts.append(path)
        elif matches := glob.glob(name):
            scripts += _entries(map(Path, matches), name)
        else:
            raise WafsimError("no such file or directory", Position(name))
    return scripts


def _entries(paths: Iterable[Path], name: str) -> list[Path]:
    found = {path.name: path for path in sorted(paths)}
    init = found.pop(INIT_SCRIPT, None)
    entries = [found[each] for each in _ACCESS if each in found] or list(found.values())
    if not entries or (len(entries) > 1 and entries[0].name not in _ACCESS):
        cause = f"name the access script: there is no {' or '.join(_ACCESS)} here"
        raise WafsimError(cause, Position(name))
    return [init, entries[0]] if init else entries[:1]
