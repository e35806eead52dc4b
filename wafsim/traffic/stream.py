"""All the user's traffic as one stream of exchanges, read file by file in constant memory."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from wafsim.model.errors import Position, WafsimError
from wafsim.model.exchange import Exchange, Label
from wafsim.model.read_options import DEFAULTS, ReadOptions
from wafsim.model.recording import Recording
from wafsim.traffic.clients import ClientHeader
from wafsim.traffic.files import read_file
from wafsim.traffic.gaps import GapTally
from wafsim.traffic.labels import Labels
from wafsim.traffic.reading import Reading
from wafsim.traffic.selection import Selection
from wafsim.traffic.sources import STDIN, Input, Source, resolve

_READ_TWICE = (
    "{} holds audit or error logs beside other recordings. A request that is in two of them is "
    "replayed twice; name the files of one kind."
)


class Traffic:
    """Paths are resolved at once; `recordings` fills as files are read."""

    def __init__(self, sources: Sequence[Source], options: ReadOptions = DEFAULTS) -> None:
        self._options = options
        self._selection = Selection(options)
        self._client_header = _client_header(options)
        self._sources = resolve(sources)
        inputs = [file for _, files in self._sources for file in files]
        sizes = [file.size for file in inputs if file.size is not None]
        self.total_bytes = sum(sizes) if len(sizes) == len(inputs) else None
        self._earlier_bytes, self._reading = 0, Reading("")
        self._ordinal = 0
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

    def __iter__(self) -> Iterator[Exchange]:
        self.recordings.clear()
        self._earlier_bytes, self._reading = 0, Reading("")
        self._ordinal = 0
        if self._labels:
            self._labels.begin()
        for source, files in self._sources:
            first = len(self.recordings)
            for file in files:
                yield from self._read(file, source.label)
            _check_source(source, self.recordings[first:])
        if self.recordings and not any(recording.selected for recording in self.recordings):
            raise WafsimError(self._selection.why_none(self._ordinal))
        if self._labels and self.recordings:
            self.recordings[-1].notes += self._labels.notes()
            self.recordings[-1].warnings += self._labels.warnings()

    def progress(self) -> float | None:
        """The share of the files' bytes read so far, or None if one of them is a pipe."""
        done = self._earlier_bytes + (self._reading.bytes_expanded or self._reading.bytes_read)
        return min(1.0, done / self.total_bytes) if self.total_bytes else None

    def _read(self, file: Input, label: Label | None) -> Iterator[Exchange]:
        self._earlier_bytes += self._reading.bytes_read
        reading = self._reading = Reading(file.name, self._options)
        self.recordings.append(reading.recording)
        tally, selection, header = GapTally(), self._selection, self._client_header
        try:
            for exchange in read_file(file, reading):
                self._ordinal += 1
                if selection.is_given and not selection.admits(exchange, reading):
                    reading.recording.left_out += 1
                    continue
                exchange.id = exchange.id or str(self._ordinal)
                tally.add(exchange)
                yield self._labelled(header.apply(exchange, reading) if header else exchange, label)
        finally:
            reading.recording.gaps = tally.gaps(reading.remedies) if reading.remedies else []

    def _labelled(self, exchange: Exchange, of_file: Label | None) -> Exchange:
        own = exchange.label
        if self._labels:
            exchange.label = self._labels.decide(exchange.id, exchange.client, own, of_file)
        else:
            exchange.label = own or of_file
        return exchange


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


def _client_header(options: ReadOptions) -> ClientHeader | None:
    if options.client_header is not None:
        return ClientHeader(options.client_header, options.trusted_proxies)
    if options.trusted_proxies:
        raise WafsimError("--trusted-proxy needs --client-header")
    return None


def _check_source(source: Source, recordings: Sequence[Recording]) -> None:
    formats = {recording.format for recording in recordings if recording.requests}
    if not formats:
        last = recordings[-1].skips[-1]
        cause = f"no file here holds requests ({last.first}: {last.reason})"
        raise WafsimError(cause, Position(source.name))
    if len({(name.startswith("audit"), name.startswith("error")) for name in formats}) > 1:
        recordings[0].warnings.append(_READ_TWICE.format(source.name))
