"""The files of one concurrent audit log, in the order in which they are read."""

import heapq
import os
from collections.abc import Iterator
from dataclasses import dataclass, field

from wafsim.model.errors import Position
from wafsim.model.recording import Skipped

# An entry's file is named by this time, a dash and the unique id.
STAMP_LENGTH = len("20260131-235959")


@dataclass(slots=True)
class Files:
    """Paths in a form that is small for a great many files in few folders."""

    folders: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)

    def add(self, folder: str, name: str) -> None:
        self.folders.append(folder)
        self.names.append(name)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return zip(self.folders, self.names, strict=True)


@dataclass(slots=True)
class Store:
    """`listed` is in the order of the indexes; `skips` is what was wrong with those."""

    path: str
    indexes: list[str] = field(default_factory=list)
    listed: Files = field(default_factory=Files)
    unlisted: Files = field(default_factory=Files)
    skips: dict[str, Skipped] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.listed.names) + len(self.unlisted.names)

    def entries(self) -> Iterator[tuple[str, str | None]]:
        """Each path; for a file in no index, also the second within which it has no order yet."""
        listed = ((name, folder, True) for folder, name in self.listed)
        unlisted = ((name, folder, False) for folder, name in self.unlisted)
        for name, folder, is_listed in heapq.merge(listed, unlisted, key=_stamp):
            yield os.path.join(folder, name), None if is_listed else name[:STAMP_LENGTH]

    def skip(self, reason: str, position: Position, count: int = 1) -> None:
        self.skips.setdefault(reason, Skipped(reason, position, 0)).count += count


def _stamp(entry: tuple[str, str, bool]) -> str:
    return entry[0][:STAMP_LENGTH]
