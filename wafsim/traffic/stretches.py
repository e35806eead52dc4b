"""Cuts a file of lines into stretches that other processes can read, and adds up what they find.

A stretch is read before those ahead of it are done. So it takes for granted that they change
nothing in how lines are read, as a new `#Fields` would; where they do, it is read again. It counts
its requests from 1, and gives no id to those that have none.
"""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from itertools import islice
from typing import NamedTuple

from wafsim.model.exchange import Exchange, Label
from wafsim.model.read_options import ReadOptions
from wafsim.traffic.format import ByLine, LineReader
from wafsim.traffic.reading import HeldSkip, Reading
from wafsim.traffic.selection import Selection
from wafsim.traffic.sieve import Sieve

# One line of syslog can stand for a thousand.
MOST_REQUESTS = 100_000


@dataclass(frozen=True, slots=True)
class Findings:
    """`reader` is the one for the next stretch, if this one has taught it something."""

    sieve: Sieve
    lines: int
    reader: bytes | None


class Read(NamedTuple):
    """`ordinals` count the requests that were left out too. Without `findings`, the stretch has
    too many requests to be held at once, and gives none.
    """

    exchanges: list[Exchange]
    ordinals: list[int]
    findings: Findings | None


@dataclass(frozen=True, slots=True)
class Stretch:
    """Whole lines with all that is needed to read them. `reader` is a pickled `LineReader`."""

    text: bytes
    reader: bytes
    path: str
    options: ReadOptions
    label: Label | None
    lines_before: int
    is_last: bool

    def read(self) -> Read:
        reading = Reading(self.path, self.options)
        reading.held = []
        sieve = Sieve(reading, Selection(self.options, is_partial=True))
        reader: LineReader = pickle.loads(self.reader)
        learned, text = reader.learned(), self.text
        parsed = reader.read([text], reading, self.lines_before, self.is_last)
        exchanges, ordinals, recording = [], [], reading.recording
        for exchange in islice(sieve.sifted(parsed), MOST_REQUESTS + 1):
            exchanges.append(exchange)
            ordinals.append(recording.requests)
        if len(exchanges) > MOST_REQUESTS:
            return Read([], [], None)
        if self.label:
            for exchange in exchanges:
                exchange.label = exchange.label or self.label
        taught = None if reader.learned() == learned else pickle.dumps(reader)
        return Read(exchanges, ordinals, Findings(sieve, text.count(reader.newline), taught))


class Cut(NamedTuple):
    """A stretch of so many `lines`, as its `cutter` keeps it. `skips` come before it."""

    cutter: "Cutter"
    stretch: Stretch
    lines: int
    skips: tuple[HeldSkip, ...] = ()

    @property
    def size(self) -> int:
        return len(self.stretch.text)


class Cutter:
    """For one file, which has the `sieve`. `taken` reads exchanges that are not in a stretch.

    Each of its `cuts` is to be settled or read here, in their order.
    """

    def __init__(
        self,
        source: ByLine,
        sieve: Sieve,
        label: Label | None,
        taken: Callable[[Iterator[Exchange]], Iterator[Exchange]],
        requests_read: Callable[[], int],
    ) -> None:
        self._requests_read = requests_read
        self._source, self._sieve, self._label, self._taken = source, sieve, label, taken
        self._reader = pickle.dumps(source.reader)
        # The command line's own class has much more, and imports it.
        given = sieve.reading.options
        self._options = ReadOptions(*(getattr(given, each.name) for each in fields(ReadOptions)))
        self._lines_cut = self._lines_settled = 0

    def cuts(self, size: Callable[[], int]) -> Iterator[Cut]:
        """Each ends with the line that takes it to `size` bytes."""
        reader, reading = self._source.reader, self._sieve.reading
        # Of a compressed file that turns out to be cut off.
        skips: list[HeldSkip] = []
        reading.held = skips
        text, blocks = bytearray(), self._source.content.blocks(reader.limit)
        try:
            while (block := next(blocks)).endswith(reader.newline):
                text += block
                while end := text.find(reader.newline, size() - 1) + 1:
                    yield self._cut(bytes(text[:end]))
                    del text[:end]
        except Exception:
            # With --strict, a bad line before the damage is the first error.
            yield self._cut(bytes(text))
            raise
        reading.held = None
        if skips:
            yield self._cut(bytes(text))
            text.clear()
        yield self._cut(bytes(text + block), is_last=True)._replace(skips=tuple(skips))

    def renewed(self, cut: Cut) -> Cut | None:
        """None if it still has the reader that the stretches settled so far have left."""
        if cut.stretch.reader == self._reader:
            return None
        return cut._replace(stretch=replace(cut.stretch, reader=self._reader))

    def settle(self, cut: Cut, findings: Findings) -> tuple[int, int]:
        """Gives what is to be added to the stretch's ordinals, and to its numbers of lines."""
        shifts = self._requests_read(), self._lines_settled - cut.stretch.lines_before
        self._count_skips(cut)
        self._sieve.absorb(findings.sieve, shifts[1])
        self._lines_settled += findings.lines
        self._reader = findings.reader or self._reader
        return shifts

    def read_here(self, cut: Cut) -> Iterator[Exchange]:
        self._count_skips(cut)
        reading, text = self._sieve.reading, cut.stretch.text
        reader: LineReader = pickle.loads(self._reader)
        held, reading.held = reading.held, None
        yield from self._taken(
            reader.read([text], reading, self._lines_settled, cut.stretch.is_last)
        )
        reading.held = held
        self._lines_settled += text.count(reader.newline)
        self._reader = pickle.dumps(reader)

    def _cut(self, text: bytes, is_last: bool = False) -> Cut:
        path, lines = self._sieve.reading.path, text.count(self._source.reader.newline)
        stretch = Stretch(
            text, self._reader, path, self._options, self._label, self._lines_cut, is_last
        )
        self._lines_cut += lines
        return Cut(self, stretch, lines)

    def _count_skips(self, cut: Cut) -> None:
        reading = self._sieve.reading
        for reason, position, kind, _ in cut.skips:
            reading.count_skip(reason, position, kind, reading.recording.requests)
