"""Traces: JSON Lines, one exchange a line."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from wafsim.model.errors import WafsimError
from wafsim.model.exchange import Exchange
from wafsim.model.trace import exchange_from_json, exchange_to_json
from wafsim.traffic import limits
from wafsim.traffic.content import Content
from wafsim.traffic.loose_json import decode_line
from wafsim.traffic.reading import Reading

_LONGER_DOCUMENT = re.compile(rb"[\[{]\Z|\[\s*\{")
_NO_HEADERS = (
    "Requests without any header: {}. None is added to a trace, so rules that require Host or "
    "User-Agent match them."
)


def trace_line(exchange: Exchange) -> bytes:
    """One line of a trace, in ASCII, with its newline."""
    return json.dumps(exchange_to_json(exchange)).encode() + b"\n"


def recognises(content: Content) -> bool:
    # One line of an array or a pretty-printed object can pass for a whole exchange.
    if content.sample and _LONGER_DOCUMENT.match(content.sample[0]):
        return False
    return any(_has_request(line) for line in content.sample if line.startswith(b"{"))


def read(content: Content, reading: Reading) -> Iterator[Exchange]:
    for position, line in content.lines(limits.MAX_TRACE_LINE_BYTES):
        try:
            exchange = parse_line(line)
        except WafsimError as error:
            # A cause such as `"label" must be ..., not "good"` differs with each value.
            reading.skip(error.cause, position, kind=error.cause.partition(", not ")[0])
            continue
        if not exchange.headers:
            reading.count(_NO_HEADERS)
        yield replace(exchange, position=position)


def parse_line(line: bytes) -> Exchange:
    try:
        text = line.decode()
    except UnicodeDecodeError:
        # Whether the sender or an editor chose these bytes cannot be known.
        raise WafsimError(
            "the line is not UTF-8; a byte such as 0xE9 is written \\udce9 in a trace"
        ) from None
    return exchange_from_json(decode_line(_DECODER, text))


def _has_request(line: bytes) -> bool:
    try:
        obj = decode_line(_DECODER, line.decode("utf-8", "replace"))
    except WafsimError:
        return False
    return isinstance(obj, dict) and "method" in obj and "uri" in obj


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    obj = dict(pairs)
    if len(obj) < len(pairs):
        raise WafsimError("a key appears twice in one object; give repeated headers as a list")
    return obj


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)
