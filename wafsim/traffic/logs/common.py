"""Apache's and nginx's common, combined and virtual-host access logs, with any trailing fields."""

import re
from collections.abc import Iterator

from wafsim.model.errors import Position, WafsimError
from wafsim.model.exchange import Exchange
from wafsim.traffic import limits
from wafsim.traffic.content import Content
from wafsim.traffic.http1.request_line import is_plausible, split_request_line
from wafsim.traffic.logs.addresses import split_addresses
from wafsim.traffic.logs.assumptions import NOTE, Unlogged, logged_exchange
from wafsim.traffic.logs.escapes import unescape
from wafsim.traffic.logs.times import parse_time
from wafsim.traffic.reading import Reading

_QUOTED = rb'"([^"\\]*+(?:\\.[^"\\]*+)*+)"'
_STATUS_AND_SIZE = rb" (\d{3}|-) (?:\d+|-)(?= |\Z)"
_REQUEST = re.compile(_QUOTED + _STATUS_AND_SIZE, re.DOTALL)
_REFERER_AND_AGENT = re.compile(b" " + _QUOTED + b" " + _QUOTED + rb"(?= |\Z)", re.DOTALL)
# Traefik, and nginx with escape=none, leave quotes as they are.
_UNESCAPED_REQUEST = re.compile(rb'"(.*?)"' + _STATUS_AND_SIZE, re.DOTALL)
_UNESCAPED_REFERER_AND_AGENT = re.compile(rb' "(.*?)" "(.*?)(?:(")(?= "|\Z)|\Z)', re.DOTALL)
# Servers escape this byte, so it comes from `grep --color=always` or a terminal.
_COLOUR = re.compile(rb"\x1b\[[0-9;]*[mK]")

_NOT_A_LOG_LINE = "the line is not in the common or combined log format"
_NO_REQUEST = "the server logged no request line, as for a timeout or a TLS handshake"
_NO_TIME = "Lines whose time could not be read, and which are replayed without one: {}."


def recognises(content: Content) -> bool:
    for line in content.sample:
        try:
            _parse(line, None)
        except WafsimError as error:
            if error.cause != _NO_REQUEST:
                continue
        return True
    return False


def read(content: Content, reading: Reading) -> Iterator[Exchange]:
    reading.note(NOTE)
    for position, line in content.lines(limits.MAX_LOG_LINE_BYTES):
        try:
            exchange = _parse(line, position)
        except WafsimError as error:
            reading.skip(error.cause, position)
            continue
        if exchange.time is None:
            reading.count(_NO_TIME)
        yield exchange


def _parse(line: bytes, position: Position | None) -> Exchange:
    if b"\x1b" in line:
        line = _COLOUR.sub(b"", line)
    time_end = line.find(b'] "')
    time_start = line.rfind(b" [", 0, max(time_end, 0))
    if time_start < 0:
        raise WafsimError(_NOT_A_LOG_LINE)
    addresses = split_addresses(line[:time_start])
    if addresses is None:
        raise WafsimError("the line does not start with the client's address")
    request = _REQUEST.match(line, time_end + 2) or _UNESCAPED_REQUEST.match(line, time_end + 2)
    if request is None:
        raise WafsimError("the line has no status and size after its request, or is cut off")
    request_line = split_request_line(unescape(request[1]))
    if request_line is None or not is_plausible(request_line):
        raise WafsimError(_NO_REQUEST)
    referer, agent, agent_is_cut = _referer_and_agent(line, request.end())
    return logged_exchange(
        request_line,
        addresses,
        time=parse_time(line[time_start + 2 : time_end]),
        # nginx logs 000 or 009 where it sent no status line.
        status=int(request[2]) if request[2] >= b"100" else None,
        referer=referer,
        agent=agent,
        agent_is_cut=agent_is_cut,
        position=position,
    )


def _referer_and_agent(line: bytes, start: int) -> tuple[bytes | Unlogged, bytes | Unlogged, bool]:
    if fields := _REFERER_AND_AGENT.match(line, start):
        return _header(fields[1]), _header(fields[2]), False
    if fields := _UNESCAPED_REFERER_AND_AGENT.match(line, start):
        return _header(fields[1]), _header(fields[2]), fields[3] is None
    return Unlogged.NO_FIELD, Unlogged.NO_FIELD, False


def _header(field: bytes) -> bytes | Unlogged:
    return Unlogged.NOT_SENT if field == b"-" else unescape(field)
