"""One direction of a connection as its parser sees it: bytes in order, gaps, and an end.

Parsers are generators that yield when they need more input, so they can be fed in any split.
"""

import re
from collections import deque
from collections.abc import Generator
from typing import NamedTuple, TypeVar

from wafsim.traffic import limits
from wafsim.traffic.capture import limits as capture_limits

_T = TypeVar("_T")
Parser = Generator[None, None, _T]

_STAMP_COST_BYTES = 200
_SEARCH_BYTES = 4096


class Stamp(NamedTuple):
    """When bytes arrived. `seen` is how far their sender had received the other direction."""

    packet: int
    time: float | None
    seen: int | None = None


class Inbox:
    """`buffer` holds the bytes from `offset` up to the next gap.

    Without `from_start`, the sender may have sent more before the first byte. `stamps` has, for
    each piece that was fed and is not yet taken, its end and the fields of its `Stamp`.
    """

    closed = closed_by_sender = False
    _later_bytes = 0

    def __init__(self, *, from_start: bool = True) -> None:
        self.from_start = from_start
        self.buffer = bytearray()
        self.offset = self.end = 0
        self.stamps: deque[tuple[int, int, float | None, int | None]] = deque()
        self._later: deque[bytearray | int] = deque()

    def feed(self, data: bytes, stamp: tuple[int, float | None, int | None]) -> None:
        if not data:
            return
        self.end += len(data)
        self.stamps.append((self.end,) + stamp)  # noqa: RUF005 - unpacking is slower
        if not self._later:
            self.buffer += data
            return
        self._later_bytes += len(data)
        if isinstance(last := self._later[-1], bytearray):
            last += data
        else:
            self._later.append(bytearray(data))

    def feed_gap(self, size: int, stamp: Stamp) -> None:
        self.end += size
        self.stamps.append((self.end, *stamp))
        if self._later and isinstance(last := self._later[-1], int):
            self._later[-1] = last + size
        else:
            self._later.append(size)

    def close(self, *, by_sender: bool) -> None:
        if not self.closed:
            self.closed, self.closed_by_sender = True, by_sender

    @property
    def held_bytes(self) -> int:
        return len(self.buffer) + self._later_bytes + _STAMP_COST_BYTES * len(self.stamps)

    @property
    def is_full(self) -> bool:
        return self.held_bytes > capture_limits.MAX_STREAM_BYTES

    @property
    def is_empty(self) -> bool:
        return self.offset == self.end

    @property
    def is_stalled(self) -> bool:
        """Whether `buffer` can grow no more, because a gap or the end comes next."""
        return self.closed or bool(self._later)

    @property
    def ends_cleanly(self) -> bool:
        """Whether `buffer` is the last that the sender sent."""
        return self.closed_by_sender and not self._later

    @property
    def stamp(self) -> Stamp:
        """That of the next byte or gap. The inbox must not be empty."""
        return tuple.__new__(Stamp, self.stamps[0][1:])  # Twice as fast as a call of the class.

    @property
    def first_packet(self) -> int | None:
        return self.stamps[0][1] if self.stamps else None

    def take(self, size: int) -> bytes:
        data = bytes(self.buffer[:size])
        self.drop(len(data))
        return data

    def drop(self, size: int) -> None:
        """`buffer` must hold so many bytes."""
        del self.buffer[:size]
        offset = self.offset = self.offset + size
        stamps = self.stamps
        while stamps and stamps[0][0] <= offset:
            stamps.popleft()

    def pass_gap(self, most: int | None = None) -> int:
        """Move over missing bytes, if they come next, and say how many."""
        if self.buffer or not self._later:
            return 0
        gap = self._later.popleft()
        assert isinstance(gap, int)
        if most is not None and gap > most:
            self._later.appendleft(gap - most)
            gap = most
        elif self._later:
            following = self._later.popleft()
            assert isinstance(following, bytearray)
            self.buffer = following
            self._later_bytes -= len(following)
        self.offset += gap
        self.drop(0)
        return gap

    def discard(self) -> None:
        while not self.is_empty:
            self.drop(len(self.buffer))
            self.pass_gap()

    def has_more(self) -> Parser[bool]:
        """Wait for a byte or a gap. False at the end."""
        while self.is_empty and not self.closed:
            yield
        return not self.is_empty

    def line_length(self, limit: int) -> Parser[int]:
        """Wait for a whole line. 0 if a gap, the end or the limit comes first."""
        searched = 0
        while (newline := self.buffer.find(b"\n", searched, limit)) < 0:
            searched = len(self.buffer)
            if searched >= limit or self.is_stalled:
                return 0
            yield
        return newline + 1

    def take_until(self, pattern: re.Pattern[bytes]) -> Parser[tuple[bytes, bool]]:
        """Take the next bytes before a match, which lies within a line, and say if it is next."""
        length = yield from self.line_length(limits.MAX_HEAD_BYTES)
        if not length:
            # Half of an endless line stays, since a match may have begun in it.
            ends = self.is_stalled and len(self.buffer) < limits.MAX_HEAD_BYTES
            return self.take(len(self.buffer) if ends else limits.MAX_HEAD_BYTES // 2), False
        whole_lines = self.buffer.rfind(b"\n", 0, length + _SEARCH_BYTES) + 1
        match = pattern.search(self.buffer, 0, whole_lines)
        return self.take(match.start() if match else whole_lines), match is not None
