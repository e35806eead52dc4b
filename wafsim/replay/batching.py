"""Cuts traffic into batches that each take a worker a second or two.

Handing over a batch's totals costs about as much as ten requests, so batches should be long. But
progress shows, and a crash is made good, only batch by batch.
"""

from collections.abc import Iterable, Iterator

from wafsim.model.exchange import Exchange

_FIRST_REQUESTS = 8
_MOST_REQUESTS = 1024
_BYTES_PER_REQUEST = 2048
_SHORT_SECONDS = 1.5
_LONG_SECONDS = 5.0


class Batcher:
    """Starts small, so that progress shows at once."""

    def __init__(self) -> None:
        self._limit = _FIRST_REQUESTS

    def batches(self, exchanges: Iterable[Exchange]) -> Iterator[list[Exchange]]:
        batch: list[Exchange] = []
        size = 0
        for exchange in exchanges:
            batch.append(exchange)
            size += exchange.total_bytes
            if len(batch) >= self._limit or size >= self._limit * _BYTES_PER_REQUEST:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def note_time(self, seconds: float) -> None:
        """How long the latest batch took."""
        if seconds < _SHORT_SECONDS:
            growth = 4 if seconds < _SHORT_SECONDS / 4 else 2
            self._limit = min(growth * self._limit, _MOST_REQUESTS)
        elif seconds > _LONG_SECONDS:
            self._limit = max(self._limit // 2, _FIRST_REQUESTS)
