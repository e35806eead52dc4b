"""The files of one concurrent audit log, in the order in which they are read."""

import heapq
import os
from collections.abc import Iterator
from dataclasses import dataclass, field

from wafsim.model.errors import Position
from wafsim.model.recording import Skipped
from wafsim.traffic.audit.listing import Listing

# An entry's file is named by this time, a dash and the unique id.
STAMP_LENGTH = len("20260131-235959")


@dataclass(slots=True)
class Store:
    """Its files are in `listing` under its `number`; `skips` is what was wrong with its indexes."""

    path: str
    listing: Listing
    number: int
    indexes: list[str] = field(default_factory=list)
    skips: dict[str, Skipped] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.listing.count(self.number)

    def entries(self) -> Iterator[tuple[str, str | None]]:
        """Each path; for a file in no index, also the second within which it has no order yet."""
        listed = ((*file, True) for file in self.listing.files(self.number, claimed=True))
        unlisted = ((*file, False) for file in self.listing.files(self.number, claimed=False))
        for name, folder, is_listed in heapq.merge(listed, unlisted, key=_stamp):
            yield os.path.join(folder, name), None if is_listed else name[:STAMP_LENGTH]

    def skip(self, reason: str, position: Position, count: int = 1) -> None:
        self.skips.setdefault(reason, Skipped(reason, position, 0)).count += count


def _stamp(entry: tuple[str, str, bool]) -> str:
    return entry[0][:STAMP_LENGTH]
