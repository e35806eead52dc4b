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


class ChunkReader:
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._data = b""
        self._at = 0

    def read(self, size: int) -> bytes:
        """Exactly `size` bytes, or fewer at the end."""
        if self._at + size > len(self._data):
            pieces = [self._data[self._at :]]
            held = len(pieces[0])
            while held < size and (chunk := next(self._chunks, None)) is not None:
                pieces.append(chunk)
                held += len(chunk)
            self._data, self._at = b"".join(pieces), 0
        data = self._data[self._at : self._at + size]
        self._at += len(data)
        return data
