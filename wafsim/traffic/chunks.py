"""Content flows as an iterator of byte chunks, so that files, pipes and archives read alike."""

from collections.abc import Iterator
from itertools import chain

CHUNK_BYTES = 64 * 1024


def peek(chunks: Iterator[bytes], size: int) -> tuple[bytes, Iterator[bytes]]:
    """At least `size` bytes from the start, if there are so many, and the whole stream again."""
    taken = []
    for chunk in chunks:
        taken.append(chunk)
        size -= len(chunk)
        if size <= 0:
            break
    return b"".join(taken), chain(taken, chunks)


def topped_up(rest: bytes, size: int, chunks: Iterator[bytes]) -> bytes:
    """`rest` and as many more chunks as it takes to reach `size` bytes. Shorter at the end."""
    pieces, held = [rest], len(rest)
    while held < size and (chunk := next(chunks, None)) is not None:
        pieces.append(chunk)
        held += len(chunk)
    return b"".join(pieces)
