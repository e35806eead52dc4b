"""The baseline `git:REF`: the paths of the rules, as they were at that commit."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import chdir, contextmanager
from dataclasses import replace
from pathlib import Path

from wafsim.engines.protocol import EngineOptions, EngineSpec
from wafsim.model.display import counted
from wafsim.model.errors import Position, WafsimError
from wafsim.seclang.files import expand
from wafsim.workflows.gate.baseline import Baseline, spec_of
from wafsim.workflows.git.mirror import Mirror, real_place
from wafsim.workflows.git.repository import Repository

_LISTED = 3
_SHARED = (
    "Git does not keep {} of the baseline, so both sides use today's, and no change shows: {}."
)


class GitCommit:
    """Finds the commit at once, so that a wrong ref costs no replay."""

    def __init__(self, ref: str, rules: Sequence[str]) -> None:
        self._ref = ref
        self._repository = _repository_of(rules)
        self._commit = self._repository.commit(ref)

    @contextmanager
    def baseline(self, options: EngineOptions, used: Sequence[Path]) -> Iterator[Baseline]:
        """`used` are the files that today's rules read."""
        with tempfile.TemporaryDirectory(prefix="wafsim-") as folder:
            mirror = Mirror(Path(folder).resolve(), self._repository, used)
            mirror.build(self._commit)
            inside, top = (mirror.path_of(p) for p in (mirror.root, Path(mirror.root.anchor)))

            def shown(text: str) -> str:
                return text.replace(f"{inside}{os.sep}", f"{self._ref}:").replace(str(top), "")

            def load(engine: str) -> EngineSpec:
                spec, files = self._load(mirror, engine, options)
                self._remark_on(baseline, mirror, files, options.rules)
                return spec

            baseline = Baseline(load, shown, notes=[f"The baseline is commit {self._commit[:12]}."])
            yield baseline

    def _load(
        self, mirror: Mirror, engine: str, options: EngineOptions
    ) -> tuple[EngineSpec, list[Path]]:
        """Also the files that were read."""
        rules, init = _then(mirror, options.rules), _then(mirror, options.lua.init)
        if not rules:
            raise self._nothing_to_compare()
        lua = replace(options.lua, init=init, map=tuple(_mapping(mirror, options.lua.map)))
        here = mirror.path_of(Path.cwd())
        try:
            # Includes and data files are also looked for in the working directory.
            with chdir(here):
                spec = spec_of(engine, replace(options, rules=rules, lua=lua))
                files = [file.resolve() for file in spec.files]
        except WafsimError:
            # What the old rules cannot do without is not new, though git does not know it.
            if not mirror.left_out:
                raise
            mirror.add_left_out()
            return self._load(mirror, engine, options)
        return spec, files

    def _remark_on(
        self, baseline: Baseline, mirror: Mirror, files: Sequence[Path], rules: Sequence[str]
    ) -> None:
        for file in files:
            if file in mirror.from_git and _differs(file, mirror.path_of(file)):
                cause = "it reaches today's version of this file; include it by a relative path"
                raise WafsimError(cause, Position(str(file)))
        places = [mirror.real_of(file) or file for file in files]
        if not mirror.from_git.intersection(places):
            raise self._nothing_to_compare()
        if new := [name for name in rules if not _then(mirror, [name])]:
            baseline.notes.append(f"New since {self._ref}, so not in the baseline: {_listed(new)}.")
        shared = [each for each in places if each not in mirror.from_git]
        if names := [os.path.relpath(each) for each in shared if not mirror.may_be_new(each)]:
            baseline.notes.append(_SHARED.format(counted(len(names), "file"), _listed(names)))
        if names := [os.path.relpath(each) for each in shared if mirror.may_be_new(each)]:
            words = _SHARED.format(counted(len(names), "file"), _listed(names))
            baseline.warnings.append(f"{words} Add them to git if they are new, or ignore them.")

    def _nothing_to_compare(self) -> WafsimError:
        return WafsimError(
            f"none of the rules is in git at {self._ref}, so nothing can be compared"
        )


def _repository_of(rules: Sequence[str]) -> Repository:
    """The working directory's if it has any of the rules, so that a submodule is part of it."""
    paths = [path.resolve() for name in rules for path in expand(Path(name).expanduser())]
    own = Repository.around(Path.cwd())
    if own and any(path.is_relative_to(own.root) for path in paths):
        return own
    for folder in dict.fromkeys(path if path.is_dir() else path.parent for path in paths):
        if found := Repository.around(folder):
            return found
    if own is None:
        raise WafsimError("a git: baseline needs a git repository, and the rules are in none")
    return own


def _then(mirror: Mirror, names: Iterable[str]) -> tuple[str, ...]:
    """The paths and globs in the mirror, without those that name nothing there."""
    paths = (mirror.path_of(real_place(Path(name))) for name in names)
    return tuple(str(path) for path in paths if expand(path))


def _mapping(mirror: Mirror, values: Iterable[str]) -> Iterator[str]:
    for value in values:
        production, _, local = value.partition("=")
        yield "=".join((production, *(_then(mirror, [local]) if local else ())))


def _differs(one: Path, other: Path) -> bool:
    return other.is_file() and one.read_bytes() != other.read_bytes()


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:_LISTED]) + " and others" * (len(names) > _LISTED)
