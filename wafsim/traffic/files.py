"""Reads one file: decompresses it, finds its format, and says why if it gives no request."""

import sys
from collections.abc import Generator, Iterator
from contextlib import closing, nullcontext
from io import BufferedIOBase
from typing import cast

from wafsim.model.errors import WafsimError
from wafsim.model.exchange import Exchange
from wafsim.traffic.chunks import CHUNK_BYTES
from wafsim.traffic.compression import decompressed
from wafsim.traffic.content import Content
from wafsim.traffic.formats import recognise
from wafsim.traffic.formats.unknown import diagnose
from wafsim.traffic.reading import Reading
from wafsim.traffic.sources import STDIN, Input, unreadable


def read_file(file: Input, reading: Reading) -> Iterator[Exchange]:
    recording = reading.recording
    with closing(_chunks(file, reading)) as raw:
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
    # A log directory also holds other programs' logs, and logs that were just rotated.
    if not recording.skips:
        reading.skip(error.cause)


def _chunks(file: Input, reading: Reading) -> Generator[bytes, None, None]:
    if file.path == STDIN and sys.stdin is None:
        raise WafsimError("standard input is closed")
    # Small steps through a small file, or its progress would leap ahead of the replay.
    step = min(CHUNK_BYTES, max(1024, file.size // 100)) if file.size else CHUNK_BYTES
    try:
        with (
            nullcontext(sys.stdin.buffer) if file.path == STDIN else open(file.path, "rb") as stream
        ):
            # `read` would go on waiting for a pipe to fill the chunk, even after a Ctrl-C.
            while chunk := cast(BufferedIOBase, stream).read1(step):
                reading.bytes_read += len(chunk)
                yield chunk
    except OSError as error:
        raise unreadable(file.name, error) from None
