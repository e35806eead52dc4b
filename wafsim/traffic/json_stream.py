"""Walks a JSON document of any size, holding one record at a time.

Strings come as `loose_json` gives them.
"""

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any

from wafsim.model.errors import Position, WafsimError
from wafsim.traffic import limits
from wafsim.traffic.content import Content
from wafsim.traffic.loose_json import DECODER, TOO_COMPLEX, is_cut_off
from wafsim.traffic.reading import Reading

_DOCUMENT = re.compile(rb'(?:\xef\xbb\xbf)?\s*+(?:\[\s*+\{|\{[ \t]*+[\r\n]\s*+")')
_PADDING = re.compile("[ \t\r\n\0\x1a\ufeff]*")
_CUT_OFF = "the file is cut off inside its JSON"
# A word, number or escape that the end of the buffer splits is an error this close to it.
_LONGEST_TOKEN = 16


class JsonScanner:
    """Raises WafsimError where the document cannot be read on.

    After each step of `members` or `elements`, the caller reads or walks one value.
    """

    def __init__(self, chunks: Iterator[bytes], path: str) -> None:
        self._pieces = codecs.iterdecode(chunks, "utf-8", "surrogateescape")
        self._path = path
        self._text = ""
        self._at = self._counted = 0
        self._line = 1

    @property
    def position(self) -> Position:
        self._line += self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        return Position(self._path, self._line)

    def peek(self) -> str:
        """The first character of what comes next; empty at the end."""
        while True:
            self._at = _PADDING.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if not is_cut_off(error) and error.pos < len(self._text) - _LONGEST_TOKEN:
                    self._at = error.pos
                    raise self._broken(error.msg.removesuffix(" at")) from None
                if not self._read_more():
                    raise WafsimError(_CUT_OFF, self.position) from None
                continue
            except TOO_COMPLEX:
                raise self._broken("it is nested too deeply, or too large") from None
            may_go_on = type(value) in (int, float) and end > len(self._text) - _LONGEST_TOKEN
            if not (may_go_on and self._read_more()):
                self._at = end
                return value

    def members(self) -> Iterator[str]:
        """The keys of the object that comes next."""
        for _ in self._items("{", "}"):
            key = self.value()
            self._take(":")
            yield str(key)

    def elements(self) -> Iterator[Position]:
        """Where each element of the array that comes next starts."""
        return self._items("[", "]")

    def _items(self, opening: str, closing: str) -> Iterator[Position]:
        self._take(opening)
        while self.peek() != closing:
            yield self.position
            if self.peek() != closing:
                self._take(",")
        self._at += 1

    def _take(self, mark: str) -> None:
        found = self.peek()
        if not found:
            raise WafsimError(_CUT_OFF, self.position)
        if found != mark:
            raise self._broken(f"Expecting '{mark}'")
        self._at += 1

    def _broken(self, cause: str) -> WafsimError:
        return WafsimError(f"the JSON cannot be read from here on ({cause})", self.position)

    def _read_more(self) -> bool:
        """Doubles what is unread, so that a long value is parsed only a few times."""
        pieces = [self._text[self._at :]]
        size = unread = len(pieces[0])
        if unread > limits.MAX_JSON_RECORD_BYTES:
            raise self._broken(f"a record is over {limits.MAX_JSON_RECORD_BYTES // limits.MIB} MiB")
        for piece in self._pieces:
            pieces.append(piece)
            size += len(piece)
            if size >= min(2 * unread, limits.MAX_JSON_RECORD_BYTES + 1):
                break
        if size == unread:
            return False
        self._line = self.position.number
        self._text, self._at, self._counted = "".join(pieces), 0, 0
        return True


def starts_document(content: Content) -> bool:
    """Whether the records are an array's elements or pretty-printed, not one a line."""
    return _DOCUMENT.match(content.head) is not None


def first_record(content: Content) -> Any:
    """None if it is not whole within the content's head."""
    try:
        return next(_records(JsonScanner(iter([content.head]), "")), (None, None))[1]
    except WafsimError:
        return None


def records(content: Content, reading: Reading) -> Iterator[tuple[Position, Any]]:
    """Each value at the top of the file; an array stands for its elements."""
    yield from until_broken(_records(JsonScanner(content.chunks, reading.path)), reading)


def until_broken(
    found: Iterator[tuple[Position, Any]], reading: Reading
) -> Iterator[tuple[Position, Any]]:
    """What a scanner finds. The rest of a broken document counts as one skipped record."""
    try:
        yield from found
    except WafsimError as error:
        if error.position is None or not error.position.number:
            raise  # The file itself cannot be read or decompressed.
        reading.skip(error.cause, error.position)


def _records(scanner: JsonScanner) -> Iterator[tuple[Position, Any]]:
    while start := scanner.peek():
        for position in scanner.elements() if start == "[" else [scanner.position]:
            yield position, scanner.value()
