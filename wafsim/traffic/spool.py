"""Traffic that is read once and replayed often: a pipe cannot be read again, and a log grows."""

import pickle
import tempfile
from collections.abc import Iterator
from typing import cast

from wafsim.model.errors import WafsimError
from wafsim.model.exchange import Exchange
from wafsim.model.recording import Recording
from wafsim.traffic.stream import Traffic


class SpooledTraffic:
    """Keeps a copy of what has been read in a temporary file. A pass that stops early can be
    followed by another, but two cannot go on at once.
    """

    def __init__(self, traffic: Traffic) -> None:
        self._traffic = traffic
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._unread = traffic.steps(None)
        self._size = 0
        self._is_whole = False

    @property
    def recordings(self) -> list[Recording]:
        return self._traffic.recordings

    def __iter__(self) -> Iterator[Exchange]:
        self._file.seek(0)
        while self._file.tell() < self._size:
            yield pickle.load(self._file)
        for exchange in cast(Iterator[Exchange], self._unread):
            try:
                pickle.dump(exchange, self._file, pickle.HIGHEST_PROTOCOL)
            except OSError as error:
                cause = f"cannot keep the traffic in a temporary file: {error.strerror}; set TMPDIR"
                raise WafsimError(cause) from None
            self._size = self._file.tell()
            yield exchange
        self._is_whole = self._size > 0

    def progress(self) -> float | None:
        return self._file.tell() / self._size if self._is_whole else self._traffic.progress()

    def end_here(self) -> bool:
        """Reads no further. Says whether anything was read."""
        self._unread.close()
        self._is_whole = self._size > 0
        return self._is_whole

    def close(self) -> None:
        self._unread.close()
        self._file.close()
