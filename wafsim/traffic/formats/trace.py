"""Traces: JSON Lines, one exchange a line. An array or `jq`'s output is read too."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from wafsim.model.errors import Position, WafsimError
from wafsim.model.exchange import Exchange
from wafsim.model.trace import exchange_from_json
from wafsim.model.trace_text import trace_text
from wafsim.traffic import json_stream, limits
from wafsim.traffic.content import Content, numbered_lines
from wafsim.traffic.format import ByLine
from wafsim.traffic.loose_json import Repeating, decode_line
from wafsim.traffic.reading import Reading

_REPEATED_KEY = "a key appears twice in one object; give repeated headers as a list"
_NO_HEADERS = (
    "Requests without any header: {}. None is added to a trace, so rules that require Host or "
    "User-Agent match them."
)


def trace_line(exchange: Exchange) -> bytes:
    """One line of a trace, in ASCII, with its newline."""
    return (trace_text(exchange) + "\n").encode()


def recognises(content: Content) -> bool:
    if json_stream.starts_document(content):
        return _is_request(json_stream.first_record(content))
    return any(_has_request(line) for line in content.sample if line.startswith(b"{"))


def read(content: Content, reading: Reading) -> Iterable[Exchange]:
    if json_stream.starts_document(content):
        return _exchanges(json_stream.records(content, reading), _parse_record, reading)
    return ByLine(_TraceLines(content.newline, limits.MAX_TRACE_LINE_BYTES), content, reading)


@dataclass(frozen=True, slots=True)
class _TraceLines:
    newline: bytes
    limit: int

    def read(
        self, blocks: Iterable[bytes], reading: Reading, before: int, is_last: bool
    ) -> Iterator[Exchange]:
        lines = numbered_lines(blocks, self.newline, self.limit, reading, before)
        return _exchanges(lines, parse_line, reading)

    def learned(self) -> None:
        return None


def _exchanges(
    records: Iterator[tuple[Position, Any]], parse: Callable[[Any], Exchange], reading: Reading
) -> Iterator[Exchange]:
    for position, record in records:
        try:
            exchange = parse(record)
        except WafsimError as error:
            # A cause such as `"label" must be ..., not "good"` differs with each value.
            reading.skip(error.cause, position, kind=error.cause.partition(", not ")[0])
            continue
        if not exchange.headers:
            reading.count(_NO_HEADERS)
        exchange.position = position
        yield exchange


def parse_line(line: bytes) -> Exchange:
    try:
        text = line.decode()
    except UnicodeDecodeError:
        # Whether the sender or an editor chose these bytes cannot be known.
        raise WafsimError(
            "the line is not UTF-8; a byte such as 0xE9 is written \\udce9 in a trace"
        ) from None
    return exchange_from_json(decode_line(_DECODER, text))


def _parse_record(record: object) -> Exchange:
    if _repeats_key(record, depth=2):
        raise WafsimError(_REPEATED_KEY)
    return exchange_from_json(record)


def _repeats_key(value: object, depth: int) -> bool:
    if not isinstance(value, dict) or depth < 0:
        return False
    return isinstance(value, Repeating) or any(_repeats_key(v, depth - 1) for v in value.values())


def _has_request(line: bytes) -> bool:
    try:
        obj = decode_line(_DECODER, line.decode("utf-8", "replace"))
    except WafsimError:
        return False
    return _is_request(obj)


def _is_request(obj: object) -> bool:
    return isinstance(obj, dict) and "method" in obj and "uri" in obj


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    obj = dict(pairs)
    if len(obj) < len(pairs):
        raise WafsimError(_REPEATED_KEY)
    return obj


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)
