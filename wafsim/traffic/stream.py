"""All the user's traffic as one stream of exchanges, read file by file in constant memory."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from wafsim.model.errors import Position, WafsimError
from wafsim.model.exchange import Exchange
from wafsim.model.recording import Recording
from wafsim.traffic.files import read_file
from wafsim.traffic.options import DEFAULTS, ReadOptions
from wafsim.traffic.reading import Reading
from wafsim.traffic.sources import STDIN, Input, Source, resolve


class Traffic:
    """Paths are resolved at once; `recordings` fills as files are read."""

    def __init__(self, sources: Sequence[Source], options: ReadOptions = DEFAULTS) -> None:
        self._sources = [(source, resolve(source)) for source in sources]
        self._options = options
        inputs = [file for _, files in self._sources for file in files]
        sizes = [file.size for file in inputs if file.size is not None]
        self._total_bytes = sum(sizes) if len(sizes) == len(inputs) else None
        self._earlier_bytes, self._reading = 0, Reading("")
        self.files: list[Path] = [Path(file.path) for file in inputs if file.path != STDIN]
        self.recordings: list[Recording] = []
        if len(inputs) - len(self.files) > 1:
            raise WafsimError("standard input (-) can be read only once")

    def __iter__(self) -> Iterator[Exchange]:
        self.recordings.clear()
        self._earlier_bytes, self._reading = 0, Reading("")
        ordinal = 0
        for source, files in self._sources:
            before = ordinal
            for file in files:
                for exchange in self._read(file):
                    ordinal += 1
                    # Nothing else has seen this record yet, and a copy costs as much as parsing it.
                    if not exchange.id:
                        object.__setattr__(exchange, "id", str(ordinal))
                    if source.label and exchange.label is None:
                        object.__setattr__(exchange, "label", source.label)
                    yield exchange
            if ordinal == before:
                last = self.recordings[-1].skips[-1]
                cause = f"no file here holds requests ({last.first}: {last.reason})"
                raise WafsimError(cause, Position(str(source.path)))

    def progress(self) -> float | None:
        """The share of the files' bytes read so far, or None if one of them is a pipe."""
        done = self._earlier_bytes + self._reading.bytes_read
        return min(1.0, done / self._total_bytes) if self._total_bytes else None

    def _read(self, file: Input) -> Iterator[Exchange]:
        self._earlier_bytes += self._reading.bytes_read
        self._reading = Reading(file.name, self._options)
        self.recordings.append(self._reading.recording)
        return read_file(file, self._reading)
