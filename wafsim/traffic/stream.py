"""All the user's traffic as one stream of exchanges, read file by file in constant memory."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Final, cast

from wafsim.model.errors import Position, WafsimError
from wafsim.model.exchange import Exchange, Label
from wafsim.model.read_options import DEFAULTS, ReadOptions
from wafsim.model.recording import Recording
from wafsim.traffic.clients import client_header
from wafsim.traffic.files import opened
from wafsim.traffic.format import ByLine
from wafsim.traffic.labels import Labels
from wafsim.traffic.reading import Reading
from wafsim.traffic.selection import Selection
from wafsim.traffic.sieve import Sieve
from wafsim.traffic.sources import STDIN, Input, Source, resolve
from wafsim.traffic.stretches import Cut, Cutter

_READ_TWICE = (
    "{} holds audit or error logs beside other recordings. A request that is in two of them is "
    "replayed twice; name the files of one kind."
)

CATCH_UP: Final = None
Chore = Callable[[], None]
Step = Exchange | Cut | Chore | None


class Traffic:
    """Paths are resolved at once; `recordings` fills as files are read."""

    def __init__(self, sources: Sequence[Source], options: ReadOptions = DEFAULTS) -> None:
        self._options = options
        self._selection = Selection(options)
        client_header(options)  # Bad options are refused at once.
        self._sources = resolve(sources)
        inputs = [file for _, files in self._sources for file in files]
        sizes = [file.size for file in inputs if file.size is not None]
        self.total_bytes = sum(sizes) if len(sizes) == len(inputs) else None
        self._earlier_bytes, self._reading = 0, Reading("")
        self._earlier_requests, self._is_ahead = 0, False
        self._sieve: Sieve | None = None
        self.recordings: list[Recording] = []
        if sum(file.path == STDIN for file in inputs) + options.labels.count(STDIN) > 1:
            raise WafsimError("standard input (-) can be read only once")
        self._labels = Labels(options.labels) if options.labels else None

    @property
    def inputs(self) -> Iterator[Path | int]:
        """Every file that is read, with 0 for standard input."""
        for _, files in self._sources:
            yield from (0 if path == STDIN else Path(path) for file in files for path in file.paths)
        yield from map(Path, self._options.keylogs)
        yield from (0 if path == STDIN else Path(path) for path in self._options.labels)

    def _requests_read(self) -> int:
        """With those that were left out, and without those of cuts that are not yet settled."""
        return self._earlier_requests + (self.recordings[-1].requests if self.recordings else 0)

    def __iter__(self) -> Iterator[Exchange]:
        return cast(Iterator[Exchange], self.steps(None))

    def steps(self, size: Callable[[], int] | None) -> Generator[Step, None, None]:
        """With a `size`, files of lines come as cuts of about so many bytes.

        Chores come with those. Each is to be done when all cuts before it are settled, and
        `CATCH_UP` asks that this be so before the next step is taken.
        """
        self.recordings.clear()
        self._earlier_bytes, self._reading = 0, Reading("")
        self._earlier_requests, self._is_ahead = 0, False
        if self._labels:
            self._labels.begin()
            size = None  # They name requests by id and by occurrence.
        try:
            first = 0
            for source, files in self._sources:
                for file in files:
                    yield from self._read(file, source.label, size)
                yield from self._in_turn(partial(self._check_source, source, first))
                first += len(files)
            yield from self._caught_up()
        finally:
            self._finish_file()
        if self.recordings and not any(recording.selected for recording in self.recordings):
            raise WafsimError(self._selection.why_none(self._requests_read()))
        if self._labels and self.recordings:
            self.recordings[-1].notes += self._labels.notes()
            self.recordings[-1].warnings += self._labels.warnings()

    def progress(self) -> float | None:
        """The share of the files' bytes read so far, or None if one of them is a pipe."""
        done = self._earlier_bytes + (self._reading.bytes_expanded or self._reading.bytes_read)
        return min(1.0, done / self.total_bytes) if self.total_bytes else None

    def _read(
        self, file: Input, label: Label | None, size: Callable[[], int] | None
    ) -> Iterator[Step]:
        self._earlier_bytes += self._reading.bytes_read
        self._reading = Reading(file.name, self._options)
        sieve = Sieve(self._reading, self._selection)
        yield from self._in_turn(partial(self._begin_file, sieve))
        with opened(file, sieve.reading) as source:
            if size and isinstance(source.exchanges, ByLine):
                self._is_ahead = True
                taken = partial(self._taken, sieve, label)
                cutter = Cutter(source.exchanges, sieve, label, taken, self._requests_read)
                yield from cutter.cuts(size)
            else:
                yield from self._caught_up()
                yield from self._taken(sieve, label, source.exchanges)
        yield from self._in_turn(self._finish_file)
        yield from self._in_turn(source.check_has_requests)

    def _taken(
        self, sieve: Sieve, of_file: Label | None, exchanges: Iterable[Exchange]
    ) -> Iterator[Exchange]:
        recording, labels = sieve.reading.recording, self._labels
        for exchange in sieve.sifted(exchanges):
            exchange.id = exchange.id or str(self._earlier_requests + recording.requests)
            if labels:
                exchange.label = labels.decide(
                    exchange.id, exchange.client, exchange.label, of_file
                )
            else:
                exchange.label = exchange.label or of_file
            yield exchange

    def _in_turn(self, chore: Chore) -> Iterator[Chore]:
        if self._is_ahead:
            yield chore
        else:
            chore()

    def _caught_up(self) -> Iterator[Step]:
        if self._is_ahead:
            yield CATCH_UP
            self._is_ahead = False

    def _begin_file(self, sieve: Sieve) -> None:
        self._earlier_requests, self._sieve = self._requests_read(), sieve
        self.recordings.append(sieve.reading.recording)

    def _finish_file(self) -> None:
        sieve, self._sieve = self._sieve, None
        if sieve:
            sieve.finish()

    def _check_source(self, source: Source, first: int) -> None:
        recordings = self.recordings[first:]
        formats = {recording.format for recording in recordings if recording.requests}
        if not formats:
            last = recordings[-1].skips[-1]
            cause = f"no file here holds requests ({last.first}: {last.reason})"
            raise WafsimError(cause, Position(source.name))
        if len({(name.startswith("audit"), name.startswith("error")) for name in formats}) > 1:
            recordings[0].warnings.append(_READ_TWICE.format(source.name))


def labelled_sources(
    traffic: Sequence[str], benign: Sequence[str] = (), attack: Sequence[str] = ()
) -> list[Source]:
    if not (traffic or benign or attack):
        raise WafsimError("no traffic to replay: name a capture, a log, a HAR file or a trace")
    return [
        *map(Source, traffic),
        *(Source(path, "benign") for path in benign),
        *(Source(path, "attack") for path in attack),
    ]
