"""A file's bytes as chunks. A failure to read it is an error that names it."""

import sys
from collections.abc import Generator
from contextlib import nullcontext
from io import BufferedIOBase
from typing import cast

from wafsim.model.errors import Position, WafsimError
from wafsim.traffic.chunks import CHUNK_BYTES
from wafsim.traffic.reading import Reading

STDIN = "-"


def shown_name(path: str) -> str:
    return "<stdin>" if path == STDIN else path


def unreadable(path: str, error: OSError) -> WafsimError:
    return WafsimError(f"cannot read it: {error.strerror or error}", Position(path))


def file_chunks(
    path: str, reading: Reading, step: int = CHUNK_BYTES
) -> Generator[bytes, None, None]:
    if path == STDIN and sys.stdin is None:
        raise WafsimError("standard input is closed")
    try:
        with nullcontext(sys.stdin.buffer) if path == STDIN else open(path, "rb") as stream:
            # `read` would go on waiting for a pipe to fill the chunk, even after a Ctrl-C.
            while chunk := cast(BufferedIOBase, stream).read1(step):
                reading.bytes_read += len(chunk)
                yield chunk
    except OSError as error:
        raise unreadable(shown_name(path), error) from None
