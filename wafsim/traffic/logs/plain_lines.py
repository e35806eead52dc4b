"""A fast path for the usual lines of a common or combined log. Tests hold it equal to the general
reader.

It assumes nothing itself. The general reader reads the first line of each shape, and later lines
put their own fields into that exchange.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from wafsim.model.errors import Position
from wafsim.model.exchange import Exchange, Headers, Provenance
from wafsim.traffic.logs.addresses import endpoint
from wafsim.traffic.logs.assumptions import bare_response
from wafsim.traffic.logs.common import CommonLog
from wafsim.traffic.logs.times import parse_time

_START = (
    rb"([\w.-]++:\d++ )?(?:([\d.]++)|([\da-f:]++)) - [\w.@-]++"
    rb" \[(\d\d/\w{3}/\d{4}:\d\d:\d\d:)([0-5]\d)( [+-]\d{4})\]"
    rb' "([A-Z]++) (/[!#-\[\]-\xff]*+) (HTTP/[\d.]++)" ([1-9]\d\d) (\d{1,10}+|-)'
)
_REFERER_AND_AGENT = rb'( "[^"]*+" "[^"]*+")'
# Not those of HAProxy, Traefik or ingress-nginx, which say more.
_IDLE_FIELDS = rb'(?! \d++ \d{3} ")(?: "[^"]*+"| [\d.,:-]++)*+'
_LINE = re.compile(_START + rb"(?:%s%s)?\r?" % (_REFERER_AND_AGENT, _IDLE_FIELDS))
_BARE_LINE = re.compile(_START + _REFERER_AND_AGENT + rb"?\r?")
_LONGEST_LINE = 4096
_MOST_REMEMBERED = 4096
_BACKSLASH, _ESCAPE = ord("\\"), 0x1B
_NUMBERS = {b"%02d" % number: number for number in range(1000)}

# Reads lines, given the number of those before them.
General = Callable[[bytes, int], Iterator[Exchange]]
# The virtual host, the method, the version, and the referer and agent with their quotes.
_Key = tuple[bytes | None, bytes, bytes, bytes | None]


# What a key decides: the method, the version, the headers, their marks and the server's port.
_Filling = tuple[bytes, bytes, Headers, Provenance, int | None]


class PlainLines:
    def __init__(self, log: CommonLog, newline: bytes, general: General) -> None:
        self._log, self._newline, self._general = log, newline, general
        self._shapes: dict[object, Exchange] = {}
        self._fillings: dict[_Key, _Filling] = {}

    def read(self, blocks: Iterable[bytes], before: int) -> Iterator[Exchange]:
        log, newline, known = self._log, self._newline, self._fillings.get
        reading, path = log.reading, log.reading.path
        match = (_BARE_LINE if log.wants_forwarded else _LINE).fullmatch
        for block in blocks:
            lines = [block] if block.isspace() else block.split(newline)
            # The lines before this one have been read.
            unread = 0
            for at, line in enumerate(lines):
                if len(line) > _LONGEST_LINE or not (found := match(line)):
                    continue
                site, ipv4, ipv6, minute, second, zone, method, uri, version, status, size, tail = (
                    found.groups()
                )
                start = _minute(minute, zone)
                client = ipv4.decode() if ipv4 else _plain_address(ipv6)
                if start is None or client is None:
                    continue
                if unread < at:
                    yield from self._general(newline.join(lines[unread:at]), before + unread)
                unread = at + 1
                key = site, method, version, tail
                filling = known(key) or self._filling(key)
                if filling is None:
                    yield from self._learn(key, line, before + at)
                    continue
                method, version, headers, provenance, server_port = filling
                reading.remedies = log.remedies
                # Keywords would slow reading.
                yield Exchange(
                    method,
                    uri,
                    version,
                    headers,
                    b"",
                    bare_response(_NUMBERS[status]),
                    "",
                    start + _NUMBERS[second],
                    client,
                    None,
                    None,
                    server_port,
                    None,
                    None,
                    provenance,
                    Position(path, before + unread),
                    None,
                    log.head_bytes if size == b"-" else log.head_bytes + int(size),
                )
            if any(rest := lines[unread:]):
                yield from self._general(newline.join(rest), before + unread)
            before += block.count(newline) if len(lines) == 1 else len(lines) - 1

    def _filling(self, key: _Key) -> _Filling | None:
        shape, logged = _split(key)
        model = self._shapes.get(shape)
        if model is None:
            return None
        headers = tuple([logged.get(header[0], header) for header in model.headers])
        if len(self._fillings) >= _MOST_REMEMBERED:
            self._fillings.clear()
        filling = model.method, model.version, headers, model.provenance, model.server_port
        self._fillings[key] = filling
        return filling

    def _learn(self, key: _Key, line: bytes, before: int) -> Iterator[Exchange]:
        shape, _ = _split(key)
        for exchange in self._general(line, before):
            if shape and len(self._shapes) < _MOST_REMEMBERED:
                self._shapes[shape] = exchange
            yield exchange


def _split(key: _Key) -> tuple[object, dict[bytes, tuple[bytes, bytes]]]:
    """Its shape, or None if it is not plain after all; and its headers by name."""
    tail = key[3]
    if tail is None:
        return key, {}
    if _BACKSLASH in tail or _ESCAPE in tail:
        return None, {}
    _, referer, _, agent, _ = tail.split(b'"')
    shape = key[0], key[1], key[2], referer == b"-", agent == b"-"
    return shape, {b"Referer": (b"Referer", referer), b"User-Agent": (b"User-Agent", agent)}


@lru_cache(maxsize=1024)
def _minute(minute: bytes, zone: bytes) -> float | None:
    moment = parse_time(minute + b"00" + zone)
    return None if moment is None else moment.seconds


def _plain_address(field: bytes) -> str | None:
    found = endpoint(field)
    return found[0] if found and found[1] is None else None
