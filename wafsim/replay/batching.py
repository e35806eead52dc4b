"""Says how much traffic a task gets.

Each task has a price, so tasks should be long. But progress shows task by task, and at the end all
workers wait for the last. So they start small, grow, and shrink again toward the end. Where that is
not in sight, they grow with the time that the replay has taken.
"""

from collections.abc import Callable, Iterable, Iterator

from wafsim.model.exchange import Exchange

_BYTES_PER_REQUEST = 256
_FIRST_BYTES = 8 * _BYTES_PER_REQUEST
_MOST_BYTES = 2**19
# A body's bytes cost less than those of a line.
_HELD_BYTES_PER_BYTE = 8
_MOST_GROWTH = 8
_SHARE_OF_TIME_SO_FAR = 0.05
_SHARE_OF_TIME_LEFT = 0.4
_SHORTEST_SECONDS = 0.02
# Handing over a timed batch's totals costs about as much as ten requests.
_SHORTEST_TIMED_SECONDS = 0.75
_LONGEST_SECONDS = 2.0


class Batcher:
    """`size` is in bytes of a file. For an exchange, its `weight` stands in.

    With `share_read`, the caller adds the size of each task to `handed_out`.
    """

    def __init__(
        self,
        timed: bool = True,
        workers: int = 1,
        share_read: Callable[[], float | None] = lambda: None,
    ) -> None:
        self.size = _FIRST_BYTES
        self.handed_out = 0
        self._share_read = share_read
        self._shortest = _SHORTEST_TIMED_SECONDS if timed else _SHORTEST_SECONDS
        self._workers = workers
        self._seconds = 0.0

    def batches(self, exchanges: Iterable[Exchange]) -> Iterator[list[Exchange]]:
        batch: list[Exchange] = []
        size = 0
        for exchange in exchanges:
            batch.append(exchange)
            size += weight(exchange)
            if size >= self.size:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def note_time(self, size: int, seconds: float) -> None:
        """How long a task of that size took."""
        self._seconds += seconds / self._workers
        wanted = self._seconds * _SHARE_OF_TIME_SO_FAR
        if size and (share := self._share_read()):
            left = self.handed_out * (1 - share) / share
            wanted = _SHARE_OF_TIME_LEFT * left / self._workers * seconds / size
        wanted = min(max(wanted, self._shortest), _LONGEST_SECONDS)
        fitting = size * wanted / max(seconds, wanted / _MOST_GROWTH)
        # A short task, such as the end of a file, says little about a long one.
        if fitting > self.size or seconds > wanted:
            self.size = min(max(int(fitting), _FIRST_BYTES), _MOST_BYTES)


def weight(exchange: Exchange) -> int:
    return max(_BYTES_PER_REQUEST, exchange.total_bytes // _HELD_BYTES_PER_BYTE)
