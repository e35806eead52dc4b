"""A copy of the file system in a temporary folder, in which one repository is as at a commit.

What git does not keep is there as it is today, so relative includes find it: the surroundings of
the repository, and directories that are ignored or untracked. Files that are in use are copied,
because `..` and a script's confinement would follow a link. All else is a link.
"""

import hashlib
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from wafsim.model.errors import WafsimError
from wafsim.workflows.git.repository import SUBMODULE, SYMLINK, Repository, TreeEntry

# Of a larger tree, only likely files are unpacked.
WHOLE_TREE_FILES = 5000
WHOLE_TREE_BYTES = 64 * 2**20

_LIKELY_SUFFIXES = {
    ".conf",
    ".example",
    ".load",
    ".data",
    ".lua",
    ".mapping",
    ".xsd",
    ".dtd",
    ".toml",
}
_NAMES_A_FILE = (
    rb"(?i:\bInclude(?:Optional)?|\bServerRoot|FromFile|@pmf|@ipMatchF|@inspectFile|@fuzzyHash"
    rb"""|\bSecRuleScript|\bexec:|\bSecUnicodeMapFile|\bSecGeoLookupDb)\s*["']?"""
)
_LFS_POINTER = re.compile(rb"version \S+/spec/v1\noid sha256:(\w{64})\nsize \d+\n")


class Mirror:
    """`used` are the files that today's rules read. `from_git` become the files of the commit, by
    their place in the work tree, and `left_out` the untracked ones that count as new.
    """

    def __init__(self, folder: Path, repository: Repository, used: Iterable[Path]) -> None:
        self.from_git: set[Path] = set()
        self.left_out: list[Path] = []
        self._ignored: set[Path] = set()
        self.root = repository.root
        self._folder = folder
        self._repository = repository
        self._used = {path for each in used for path in (real_place(each), each.resolve())}
        self._rule_folders = {path.parent for path in self._used}
        ends = (*self._used, self.root, Path.cwd() / "_")
        self._on_the_way = {folder for path in ends for folder in path.parents}
        self._absolute = re.compile(
            b"(%s)%s(?![^/\"'\\s])" % (_NAMES_A_FILE, re.escape(os.fsencode(self.root)))
        )

    def build(self, commit: str) -> None:
        self.path_of(self.root).mkdir(parents=True)
        self._unpack(self._repository, commit)
        self._graft(Path(self.root.anchor))
        self.path_of(Path.cwd()).mkdir(parents=True, exist_ok=True)

    def add_left_out(self) -> None:
        for path in self.left_out:
            self._graft(path)
        self.left_out = []

    def may_be_new(self, real: Path) -> bool:
        """Whether a file that is not from git may only be waiting for `git add`."""
        return real.is_relative_to(self.root) and self._ignored.isdisjoint((real, *real.parents))

    def path_of(self, real: Path) -> Path:
        return self._folder.joinpath(real.drive.strip(":\\"), *real.parts[1:])

    def real_of(self, path: Path) -> Path | None:
        """None unless `path` is in the copy."""
        top = self.path_of(Path(self.root.anchor))
        return self.root.anchor / path.relative_to(top) if path.is_relative_to(top) else None

    def _unpack(self, repository: Repository, commit: str) -> None:
        entries = list(repository.tree(commit))
        files = [entry for entry in entries if entry.mode != SUBMODULE]
        if len(files) > WHOLE_TREE_FILES or sum(each.size for each in files) > WHOLE_TREE_BYTES:
            files = list(filter(self._is_likely, files))
        for entry, content in zip(files, repository.contents(files), strict=True):
            self._write(entry, content)
        for entry in entries:
            if entry.mode == SUBMODULE and entry.path in self._on_the_way:
                self._unpack(_submodule(entry), entry.object)
        ignored = set(repository.untracked(ignored=True))
        self._ignored |= ignored
        for path in (*sorted(ignored), *repository.untracked(ignored=False)):
            if os.path.lexists(self.path_of(path)) and path not in self._on_the_way:
                continue
            is_new_folder = path.is_dir() and not self.path_of(path).exists()
            if path in ignored or is_new_folder:
                self._graft(path)
            else:
                self.left_out.append(path)

    def _is_likely(self, entry: TreeEntry) -> bool:
        if entry.mode == SYMLINK or entry.path.suffix in _LIKELY_SUFFIXES:
            return True
        above = (folder for folder in entry.path.parents if folder != self.root)
        is_near = any(f in self._rule_folders for f in above if f.is_relative_to(self.root))
        return is_near or entry.path.parent in self._rule_folders

    def _write(self, entry: TreeEntry, content: bytes) -> None:
        place = self._free_place(entry.path)
        if place is None:
            return
        self.from_git.add(entry.path)
        if entry.mode == SYMLINK:
            self._link(place, Path(os.fsdecode(content)))
        elif pointer := _LFS_POINTER.fullmatch(content):
            if entry.path in self._used:
                place.write_bytes(_large_file(entry.path, pointer[1].decode()))
        else:
            place.write_bytes(self._redirected(content))

    def _graft(self, real: Path) -> None:
        """Adds what is at `real` today, wherever the copy has nothing yet."""
        if real == self.root or real.name == ".git":
            return
        is_needed = real in self._on_the_way or real in self._used
        if real in self._on_the_way and not real.is_symlink():
            with suppress(PermissionError):
                for child in real.iterdir():
                    self._graft(child)
        elif place := self._free_place(real):
            if is_needed and real.is_symlink():
                self._link(place, real.readlink())
            elif is_needed and real.is_file():
                place.write_bytes(self._redirected(real.read_bytes()))
            else:
                with suppress(OSError):
                    place.symlink_to(real)

    def _link(self, place: Path, target: Path) -> None:
        # Windows may not allow links. A rule file that is missed then says so.
        with suppress(OSError, ValueError):
            place.symlink_to(self.path_of(target) if target.is_absolute() else target)

    def _free_place(self, real: Path) -> Path | None:
        """None if it is taken, or lies behind a link, through which nothing may be written."""
        place = self.path_of(real)
        if os.path.lexists(place) or Path(os.path.realpath(place.parent)) != place.parent:
            return None
        try:
            place.parent.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError):
            return None
        return place

    def _redirected(self, content: bytes) -> bytes:
        """An absolute path into the repository would lead to today's file."""
        copy = os.fsencode(self.path_of(self.root))
        return self._absolute.sub(lambda found: found[1] + copy, content)


def real_place(path: Path) -> Path:
    """Absolute, and without links, but for the last part: that may be a link that git keeps."""
    path = path.expanduser().absolute()
    return path.resolve() if path.name == ".." else path.parent.resolve() / path.name


def _submodule(entry: TreeEntry) -> Repository:
    repository = Repository.around(entry.path)
    if repository and repository.root == entry.path and repository.find_commit(entry.object):
        return repository
    raise WafsimError(
        f"the baseline needs commit {entry.object[:12]} of the submodule {entry.path}, which is "
        "not here; fetch it there first"
    )


def _large_file(path: Path, digest: str) -> bytes:
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != digest:
        raise WafsimError(f"Git LFS keeps the old version of {path}; use a saved run as baseline")
    return content
