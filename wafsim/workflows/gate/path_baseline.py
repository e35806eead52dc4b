"""The baseline `PATH`: other rules, with their own Lua files where they have such."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from wafsim.engines.protocol import EngineOptions
from wafsim.model.display import counted
from wafsim.workflows.gate.baseline import Baseline, listed, spec_of


def of_rules(names: Sequence[str], options: EngineOptions) -> Baseline:
    # The last script is the access script.
    home, old_home = _folder(options.rules[-1]), _folder(names[-1])
    taken = []

    def counterpart(name: str) -> str:
        path = Path(name).resolve()
        for each in (old_home / os.path.relpath(path, home), old_home / path.name):
            if each.exists() and each.is_dir() == path.is_dir():
                if each.resolve() == path:
                    break
                taken.append(f"{os.path.relpath(each.resolve())} for {name}")
                return str(each)
        return name

    mappings = (value.partition("=") for value in options.lua.map)
    lua = replace(
        options.lua,
        init=tuple(map(counterpart, options.lua.init)),
        map=tuple(f"{there}={counterpart(here)}" if here else there for there, _, here in mappings),
    )
    return Baseline(
        lambda engine: spec_of(engine, replace(options, rules=tuple(names), lua=lua)),
        notes=[f"The baseline uses {listed(taken)}."] * bool(taken),
    )


def shared_files(
    names: Sequence[str], rules: Sequence[str], old: Collection[Path], new: Collection[Path]
) -> str | None:
    """A sentence on the files that both sides read, but for those that were named for both."""
    named = _resolved(names) & _resolved(rules)
    if _resolved(names) == _resolved(rules):
        return None
    shared = [
        os.path.relpath(file)
        for file in sorted(_resolved(old) & _resolved(new))
        if named.isdisjoint((file, *file.parents))
    ]
    if not shared:
        return None
    return (
        f"Both sides share {counted(len(shared), 'file')}, where no change shows: {listed(shared)}."
    )


def _folder(name: str) -> Path:
    path = Path(name).expanduser()
    return (path if path.is_dir() else path.parent).resolve()


def _resolved(paths: Collection[str] | Collection[Path]) -> set[Path]:
    return {Path(each).expanduser().resolve() for each in paths}
