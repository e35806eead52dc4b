"""All the user's traffic as one stream of exchanges, read file by file in constant memory."""

import sys
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, nullcontext
from io import BufferedIOBase
from pathlib import Path
from typing import cast

from wafsim.model.errors import Position, WafsimError
from wafsim.model.exchange import Exchange
from wafsim.model.recording import Recording
from wafsim.traffic.chunks import CHUNK_BYTES
from wafsim.traffic.compression import decompressed
from wafsim.traffic.content import Content
from wafsim.traffic.formats import recognise
from wafsim.traffic.formats.unknown import diagnose
from wafsim.traffic.reading import Reading
from wafsim.traffic.sources import STDIN, Input, Source, resolve, unreadable


class Traffic:
    """Paths are resolved at once; `recordings` fills as files are read.

    With `strict`, the first record that would be skipped raises `WafsimError` instead.
    """

    def __init__(self, sources: Sequence[Source], *, strict: bool = False) -> None:
        self._sources = [(source, resolve(source)) for source in sources]
        self._strict = strict
        inputs = [file for _, files in self._sources for file in files]
        sizes = [file.size for file in inputs if file.size is not None]
        self._total_bytes = sum(sizes) if len(sizes) == len(inputs) else None
        self._bytes_read = 0
        self.files: list[Path] = [Path(file.path) for file in inputs if file.path != STDIN]
        self.recordings: list[Recording] = []
        if len(inputs) - len(self.files) > 1:
            raise WafsimError("standard input (-) can be read only once")

    def __iter__(self) -> Iterator[Exchange]:
        self.recordings.clear()
        self._bytes_read = 0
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
        return min(1.0, self._bytes_read / self._total_bytes) if self._total_bytes else None

    def _read(self, file: Input) -> Iterator[Exchange]:
        reading = Reading(file.name, strict=self._strict)
        recording = reading.recording
        self.recordings.append(recording)
        with closing(self._chunks(file)) as raw:
            content = Content(decompressed(raw, reading), reading)
            found = recognise(content)
            if found is not None:
                recording.format = found.name
                try:
                    for exchange in found.read(content, reading):
                        recording.requests += 1
                        yield exchange
                finally:
                    reading.finish()
        if recording.requests:
            return
        # A cut-off archive is the likelier cause of content that cannot be recognised.
        explained = found is not None or recording.skips
        error = reading.no_requests() if explained else reading.error(diagnose(content))
        if not file.in_directory:
            raise error
        # A log directory also holds error logs and logs that were just rotated.
        if not recording.skips:
            reading.skip(error.cause)

    def _chunks(self, file: Input) -> Generator[bytes, None, None]:
        if file.path == STDIN and sys.stdin is None:
            raise WafsimError("standard input is closed")
        # Small steps through a small file, or its progress would leap ahead of the replay.
        step = min(CHUNK_BYTES, max(1024, file.size // 100)) if file.size else CHUNK_BYTES
        try:
            with (
                nullcontext(sys.stdin.buffer)
                if file.path == STDIN
                else open(file.path, "rb") as stream
            ):
                # `read` would go on waiting for a pipe to fill the chunk, even after a Ctrl-C.
                while chunk := cast(BufferedIOBase, stream).read1(step):
                    self._bytes_read += len(chunk)
                    yield chunk
        except OSError as error:
            raise unreadable(file.name, error) from None
