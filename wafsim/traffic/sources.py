"""What the user named as traffic, resolved to files."""

import glob
import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from wafsim.model.errors import Position, WafsimError
from wafsim.model.exchange import Label

STDIN = "-"
_ROTATED = re.compile(r"(.*log)\.([0-9]{1,3})(?:\.[a-z][a-z0-9]*)?", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Source:
    """A file, directory, glob or `-`. `label` goes to the exchanges that have none of their own."""

    path: str
    label: Label | None = None


@dataclass(frozen=True, slots=True)
class Input:
    """One file to read. `size` is None for a pipe."""

    path: str
    size: int | None
    in_directory: bool = False

    @property
    def name(self) -> str:
        return "<stdin>" if self.path == STDIN else self.path

    @property
    def paths(self) -> Iterator[str]:
        """Every file that is read for it. A concurrent audit log can have a great many."""
        if self.path != STDIN:
            yield self.path


def resolve(source: Source) -> list[Input]:
    """The source's files, at least one, in the order in which they are read."""
    path = os.fspath(source.path)
    if path == STDIN:
        return [Input(STDIN, None)]
    matches = [path]
    if not os.path.lexists(path) and re.search(r"[*?\[]", path):
        matches = sorted(glob.glob(os.path.expanduser(path), recursive=True), key=_reading_order)
        if not matches:
            raise WafsimError("no file matches this pattern", Position(path))
    # `**` matches a directory as well as the files in it.
    inputs = {found.path: found for match in matches for found in _expand(match)}
    if not inputs:
        raise WafsimError("this directory holds no files", Position(path))
    return list(inputs.values())


def unreadable(path: str, error: OSError) -> WafsimError:
    return WafsimError(f"cannot read it: {error.strerror or error}", Position(path))


def _expand(path: str) -> list[Input]:
    try:
        if not os.path.isdir(path):
            return [Input(path, _size(path))]
        files = sorted(_files_below(path), key=_reading_order)
        return [Input(file, _size(file), in_directory=True) for file in files]
    except OSError as error:
        raise unreadable(error.filename or path, error) from None


def _files_below(directory: str) -> Iterator[str]:
    def fail(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(directory, onerror=fail):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths = (os.path.join(parent, name) for name in names if not name.startswith("."))
        yield from filter(os.path.isfile, paths)


def _size(path: str) -> int | None:
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        return None  # To open a FIFO and close it again would end its writer.
    Path(path).open("rb").close()
    return status.st_size


def _reading_order(path: str) -> tuple[list[str], int]:
    """By name, with numbers by value; but logrotate's access.log.2.gz is older than access.log."""
    rotated = _ROTATED.fullmatch(path)
    name, age = (rotated[1], int(rotated[2])) if rotated else (path, 0)
    return [
        piece.rjust(20, "0") if piece.isdigit() else piece for piece in re.split(r"(\d+)", name)
    ], -age
