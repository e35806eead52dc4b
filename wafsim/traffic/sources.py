"""What the user named as traffic, resolved to inputs: files, and concurrent audit logs."""

import glob
import os
import re
import stat
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from wafsim.model.errors import Position, WafsimError
from wafsim.model.exchange import Label
from wafsim.model.urls import file_behind, local_path, masked_url
from wafsim.traffic.audit.finder import Finder
from wafsim.traffic.audit.store import Store
from wafsim.traffic.disk import STDIN as STDIN
from wafsim.traffic.disk import file_chunks, shown_name, unreadable
from wafsim.traffic.reading import Reading
from wafsim.traffic.remote import RemoteFile, remote_files

_ROTATED = re.compile(r"(.*log)\.([0-9]{1,3})(?:\.[a-z][a-z0-9]*)?", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Source:
    """A file, directory or glob, local or as a URL; or `-`.

    `label` goes to the exchanges that have none of their own.
    """

    path: str
    label: Label | None = None

    @property
    def name(self) -> str:
        """For messages and run files: without a URL's credentials."""
        return masked_url(os.fspath(self.path))


@dataclass(frozen=True, slots=True)
class Input:
    """One recording: a file, or all the files of a `store`. `size` is None for a pipe.

    The `path` of a `remote` file is only its name.
    """

    path: str
    size: int | None
    in_directory: bool = False
    store: Store | None = None
    remote: RemoteFile | None = None

    @property
    def name(self) -> str:
        return shown_name(self.path)

    @property
    def paths(self) -> Iterator[str]:
        """Every local file that is read for it. A concurrent audit log can have a great many."""
        if self.remote is not None:
            yield from filter(None, [file_behind(self.path)])
        elif self.store is None:
            yield self.path
        else:
            yield from self.store.indexes
            yield from (path for path, _ in self.store.entries())

    def chunks(self, reading: Reading, step: int) -> Generator[bytes, None, None]:
        if self.remote is not None:
            return self.remote.chunks(reading, step)
        return file_chunks(self.path, reading, step)


def resolve(sources: Sequence[Source]) -> list[tuple[Source, list[Input]]]:
    """Each source's inputs, in the order in which they are read.

    A concurrent audit log may be spread over sources with one label, and goes to the first of
    them. A source that is left with nothing of its own is left out.
    """
    finders: defaultdict[Label | None, Finder] = defaultdict(Finder)
    found = [_files(source, number, finders[source.label]) for number, source in enumerate(sources)]
    for finder in finders.values():
        for number, store in finder.stores(_reading_order):
            is_directory = os.path.isdir(local_path(os.fspath(sources[number].path)) or "")
            found[number].append(_store_input(store, is_directory))
    return [
        (source, sorted(inputs, key=_input_order))
        for source, inputs in zip(sources, found, strict=True)
        if inputs
    ]


def _files(source: Source, number: int, finder: Finder) -> list[Input]:
    """The source's files, but for those that the finder takes."""
    path = local_path(os.fspath(source.path))
    if path is None:
        files = remote_files(source.path)
        return [Input(each.name, each.size, each.in_directory, remote=each) for each in files]
    if path == STDIN:
        return [Input(STDIN, None)]
    is_pattern = not os.path.lexists(path) and re.search(r"[*?\[]", path)
    matches = glob.iglob(os.path.expanduser(path), recursive=True) if is_pattern else [path]
    # `**` matches a directory as well as the files in it.
    inputs: dict[str, Input] = {}
    cause = "no file matches this pattern"
    try:
        for match in matches:
            cause = cause and "this directory holds no files"
            in_directory = os.path.isdir(match)
            for file in _files_below(match) if in_directory else [match]:
                cause = ""
                is_regular = in_directory or os.path.isfile(file)
                if file not in inputs and not (is_regular and finder.takes(file, number)):
                    inputs[file] = Input(file, _size(file), in_directory)
    except OSError as error:
        raise unreadable(error.filename or path, error) from None
    if cause:
        raise WafsimError(cause, Position(path))
    return list(inputs.values())


def _store_input(store: Store, in_directory: bool) -> Input:
    size = 0
    for path, _ in store.entries():
        with suppress(OSError):  # It is counted as skipped when its turn comes.
            size += os.path.getsize(path)
    whole = Input(store.path, size, in_directory, store)
    # A lone entry is an audit log like any other, and goes by its own name.
    is_lone = len(store) == 1 and not store.indexes
    return replace(whole, path=next(whole.paths), store=None) if is_lone else whole


def _files_below(directory: str) -> Iterator[str]:
    def fail(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(directory, onerror=fail):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths = (os.path.join(parent, name) for name in names if not name.startswith("."))
        yield from filter(os.path.isfile, paths)


def _size(path: str) -> int | None:
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        return None  # To open a FIFO and close it again would end its writer.
    Path(path).open("rb").close()
    return status.st_size


def _input_order(file: Input) -> tuple[list[str], int]:
    return _reading_order(file.remote.path if file.remote else file.path)


def _reading_order(path: str) -> tuple[list[str], int]:
    """By name, with numbers by value; but logrotate's access.log.2.gz is older than access.log."""
    rotated = _ROTATED.fullmatch(path)
    name, age = (rotated[1], int(rotated[2])) if rotated else (path, 0)
    return [
        piece.rjust(20, "0") if piece.isdigit() else piece for piece in re.split(r"(\d+)", name)
    ], -age
