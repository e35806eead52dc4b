"""Opens one input: decompresses it, finds its format, and says why if it gives no request."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from wafsim.model.exchange import Exchange
from wafsim.traffic.chunks import CHUNK_BYTES
from wafsim.traffic.compression import decompressed
from wafsim.traffic.content import Content
from wafsim.traffic.formats import recognise
from wafsim.traffic.formats.unknown import diagnose
from wafsim.traffic.reading import Reading
from wafsim.traffic.sources import Input


@dataclass(frozen=True, slots=True)
class OpenFile:
    """`unknown` is the content, if it is in no format."""

    file: Input
    reading: Reading
    exchanges: Iterable[Exchange] = ()
    unknown: Content | None = None

    def check_has_requests(self) -> None:
        reading = self.reading
        if reading.recording.requests:
            return
        # A cut-off archive is the likelier cause of content that cannot be recognised.
        if self.unknown is None or reading.recording.skips:
            error = reading.no_requests()
        else:
            error = reading.error(diagnose(self.unknown))
        if not self.file.in_directory:
            raise error
        # A log directory also holds other programs' logs, and logs that were just rotated.
        if not reading.recording.skips:
            reading.skip(error.cause)


@contextmanager
def opened(file: Input, reading: Reading) -> Iterator[OpenFile]:
    if file.store is not None:
        from wafsim.traffic.audit import concurrent  # Like a format, only when its turn comes.

        reading.recording.format = concurrent.NAME
        yield OpenFile(file, reading, concurrent.read(file.store, reading))
        return
    # Small steps through a small file, or its progress would leap ahead of the replay.
    step = min(CHUNK_BYTES, max(1024, file.size // 100)) if file.size else CHUNK_BYTES
    with closing(file.chunks(reading, step)) as raw:
        content = Content(decompressed(raw, reading), reading)
        found = recognise(content)
        if found is None:
            yield OpenFile(file, reading, unknown=content)
        else:
            reading.recording.format = found.name
            yield OpenFile(file, reading, found.read(content, reading))
