"""Common, combined and virtual-host access logs, with any trailing fields.

Apache and nginx write them, and so do ingress-nginx, Traefik and HAProxy, each with its own tail.
"""

import re
from collections.abc import Callable

from wafsim.model.errors import WafsimError
from wafsim.model.exchange import TYPICAL_RESPONSE_HEAD_BYTES
from wafsim.traffic.logs import remedies
from wafsim.traffic.logs.addresses import Addresses, endpoint, port_number, split_addresses
from wafsim.traffic.logs.assumptions import Logged
from wafsim.traffic.logs.dialect import Dialect, request_line
from wafsim.traffic.logs.escapes import unescape, unescape_haproxy
from wafsim.traffic.logs.fields import add_forwarded
from wafsim.traffic.logs.haproxy import restore_multiplexed_target
from wafsim.traffic.logs.times import parse_time
from wafsim.traffic.reading import Reading
from wafsim.traffic.sizes import logged_size

_QUOTED = rb'"([^"\\]*+(?:\\.[^"\\]*+)*+)"'
_STATUS_AND_SIZE = rb" (\d{3}|-1?|0) (\d+|-)(?= |\Z)"
_REQUEST = re.compile(_QUOTED + _STATUS_AND_SIZE, re.DOTALL)
_REFERER_AND_AGENT = re.compile(b" " + _QUOTED + b" " + _QUOTED + rb"(?= |\Z)", re.DOTALL)
_WITHOUT_BODY = re.compile(rb' HTTP/[\d.]++" [23]04 (\d++|-)')
_ANY_QUOTED = re.compile(rb'"([^"]*+)"')
# Traefik, and nginx with escape=none, leave quotes as they are.
_UNESCAPED_REQUEST = re.compile(rb'"(.*?)"' + _STATUS_AND_SIZE, re.DOTALL)
_UNESCAPED_REFERER_AND_AGENT = re.compile(rb' "(.*?)" "(.*?)(?:(")(?= "|\Z)|\Z)', re.DOTALL)
_TRAEFIK_TAIL = re.compile(rb'" \d++ (?:"[^"]*+"? ?|- )(?:"[^"]*+"|-) \d++ms\Z')
_LONGEST_TRAEFIK_TAIL = 1000
_INGRESS_TAIL = re.compile(rb" (\d++) [\d.]++ \[.* ([0-9a-f]{32})\Z")
_HAPROXY_TAIL = re.compile(rb' "-?" "-?" (\d{1,5}) \d{3} "[^"]*+" "[^"]*+" "[^"]*+" -?\d')

_AGENT, _REFERER = b"User-Agent", b"Referer"
_NO_AGENT, _NO_REFERER = frozenset([b"user-agent"]), frozenset([b"referer"])
_NEITHER = _NO_AGENT | _NO_REFERER


class CommonLog(Dialect):
    name = "access-log"
    title = "the common or combined log format"
    remedies = remedies.NGINX_OR_APACHE

    def __init__(self, sample: list[bytes], reading: Reading) -> None:
        super().__init__(sample, reading)
        self.wants_forwarded = reading.options.client_header is not None
        self._kept_by_traefik: set[bytes] = set()
        self.head_bytes = 0 if _counts_headers(sample) else TYPICAL_RESPONSE_HEAD_BYTES

    @staticmethod
    def claims_line(line: bytes) -> bool:
        try:
            _split(line)
        except WafsimError:
            return False
        return True

    def parse_line(self, line: bytes) -> Logged:
        addresses, time, request = _split(line)
        end = request.end()
        if line.endswith(b"ms") and (
            tail := _TRAEFIK_TAIL.search(line, max(end, len(line) - _LONGEST_TRAEFIK_TAIL))
        ):
            logged = self._traefik(request[1], line[end : tail.start()])
        elif (fields := _REFERER_AND_AGENT.match(line, end)) and fields.end() == len(line):
            logged = _combined(request[1], fields)
        else:
            logged = self._with_tail(request[1], line, end, fields)
        if request[2] >= b"100":  # nginx logs 000 or 009 where it sent no status line.
            logged.status = int(request[2])
            size = request[3]
            logged.sent = self.head_bytes if size == b"-" else logged_size(size, self.head_bytes)
        logged.time = parse_time(time)
        logged.client, port, host, server_port, forwarded = addresses
        if port or host or server_port:
            logged.client_port, logged.host, logged.server_port = port, host, server_port
        if forwarded:
            add_forwarded(logged, forwarded, self.reading)
        return logged

    def _with_tail(
        self, request: bytes, line: bytes, end: int, fields: re.Match[bytes] | None
    ) -> Logged:
        if haproxy := _HAPROXY_TAIL.match(line, end):
            self.remedies, self.head_bytes = remedies.HAPROXY, 0
            logged = Logged(request_line(unescape_haproxy(request)))
            logged.client_port = port_number(haproxy[1])
            restore_multiplexed_target(logged)
            return logged
        if fields:
            logged = _combined(request, fields)
        elif fields := _UNESCAPED_REFERER_AND_AGENT.match(line, end):
            logged = _combined(request, fields)
            if fields[3] is None:
                logged.not_sent -= _NO_AGENT
                logged.truncated = frozenset(["header:user-agent"])
        else:
            logged = Logged(request_line(unescape(request)))
        end = fields.end() if fields else end
        if ingress := _INGRESS_TAIL.match(line, end):
            logged.received, logged.id = logged_size(ingress[1]), ingress[2].decode()
        if self.wants_forwarded:
            trailing = (field[1] for field in _ANY_QUOTED.finditer(line, end))
            add_forwarded(logged, next(filter(_is_forwarded, trailing), None), self.reading)
        return logged

    def _traefik(self, request: bytes, headers: bytes) -> Logged:
        """Traefik escapes nothing but, in later versions, a header's quotes."""
        self.remedies = remedies.TRAEFIK
        referer, _, agent = headers.removeprefix(b' "').partition(b'" "')
        logged = Logged(request_line(request))
        _set_headers(logged, referer, agent, lambda value: value.replace(b'\\"', b'"'))
        logged.headers = [header for header in logged.headers if header[1] != b"REDACTED"]
        # By default it logs "-" for every header, sent or not.
        self._kept_by_traefik.update(name.lower() for name, _ in logged.headers)
        logged.not_sent &= self._kept_by_traefik
        return logged


def _split(line: bytes) -> tuple[Addresses, bytes, re.Match[bytes]]:
    time_end = line.find(b'] "')
    time_start = line.rfind(b" [", 0, time_end) if time_end > 0 else -1
    if time_start < 0:
        raise WafsimError(f"the line is not in {CommonLog.title}")
    addresses = split_addresses(line[:time_start])
    if addresses is None:
        raise WafsimError("the line does not start with the client's address")
    request = _REQUEST.match(line, time_end + 2) or _UNESCAPED_REQUEST.match(line, time_end + 2)
    if request is None:
        raise WafsimError("the line has no status and size after its request, or is cut off")
    return addresses, line[time_start + 2 : time_end], request


def _counts_headers(sample: list[bytes]) -> bool:
    """Debian's Apache logs %O in place of %b, which shows in the answers that have no body."""
    sizes = [found[1] for line in sample if (found := _WITHOUT_BODY.search(line))]
    return 2 * sum(size not in (b"0", b"-") for size in sizes) > len(sizes)


def _combined(request: bytes, fields: re.Match[bytes]) -> Logged:
    logged = Logged(request_line(unescape(request)))
    _set_headers(logged, fields[1], fields[2], unescape)
    return logged


def _set_headers(
    logged: Logged, referer: bytes, agent: bytes, undo: Callable[[bytes], bytes]
) -> None:
    if agent == b"-" and referer == b"-":
        logged.not_sent = _NEITHER
    elif agent == b"-":
        logged.headers, logged.not_sent = ((_REFERER, undo(referer)),), _NO_AGENT
    elif referer == b"-":
        logged.headers, logged.not_sent = ((_AGENT, undo(agent)),), _NO_REFERER
    else:
        logged.headers = (_AGENT, undo(agent)), (_REFERER, undo(referer))


def _is_forwarded(field: bytes) -> bool:
    """An upstream's address has a port. The start of a list is the client's to forge."""
    last = endpoint(field.rpartition(b",")[2].strip())
    return last is not None and last[1] is None
