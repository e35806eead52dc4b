"""A file's decompressed content, with a sample from which its format is recognised.

Text that an editor or a shell saved with a byte order mark is turned back into plain UTF-8.
"""

import codecs
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain

from wafsim.model.byte_order import wide_encoding
from wafsim.model.errors import Position
from wafsim.traffic import limits
from wafsim.traffic.chunks import peek
from wafsim.traffic.reading import Reading

# NULs are left by a crash, or by logrotate's copytruncate; DOS tools end a file with Ctrl-Z.
_PADDING = b" \t\r\0\x1a"
_SAMPLE_LINES = 1000

Lines = Iterator[tuple[Position, bytes]]


class Content:
    """`chunks`, `blocks` and `lines` each give the whole content; a reader uses one, once."""

    def __init__(self, chunks: Iterator[bytes], reading: Reading) -> None:
        self.options = reading.options
        self._reading = reading
        chunks = _without_leading_nuls(_as_utf8(chunks))
        self.head, self.chunks = peek(chunks, limits.SAMPLE_BYTES)
        self.newline = b"\r" if b"\r" in self.head and b"\n" not in self.head else b"\n"

    def _inside_first_record(self) -> bool:
        text = self.head.removeprefix(codecs.BOM_UTF8).lstrip()
        return text.startswith(b"{") and b"\n" not in text

    @cached_property
    def sample(self) -> list[bytes]:
        """The first lines that are not blank. The last may be cut short."""
        size = limits.SAMPLE_BYTES
        # A JSON record says nothing of its format until it is whole.
        while size <= len(self.head) <= limits.MAX_TRACE_LINE_BYTES and self._inside_first_record():
            size = 2 * len(self.head)
            self.head, self.chunks = peek(self.chunks, size)
        lines = self.head.lstrip().split(self.newline, _SAMPLE_LINES)[:_SAMPLE_LINES]
        return [line for line in map(trimmed, lines) if line]

    def blocks(self, limit: int) -> Iterator[bytes]:
        """Whole lines, many at a time. The last block is what follows the last newline, if only
        nothing. A line of more than `limit` bytes may be shortened, but stays too long.
        """
        unfinished = bytearray()
        for chunk in self.chunks:
            end = chunk.rfind(self.newline) + 1
            if end:
                yield b"".join((unfinished, memoryview(chunk)[:end]))
                unfinished.clear()
            if len(unfinished) <= limit:
                unfinished += chunk[end:]
        yield bytes(unfinished)

    def lines(self, limit: int, *, trim: bool = True) -> Lines:
        """Each line that is not blank. One of more than `limit` bytes is skipped."""
        return numbered_lines(self.blocks(limit), self.newline, limit, self._reading, trim=trim)


def numbered_lines(
    blocks: Iterable[bytes],
    newline: bytes,
    limit: int,
    reading: Reading,
    before: int = 0,
    *,
    trim: bool = True,
) -> Lines:
    """Like `Content.lines`, for blocks that have so many lines `before` them."""
    path = reading.path
    for block in blocks:
        if len(block) <= limit and block.isspace():
            before += block.count(newline)
            continue
        lines = block.split(newline)
        for number, line in enumerate(lines, before + 1):
            if len(line) > limit:
                reason = f"the line is longer than {limit // limits.MIB} MiB"
                reading.skip(reason, Position(path, number))
            elif line and (line := trimmed(line) if trim else line):
                yield Position(path, number), line
        before += len(lines) - 1


def trimmed(line: bytes) -> bytes:
    # Files joined with cat have a byte order mark in the middle.
    return line.removeprefix(codecs.BOM_UTF8).strip(_PADDING)


def _as_utf8(chunks: Iterator[bytes]) -> Iterator[bytes]:
    start, chunks = peek(chunks, 4)
    if encoding := wide_encoding(start):
        decoder = codecs.getincrementaldecoder(encoding)("replace")
        return (decoder.decode(chunk).encode() for chunk in chunks)
    return chunks


def _without_leading_nuls(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """logrotate's copytruncate leaves a hole as long as the old log before the first line."""
    dropped = 0
    for chunk in chunks:
        if chunk != bytes(len(chunk)) or dropped > limits.MAX_LEADING_NUL_BYTES:
            return chain([chunk.lstrip(b"\0") or chunk], chunks)
        dropped += len(chunk)
    return iter([b"\0"] if dropped else [])
