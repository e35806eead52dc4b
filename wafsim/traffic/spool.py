"""Traffic that is read once and replayed often: a pipe cannot be read again, and a log grows."""

import pickle
import tempfile
from collections.abc import Iterator

from wafsim.model.errors import WafsimError
from wafsim.model.exchange import Exchange
from wafsim.model.recording import Recording
from wafsim.traffic.stream import Traffic


class SpooledTraffic:
    """The first pass keeps a copy in a temporary file, and must end before another begins."""

    def __init__(self, traffic: Traffic) -> None:
        self._traffic = traffic
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._size: int | None = None

    @property
    def recordings(self) -> list[Recording]:
        return self._traffic.recordings

    def __iter__(self) -> Iterator[Exchange]:
        if self._size is None:
            yield from self._first_pass()
            return
        self._file.seek(0)
        while self._file.tell() < self._size:
            yield pickle.load(self._file)

    def progress(self) -> float | None:
        return self._file.tell() / self._size if self._size else self._traffic.progress()

    def close(self) -> None:
        self._file.close()

    def _first_pass(self) -> Iterator[Exchange]:
        for exchange in self._traffic:
            try:
                pickle.dump(exchange, self._file, pickle.HIGHEST_PROTOCOL)
            except OSError as error:
                cause = f"cannot keep the traffic in a temporary file: {error.strerror}; set TMPDIR"
                raise WafsimError(cause) from None
            yield exchange
        self._size = self._file.tell()
