"""What the paths of today's rules were at a commit, where files have been renamed or deleted."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from wafsim.engines.kinds import kind_of
from wafsim.seclang.files import expand
from wafsim.workflows.git.mirror import Mirror, real_place

# The share of their lines that two files need in common to be one, renamed.
_LEAST_LIKENESS = 0.5


class FormerPaths:
    """Paths are those of the work tree. `used` are the files that today's rules read.

    Git sees a rename only once it is staged, so the files are compared here.
    """

    def __init__(self, mirror: Mirror, used: Iterable[Path]) -> None:
        self.renamed: dict[Path, Path] = {}
        self._mirror = mirror
        self._used = sorted(set(map(real_place, used)))
        self._lines: dict[Path, set[bytes]] = {}

    def existing(self, names: Iterable[str]) -> list[Path]:
        """Without the paths and globs that name nothing at the commit."""
        return [path for path in _places(names) if expand(self._mirror.path_of(path))]

    def followed(self, names: Sequence[str]) -> list[Path]:
        """As `existing`, but what was renamed is there under its old name."""
        found: list[Path] = []
        for path in _places(names):
            # An untracked directory is in the mirror as it is today, and may be a renamed one.
            then = [self._mirror.real_of(each) for each in expand(self._mirror.path_of(path))]
            is_new = self._kept.isdisjoint(then) and self._mirror.may_be_new(path)
            origins = [*filter(None, map(self._origin, expand(path)))] if is_new else []
            found += origins or [path] * bool(then)
        return _in_former_order(list(dict.fromkeys(found)), self.renamed)

    def deleted_near(self, names: Sequence[str], read: Iterable[Path]) -> list[Path]:
        """Rule files that are gone from the directories of `names`, or from those beside them,
        and are not among those `read`.
        """
        kinds = {kind_of(str(path)) or "seclang" for path in _named(names)}
        folders = {path if path.is_dir() else path.parent for path in _named(names)}
        # Other YAML, JSON and Lua files are too common to look further for them.
        tops = [folder.parent for folder in folders if "seclang" in kinds]
        known = set(read)
        return [
            file
            for file in self._gone
            if file not in known
            and (file.parent in folders or any(map(file.is_relative_to, tops)))
            and kind_of(str(file)) in kinds
        ]

    @cached_property
    def _kept(self) -> set[Path]:
        """The files and directories of the commit."""
        return self._mirror.from_git.union(*(file.parents for file in self._mirror.from_git))

    @cached_property
    def _gone(self) -> list[Path]:
        files = (file for file in self._mirror.from_git if not os.path.lexists(file))
        return sorted(file for file in files if self._mirror.path_of(file).is_file())

    def _origin(self, path: Path) -> Path | None:
        if known := [old for old, new in self.renamed.items() if new == path]:
            return known[0]
        if path.is_dir():
            folders = Counter(
                old.parents[depth]
                for file in self._used
                if path in file.parents and (old := self._most_alike(file))
                if (depth := file.parents.index(path)) < len(old.parents)
            )
            origin = next((f for f, _ in folders.most_common() if not f.exists()), None)
        else:
            origin = self._most_alike(path)
        if origin:
            self.renamed[origin] = path
        return origin

    def _most_alike(self, file: Path) -> Path | None:
        """A file of the same name counts however much it changed."""

        def likeness(old: Path) -> float:
            one, other = self._lines_of(file), self._lines_of(self._mirror.path_of(old))
            shared = 2 * len(one & other) / max(len(one) + len(other), 1)
            return shared + _LEAST_LIKENESS * (old.name == file.name and shared > 0)

        free = (old for old in self._gone if old.suffix == file.suffix and old not in self.renamed)
        best = max(free, key=likeness, default=None)
        return best if best and likeness(best) >= _LEAST_LIKENESS else None

    def _lines_of(self, file: Path) -> set[bytes]:
        """Without comments, as files of one project share their licence."""
        if file not in self._lines:
            lines = map(bytes.strip, file.read_bytes().splitlines())
            self._lines[file] = {e for e in lines if e and not e.startswith((b"#", b"--"))}
        return self._lines[file]


def was_listed(file: Path, names: Sequence[str]) -> bool:
    """Whether a deleted file can be taken to have been among `names`: they list all the others of
    its kind in its directory, as a shell's glob does. Of Lua files, most are modules.
    """
    others = {each for each in file.parent.glob("[!.]*") if each.suffix == file.suffix}
    return kind_of(str(file)) != "lua" and bool(others) and others <= set(_places(names))


def with_restored(paths: Sequence[Path], files: Iterable[Path]) -> list[Path]:
    """Each file goes where its name puts it among those of its directory."""
    merged = list(paths)
    for file in files:
        beside = [place for place, each in enumerate(merged) if each.parent == file.parent]
        end = beside[-1] + 1 if beside else len(merged)
        merged.insert(next((place for place in beside if merged[place] > file), end), file)
    return merged


def _in_former_order(paths: list[Path], renamed: dict[Path, Path]) -> list[Path]:
    """Files that are listed in the order of their names were so under their old names too."""
    for folder in {old.parent for old in renamed}:
        places = [place for place, each in enumerate(paths) if each.parent == folder]
        today = [renamed.get(paths[place], paths[place]) for place in places]
        if today == sorted(today):
            for place, path in zip(places, sorted(paths[n] for n in places), strict=True):
                paths[place] = path
    return paths


def _places(names: Iterable[str]) -> list[Path]:
    return [real_place(Path(name)) for name in names]


def _named(names: Iterable[str]) -> list[Path]:
    return [each for path in _places(names) for each in expand(path)]
