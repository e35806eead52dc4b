"""Reads one input: decompresses it, finds its format, and says why if it gives no request."""

from collections.abc import Iterator
from contextlib import closing

from wafsim.model.errors import WafsimError
from wafsim.model.exchange import Exchange
from wafsim.traffic.chunks import CHUNK_BYTES
from wafsim.traffic.compression import decompressed
from wafsim.traffic.content import Content
from wafsim.traffic.formats import recognise
from wafsim.traffic.formats.unknown import diagnose
from wafsim.traffic.reading import Reading
from wafsim.traffic.sources import Input


def read_file(file: Input, reading: Reading) -> Iterator[Exchange]:
    recording = reading.recording
    if file.store is not None:
        from wafsim.traffic.audit import concurrent  # Like a format, only when its turn comes.

        yield from _counted(concurrent.NAME, concurrent.read(file.store, reading), reading)
        if not recording.requests:
            _refuse(file, reading, reading.no_requests())
        return
    # Small steps through a small file, or its progress would leap ahead of the replay.
    step = min(CHUNK_BYTES, max(1024, file.size // 100)) if file.size else CHUNK_BYTES
    with closing(file.chunks(reading, step)) as raw:
        content = Content(decompressed(raw, reading), reading)
        found = recognise(content)
        if found is not None:
            yield from _counted(found.name, found.read(content, reading), reading)
    if not recording.requests:
        # A cut-off archive is the likelier cause of content that cannot be recognised.
        explained = found is not None or recording.skips
        error = reading.no_requests() if explained else reading.error(diagnose(content))
        _refuse(file, reading, error)


def _counted(name: str, exchanges: Iterator[Exchange], reading: Reading) -> Iterator[Exchange]:
    recording = reading.recording
    recording.format = name
    try:
        for exchange in exchanges:
            recording.requests += 1
            yield exchange
    finally:
        reading.finish()


def _refuse(file: Input, reading: Reading, error: WafsimError) -> None:
    if not file.in_directory:
        raise error
    # A log directory also holds other programs' logs, and logs that were just rotated.
    if not reading.recording.skips:
        reading.skip(error.cause)
