"""Apache's and nginx's common, combined and virtual-host access logs, with any trailing fields."""

import re
from collections.abc import Iterator

from wafsim.model.errors import WafsimError
from wafsim.model.exchange import Exchange
from wafsim.traffic import limits
from wafsim.traffic.content import Content
from wafsim.traffic.http1.request_line import is_plausible, split_request_line
from wafsim.traffic.logs.addresses import split_addresses
from wafsim.traffic.logs.assumptions import Builder, Logged
from wafsim.traffic.logs.escapes import unescape
from wafsim.traffic.logs.times import parse_time
from wafsim.traffic.logs.wrappers import unwrapped_lines, unwrapped_sample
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
    for line in unwrapped_sample(content):
        try:
            _parse(line)
        except WafsimError as error:
            if error.cause != _NO_REQUEST:
                continue
        return True
    return False


def read(content: Content, reading: Reading) -> Iterator[Exchange]:
    builder = Builder(reading)
    for position, line in unwrapped_lines(content, reading, limits.MAX_LOG_LINE_BYTES):
        try:
            exchange = builder.exchange(_parse(line), position)
        except WafsimError as error:
            reading.skip(error.cause, position)
            continue
        if exchange.time is None:
            reading.count(_NO_TIME)
        yield exchange


def _parse(line: bytes) -> Logged:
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
    logged = Logged(
        request_line,
        host=addresses.host,
        # nginx logs 000 or 009 where it sent no status line.
        status=int(request[2]) if request[2] >= b"100" else None,
        time=parse_time(line[time_start + 2 : time_end]),
        client=addresses.client,
        client_port=addresses.client_port,
        server_port=addresses.server_port,
    )
    fields = _REFERER_AND_AGENT.match(line, request.end())
    if not fields and (fields := _UNESCAPED_REFERER_AND_AGENT.match(line, request.end())):
        logged.truncated = frozenset([] if fields[3] else ["header:user-agent"])
    if fields:
        pairs = (b"User-Agent", fields[2]), (b"Referer", fields[1])
        logged.headers = [(name, unescape(value)) for name, value in pairs if value != b"-"]
        logged.not_sent = frozenset(name.lower() for name, value in pairs if value == b"-")
    return logged
