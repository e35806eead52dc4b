"""The baseline `git:REF`: the paths of the rules, as they were at that commit."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from wafsim.engines.protocol import EngineOptions, EngineSpec
from wafsim.model.display import counted
from wafsim.model.errors import Position, WafsimError
from wafsim.seclang.files import expand
from wafsim.workflows.gate.baseline import Baseline, listed, spec_of
from wafsim.workflows.gate.former_paths import FormerPaths, was_listed, with_restored
from wafsim.workflows.git.mirror import Mirror, real_place
from wafsim.workflows.git.repository import Repository

_RESTORED = (
    "Deleted since {} from a directory whose other files are all listed, and so taken to be part "
    "of the baseline: {}. With the rules named in wafsim.toml, the old list is known."
)
_DELETED = (
    "Deleted since {}, and not named for the baseline: {}. If the old rules were loaded with "
    "them, their loss was NOT checked: name the rules in wafsim.toml, or by their directory."
)
_SHARED = (
    "Git does not keep {} of the baseline, so both sides use today's, and no change shows: {}."
)


class _Loaded(NamedTuple):
    """`files` were read, by way of `links`."""

    spec: EngineSpec
    files: list[Path]
    links: list[Path]


@dataclass(frozen=True, slots=True)
class SettingsSource:
    """The settings file that options came from. `read` takes another version of it, and gives what
    that has for those options among `rules`, `lua_init` and `lua_map`.
    """

    file: Path
    read: Callable[[Path], Mapping[str, Sequence[str]]]


class GitCommit:
    """Finds the commit at once, so that a wrong ref costs no replay."""

    def __init__(self, ref: str, rules: Sequence[str]) -> None:
        self._ref = ref
        self._repository = _repository_of(rules)
        self._commit = self._repository.commit(ref)

    @contextmanager
    def baseline(
        self, options: EngineOptions, used: Sequence[Path], settings: SettingsSource | None = None
    ) -> Iterator[Baseline]:
        """`used` are the files that today's rules read."""
        with tempfile.TemporaryDirectory(prefix="wafsim-") as folder:
            mirror = Mirror(Path(folder).resolve(), self._repository, used)
            mirror.build(self._commit)
            inside, top = (mirror.path_of(p) for p in (mirror.root, Path(mirror.root.anchor)))

            def shown(text: str) -> str:
                return text.replace(f"{inside}{os.sep}", f"{self._ref}:").replace(str(top), "")

            def load(engine: str) -> EngineSpec:
                loader = _Loader(self._ref, mirror, options, used, _settings_then(mirror, settings))
                return loader.load(engine, baseline)

            baseline = Baseline(load, shown, notes=[f"The baseline is commit {self._commit[:12]}."])
            yield baseline


class _Loader:
    """`then` has the options that the settings file had at the commit."""

    def __init__(
        self,
        ref: str,
        mirror: Mirror,
        options: EngineOptions,
        used: Sequence[Path],
        then: Mapping[str, Sequence[str]],
    ) -> None:
        self._ref, self._mirror, self._options, self._then = ref, mirror, options, then
        self._used = used
        self._paths = FormerPaths(mirror, used)

    def load(self, engine: str, baseline: Baseline) -> EngineSpec:
        try:
            loaded = self._load(engine, rules := self._former("rules", self._options.rules))
        except WafsimError:
            # What the old rules cannot do without is not new, though git does not know it.
            if not self._mirror.left_out:
                raise
            self._mirror.add_left_out()
            self._paths = FormerPaths(self._mirror, self._used)
            return self.load(engine, baseline)
        if "rules" not in self._then:
            loaded = self._with_deleted(engine, rules, loaded, baseline)
        if loaded is None:
            raise self._nothing_to_compare()
        self._remark_on_files(baseline, loaded.files)
        self._remark_on_names(baseline)
        return loaded.spec

    def _former(self, option: str, today: Sequence[str]) -> list[Path]:
        if option in self._then:
            return self._paths.existing(self._then[option])
        return self._paths.followed(today)

    def _load(self, engine: str, rules: Sequence[Path]) -> _Loaded | None:
        if not rules:
            return None
        options = self._options
        lua = replace(
            options.lua,
            init=self._in_mirror(self._former("lua_init", options.lua.init)),
            map=tuple(map(self._mapping, self._then.get("lua_map", options.lua.map))),
        )
        # Includes and data files are also looked for in the working directory.
        with chdir(self._mirror.path_of(Path.cwd())):
            spec = spec_of(engine, replace(options, rules=self._in_mirror(rules), lua=lua))
            return _Loaded(
                spec, [file.resolve() for file in spec.files], list(map(real_place, spec.files))
            )

    def _with_deleted(
        self, engine: str, rules: Sequence[Path], loaded: _Loaded | None, baseline: Baseline
    ) -> _Loaded | None:
        """A list on the command line does not say what it held at the commit."""
        names = self._options.rules
        read = map(self._mirror.real_of, [*loaded.files, *loaded.links] if loaded else ())
        deleted = self._paths.deleted_near(names, filter(None, read))
        if restored := [file for file in deleted if was_listed(file, names)]:
            with suppress(WafsimError):
                loaded = self._load(engine, with_restored(rules, restored))
                baseline.warnings.append(_RESTORED.format(self._ref, _relative(restored)))
                deleted = [file for file in deleted if file not in restored]
        if deleted:
            baseline.warnings.append(_DELETED.format(self._ref, _relative(deleted)))
        return loaded

    def _mapping(self, value: str) -> str:
        production, _, local = value.partition("=")
        return "=".join((production, *self._in_mirror(self._paths.followed([local] * bool(local)))))

    def _in_mirror(self, paths: Iterable[Path]) -> tuple[str, ...]:
        return tuple(str(self._mirror.path_of(path)) for path in paths)

    def _remark_on_files(self, baseline: Baseline, files: Sequence[Path]) -> None:
        mirror = self._mirror
        for file in files:
            if file in mirror.from_git and _differs(file, mirror.path_of(file)):
                cause = "it reaches today's version of this file; include it by a relative path"
                raise WafsimError(cause, Position(str(file)))
        places = [mirror.real_of(file) or file for file in files]
        if not mirror.from_git.intersection(places):
            raise self._nothing_to_compare()
        shared = [each for each in places if each not in mirror.from_git]
        if kept := [each for each in shared if not mirror.may_be_new(each)]:
            baseline.notes.append(_SHARED.format(counted(len(kept), "file"), _relative(kept)))
        if new := [each for each in shared if mirror.may_be_new(each)]:
            words = _SHARED.format(counted(len(new), "file"), _relative(new))
            baseline.warnings.append(f"{words} Add them to git if they are new, or ignore them.")

    def _remark_on_names(self, baseline: Baseline) -> None:
        ref, paths, today = self._ref, self._paths, self._options.rules
        then = self._then.get("rules", today)
        if list(then) != list(today):
            baseline.notes.append(f"The baseline has the rules that the settings named at {ref}.")
            if lost := [name for name in then if not paths.existing([name])]:
                baseline.warnings.append(f"Of the rules of {ref}, git lacks {listed(lost)}.")
            return
        if renames := [f"{_relative([a])} to {_relative([b])}" for a, b in paths.renamed.items()]:
            baseline.notes.append(f"Renamed since {ref}: {listed(renames)}.")
        followed = set(paths.renamed.values())
        new = [name for name in today if not paths.existing([name])]
        if new := [name for name in new if followed.isdisjoint(expand(real_place(Path(name))))]:
            baseline.notes.append(f"New since {ref}, so not in the baseline: {listed(new)}.")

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


def _settings_then(mirror: Mirror, settings: SettingsSource | None) -> Mapping[str, Sequence[str]]:
    """Nothing if the commit has no such file, or none that can be read."""
    if settings and (file := settings.file.resolve()) in mirror.from_git:
        with suppress(WafsimError):
            return settings.read(mirror.path_of(file))
    return {}


def _differs(one: Path, other: Path) -> bool:
    return other.is_file() and one.read_bytes() != other.read_bytes()


def _relative(paths: Sequence[Path]) -> str:
    return listed([os.path.relpath(path) for path in paths])
