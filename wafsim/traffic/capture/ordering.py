"""Lets finished requests out in the order in which they started.

A slow request holds back those behind it, but only up to a limit: past that it loses its place,
never its content. A long queue waits in a temporary file.
"""

import marshal
import weakref
from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count

from wafsim.model.errors import WafsimError
from wafsim.traffic.capture import limits
from wafsim.traffic.capture.captured import Captured

_REQUEST_COST_BYTES = 600


class _Overflow:
    """A file without a name, which lives as long as a queued request refers to it."""

    def __init__(self) -> None:
        import tempfile

        self.size = 0
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def write(self, captured: Captured) -> "_Stored":
        start = self._file.seek(self.size)
        record = marshal.dumps(captured)
        while self.size < start + len(record):
            self.size += self._file.write(record[self.size - start :])
        return self, start, len(record)

    def read(self, start: int, size: int) -> Captured:
        self._file.seek(start)
        captured: Captured = marshal.loads(self._file.read(size))
        return captured


_Stored = tuple[_Overflow, int, int]


class StartOrder:
    def __init__(self) -> None:
        self._queue: list[tuple[int, int, int, int, Captured | _Stored]] = []
        self._bytes = 0
        self._serial = count()
        self._overflow: _Overflow | None = None
        self._is_long = False

    def add(self, captured: Captured, size: int, rank: int = 0) -> None:
        """`rank` orders requests that start in the same packet but finish out of turn."""
        size += _REQUEST_COST_BYTES
        self._bytes += size
        kept = self._store(captured) if self._is_long else captured
        heappush(self._queue, (captured[0], rank, next(self._serial), size, kept))

    def release(self, unfinished: float) -> Iterator[Captured]:
        """Those that started before the packet `unfinished`, and any for which there is no room."""
        queue = self._queue
        while queue and (
            queue[0][0] < unfinished
            or len(queue) > limits.MAX_QUEUED_REQUESTS
            or self._bytes > limits.MAX_QUEUED_BYTES
        ):
            _, _, _, size, kept = heappop(queue)
            self._bytes -= size
            yield kept[0].read(kept[1], kept[2]) if len(kept) == 3 else kept
        self._is_long = self._bytes > limits.MAX_QUEUED_MEMORY_BYTES

    def _store(self, captured: Captured) -> _Stored:
        try:
            if self._overflow is None or self._overflow.size > limits.MAX_QUEUED_BYTES:
                self._overflow = _Overflow()
            return self._overflow.write(captured)
        except OSError as error:
            cause = f"cannot write a temporary file: {error.strerror}; set TMPDIR to another folder"
            raise WafsimError(cause) from None
