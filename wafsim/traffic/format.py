"""What a traffic format provides."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

from wafsim.model.exchange import Exchange
from wafsim.traffic.content import Content
from wafsim.traffic.reading import Reading


@dataclass(frozen=True, slots=True)
class Format:
    """`recognises` looks at the content's `head` or `sample` only. `read` makes new exchanges.

    Where it gives `ByLine`, workers can share the reading.
    """

    name: str
    recognises: Callable[[Content], bool]
    read: Callable[[Content, Reading], Iterable[Exchange]]


class LineReader(Protocol):
    """Reads one file of lines. It pickles, and a copy can go on where it has stopped."""

    @property
    def newline(self) -> bytes: ...

    @property
    def limit(self) -> int:
        """The bytes of the longest line."""

    def read(
        self, blocks: Iterable[bytes], reading: Reading, before: int, is_last: bool
    ) -> Iterator[Exchange]:
        """`blocks` have so many lines `before` them, and end the file if `is_last`."""

    def learned(self) -> object:
        """A copy of all that earlier lines can change in how later ones are read."""


@dataclass(frozen=True, slots=True)
class ByLine:
    reader: LineReader
    content: Content
    reading: Reading

    def __iter__(self) -> Iterator[Exchange]:
        return self.reader.read(self.content.blocks(self.reader.limit), self.reading, 0, True)
