"""Traffic that is read once and replayed often: a pipe cannot be read again, and a log grows."""

import pickle
import tempfile
from collections.abc import Iterator
from itertools import chain
from typing import cast

from wafsim.model.errors import WafsimError
from wafsim.model.exchange import Exchange
from wafsim.model.recording import Recording
from wafsim.traffic.stream import Traffic

_GROUP_BYTES = 2**18


class SpooledTraffic:
    """Keeps a copy of what has been read in a temporary file. A pass that stops early can be
    followed by another, but two cannot go on at once.
    """

    def __init__(self, traffic: Traffic) -> None:
        self._traffic = traffic
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._unread = traffic.steps(None)
        # Exchanges are written in groups, so that they go on sharing their headers.
        self._groups = 0
        self._unwritten: list[Exchange] = []
        self._kept = self._given = 0
        self._is_whole = False

    @property
    def recordings(self) -> list[Recording]:
        return self._traffic.recordings

    def __iter__(self) -> Iterator[Exchange]:
        self._file.seek(0)
        written = chain.from_iterable(pickle.load(self._file) for _ in range(self._groups))
        for given, exchange in enumerate(chain(written, self._unwritten), 1):
            self._given = given
            yield exchange
        size = sum(exchange.total_bytes for exchange in self._unwritten)
        for exchange in cast(Iterator[Exchange], self._unread):
            self._unwritten.append(exchange)
            self._given = self._kept = self._kept + 1
            if (size := size + exchange.total_bytes) >= _GROUP_BYTES:
                self._write_group()
                size = 0
            yield exchange
        self._is_whole = self._kept > 0

    def progress(self) -> float | None:
        return self._given / self._kept if self._is_whole else self._traffic.progress()

    def end_here(self) -> bool:
        """Reads no further. Says whether anything was read."""
        self._unread.close()
        self._is_whole = self._kept > 0
        return self._is_whole

    def close(self) -> None:
        self._unread.close()
        self._file.close()

    def _write_group(self) -> None:
        try:
            pickle.dump(self._unwritten, self._file, pickle.HIGHEST_PROTOCOL)
        except OSError as error:
            cause = f"cannot keep the traffic in a temporary file: {error.strerror}; set TMPDIR"
            raise WafsimError(cause) from None
        self._groups, self._unwritten = self._groups + 1, []
