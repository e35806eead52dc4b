"""Which of the files that the user named is the access script, and which run at start-up."""

from collections.abc import Sequence
from pathlib import Path

from wafsim.model.errors import Position, WafsimError

_INIT = "init.lua"
_ACCESS = ("access.lua", "waf.lua", "main.lua")


def scripts_in(named: Sequence[str]) -> list[Path]:
    """In the order in which they run. The last is the access script."""
    scripts = []
    for path in map(Path, named):
        if not path.exists():
            raise WafsimError("no such file or directory", Position(str(path)))
        scripts += _in_directory(path) if path.is_dir() else [path]
    return scripts


def _in_directory(folder: Path) -> list[Path]:
    found = {path.name: path for path in sorted(folder.glob("*.lua"))}
    init = found.pop(_INIT, None)
    entries = [found[name] for name in _ACCESS if name in found] or list(found.values())
    if not entries or (len(entries) > 1 and entries[0].name not in _ACCESS):
        raise WafsimError(
            f"name the access script: this directory has no {' or '.join(_ACCESS)}",
            Position(str(folder)),
        )
    return [init, entries[0]] if init else entries[:1]
