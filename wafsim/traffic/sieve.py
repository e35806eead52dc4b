"""Counts the exchanges that a format gives, selects them, and finds their clients."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Self

from wafsim.model.exchange import Exchange
from wafsim.traffic.clients import client_header
from wafsim.traffic.gaps import GapTally
from wafsim.traffic.reading import Reading
from wafsim.traffic.selection import Selection


@dataclass(slots=True)
class Sieve:
    """For one file, or for a stretch of one."""

    reading: Reading
    selection: Selection
    gaps: GapTally = field(default_factory=GapTally)

    def sifted(self, exchanges: Iterable[Exchange]) -> Iterator[Exchange]:
        reading, recording = self.reading, self.reading.recording
        admits = self.selection.admits if self.selection.is_given else None
        header, tally = client_header(reading.options), self.gaps.add
        for exchange in exchanges:
            recording.requests += 1
            if admits and not admits(exchange, reading):
                recording.left_out += 1
                continue
            tally(exchange)
            yield header.apply(exchange, reading) if header else exchange

    def absorb(self, later: Self, shift: int) -> None:
        self.reading.absorb(later.reading, shift)
        self.selection.absorb(later.selection)
        self.gaps.absorb(later.gaps)

    def finish(self) -> None:
        reading = self.reading
        reading.finish()
        reading.recording.gaps = self.gaps.gaps(reading.remedies) if reading.remedies else []
