"""Reads an access log of any kind: line by line, or as a JSON document of records."""

from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from itertools import chain
from typing import Any

from wafsim.model.errors import Position, WafsimError
from wafsim.model.exchange import Exchange
from wafsim.traffic import json_stream
from wafsim.traffic.content import Content, numbered_lines
from wafsim.traffic.format import ByLine
from wafsim.traffic.logs.assumptions import Builder, Logged
from wafsim.traffic.logs.common import CommonLog
from wafsim.traffic.logs.dialect import Dialect
from wafsim.traffic.logs.escapes import without_colours
from wafsim.traffic.logs.messages import is_message, is_message_record
from wafsim.traffic.logs.plain_lines import PlainLines
from wafsim.traffic.logs.wrappers import Unwrapper
from wafsim.traffic.reading import Reading

_NO_TIME = "Lines without a time that could be read, which are replayed without one: {}."
_MESSAGES = "Lines that are the server's own messages, or connections that were not HTTP: {}."


def read_lines(dialect: Dialect, content: Content, *, wrapped: bool = True) -> ByLine:
    return ByLine(_LogLines(dialect, content, wrapped), content, dialect.reading)


class _LogLines:
    def __init__(self, dialect: Dialect, content: Content, wrapped: bool) -> None:
        self.newline, self.limit = content.newline, dialect.line_limit
        self._dialect = dialect
        self._unwrapper = Unwrapper(content, self.limit) if wrapped else None

    def read(
        self, blocks: Iterable[bytes], reading: Reading, before: int, is_last: bool
    ) -> Iterator[Exchange]:
        dialect = self._dialect
        dialect.reading = reading
        builder = Builder(reading)
        if isinstance(dialect, CommonLog):
            plain = PlainLines(
                dialect, self.newline, lambda text, at: self._read([text], builder, at, False)
            )
            return chain(plain.read(blocks, before), self._read([], builder, 0, is_last))
        return self._read(blocks, builder, before, is_last)

    def _read(
        self, blocks: Iterable[bytes], builder: Builder, before: int, is_last: bool
    ) -> Iterator[Exchange]:
        dialect, reading = self._dialect, self._dialect.reading
        if self._unwrapper:
            lines = self._unwrapper.lines(blocks, reading, before, is_last)
        else:
            lines = numbered_lines(blocks, self.newline, self.limit, reading, before)
        if not dialect.keeps_colours:
            lines = ((position, without_colours(line)) for position, line in lines)
        return _read(dialect, builder, lines, dialect.parse_line, is_message)

    def learned(self) -> object:
        return self._dialect.learned(), self._unwrapper and deepcopy(self._unwrapper.unfinished)


def read_document(dialect: Dialect, content: Content) -> Iterator[Exchange]:
    def parse(record: Any) -> Logged | None:
        if not isinstance(record, dict):
            raise WafsimError("the record is not a JSON object")
        return dialect.parse_record(record)

    records = json_stream.records(content, dialect.reading)
    return _read(dialect, Builder(dialect.reading), records, parse, is_message_record)


def _read(
    dialect: Dialect,
    builder: Builder,
    entries: Iterator[tuple[Position, Any]],
    parse: Callable[[Any], Logged | None],
    is_harmless: Callable[[Any], bool],
) -> Iterator[Exchange]:
    reading = dialect.reading
    reading.why_empty = "it holds only headings or the server's own messages"
    build = builder.exchange
    for position, entry in entries:
        try:
            logged = parse(entry)
        except WafsimError as error:
            if not is_harmless(entry):
                reading.skip(error.cause, position, kind=error.cause.partition(": ")[0])
                continue
            logged = None
        if logged is None:
            if not (isinstance(entry, bytes) and entry.startswith(b"#")):
                reading.count(_MESSAGES)
            continue
        if logged.time is None:
            reading.count(_NO_TIME)
        reading.remedies = dialect.remedies
        yield build(logged, position)
