"""The share of the input that is done.

Files are read ahead of their requests, and those ahead of the engine, so what has been read is more
than what is done.
"""

from collections.abc import Callable, Iterable, Iterator

from wafsim.model.exchange import Exchange
from wafsim.traffic.stream import Step
from wafsim.traffic.stretches import Cut


class Tally:
    """It counts records: exchanges, and the lines of cuts."""

    def __init__(self, share_read: Callable[[], float | None]) -> None:
        self._share_read = share_read
        self._expected: float | None = None

    def counting(self, steps: Iterable[Step]) -> Iterator[Step]:
        count, share = 0, None
        for step in steps:
            before, share = share, self._share_read()
            # More is read only when the records of what was read before are used up.
            if isinstance(step, Cut):
                count += step.lines
                if before and share and share != before:
                    self._expected = count / share
            elif isinstance(step, Exchange):
                if before and share != before:
                    self._expected = count / before
                count += 1
            elif share == 1:
                self._expected = count
            yield step
        self._expected = count

    def share_of(self, records: int) -> float | None:
        return min(records / self._expected, 1) if self._expected else None
