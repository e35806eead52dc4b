"""A serial log's bytes from the start of the current part on, and the boundary lines in them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from wafsim.traffic.audit import limits
from wafsim.traffic.limits import KIB, MAX_REQUEST_BODY_BYTES

BOUNDARY = re.compile(rb"---?([0-9A-Za-z]{8,20})(-|---)([A-KZ])--[ \t]{0,8}(\r{0,2})\n")
# The time, the unique id and the two endpoints. Coraza may leave the server's address empty.
SUMMARY = re.compile(
    rb"\[([^\]\n]{19,40})\] ([^ \n]{1,128}) ([^ \n]{0,64}) (\d{1,5}) ([^ \n]{0,64}) (\d{1,5})"
)
# ModSecurity's boundaries have eight characters.
_CORAZA_NAME = re.compile(rb"[A-Za-z]{10,}")
_BOUNDARY_ROOM = 32
_LINE_ROOM = 512
# A part is kept to a little more than a body, for the summary and line feeds around that.
PART_BYTES = MAX_REQUEST_BODY_BYTES + 2 * KIB


class Boundary(NamedTuple):
    """`opens` if an entry can start here. `is_converted` if Windows has changed the line ends."""

    name: bytes
    letter: str
    start: int
    end: int
    is_v3: bool
    is_converted: bool
    opens: bool


def is_coraza(name: bytes) -> bool:
    return _CORAZA_NAME.fullmatch(name) is not None


class Window:
    """Offsets count from the start of the current part, whose first line is number `line`."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.line = 1
        self._chunks = chunks
        self._data = bytearray()
        self._has_ended = False
        self._dropped_lines = 0
        self._failed_lookaheads = 0

    def next_boundary(self, at: int = 0) -> Boundary | None:
        """Bytes on the way that no part has room for are dropped."""
        data = self._data
        while True:
            if found := BOUNDARY.search(data, at):
                if boundary := self._boundary(found):
                    return boundary
                at = found.end()
                continue
            at = max(at, len(data) - _LINE_ROOM)
            if at > PART_BYTES + 1:
                self._dropped_lines += data.count(b"\n", PART_BYTES, at - 1)
                del data[PART_BYTES : at - 1]
                at = PART_BYTES + 1
            if not self._read_more():
                return None

    def boundary_after(self, size: int) -> Boundary | None:
        """The boundary that follows a body of exactly this size."""
        if size > MAX_REQUEST_BODY_BYTES or not self._holds(size + 1):
            return None
        self._holds(size + _LINE_ROOM)
        after = self._data[size : size + 3]
        found = BOUNDARY.match(self._data, size + len(after) - len(after.lstrip(b"\n")))
        return self._boundary(found) if found else None

    def look_ahead(self, opening: Boundary, at: int) -> Boundary | None:
        """The next boundary of the same entry. Only a damaged log makes this fail."""
        if self._failed_lookaheads >= limits.MAX_FAILED_LOOKAHEADS:
            return None
        data, start = self._data, (b"\n---%s---" if opening.is_v3 else b"\n--%s-") % opening.name
        while True:
            where = data.find(start, at)
            if where >= 0:
                self._holds(where + _LINE_ROOM)
                if found := BOUNDARY.match(data, where + 1):
                    return self._boundary(found)
                at = where + 1
                continue
            at = max(at, len(data) - len(start))
            if len(data) > limits.MAX_LOOKAHEAD_BYTES or not self._read_more():
                self._failed_lookaheads += 1
                return None

    def ends_within(self, size: int) -> bool:
        """Whether the file ends in a body of this size, or in the boundary behind it."""
        if size > MAX_REQUEST_BODY_BYTES or self._holds(size + _BOUNDARY_ROOM):
            return False
        # A file that ends with a whole entry has rather gone on after a crash.
        return not self._data[-_LINE_ROOM:].rstrip().endswith(b"-Z--")

    def _holds(self, size: int) -> bool:
        while len(self._data) < size:
            if not self._read_more():
                return False
        return True

    def take(self, until: Boundary | None) -> bytes:
        """What precedes a boundary, or the end. The next part starts behind the boundary."""
        data = self._data
        # The line feed at the very end is the one that `_read_more` added.
        size, end = (until.start, until.end) if until else (max(len(data) - 1, 0), len(data))
        part = bytes(data[: min(size, PART_BYTES)])
        self.line += data.count(b"\n", 0, end) + self._dropped_lines
        self._dropped_lines = 0
        del data[:end]
        return part

    def _boundary(self, found: re.Match[bytes]) -> Boundary | None:
        name, dashes, letter, returns = map(bytes, found.groups())
        start, end = found.span()
        starts_line = start == 0 or self._data[start - 1] in b"\n\0\xbf"  # Or a byte order mark.
        if letter == b"A":
            self._holds(end + _LINE_ROOM)
            opens = SUMMARY.match(self._data, end) is not None
        else:
            # Coraza writes no part A unless told to, and version 3.3 never does.
            opens = letter == b"B" and starts_line and is_coraza(name)
        # An entry that is cut off leaves the next one to start in mid-line.
        if not (starts_line or opens):
            return None
        return Boundary(name, letter.decode(), start, end, dashes != b"-", bool(returns), opens)

    def _read_more(self) -> bool:
        if self._has_ended:
            return False
        chunk = next(self._chunks, None)
        self._has_ended = chunk is None
        # An editor may have taken the line feed off the last boundary.
        self._data += b"\n" if chunk is None else chunk
        return True
