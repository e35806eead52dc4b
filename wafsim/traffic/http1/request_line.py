"""Splits a request line, however malformed, and judges whether it is one at all."""

import re
from typing import NamedTuple

_METHODS = (
    b"GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|CONNECT|TRACE|QUERY|PURGE|SEARCH|REPORT"
    b"|PROPFIND|PROPPATCH|MKCOL|MKCALENDAR|COPY|MOVE|LOCK|UNLOCK"
)
_KNOWN_METHODS = frozenset(_METHODS.split(b"|"))
_TOKEN = re.compile(rb"[\w!#$%&'*+.^`|~-]+")
_VERSION = re.compile(rb"HTTP\S*|[A-Z]+/[\d.]+", re.IGNORECASE)

# After lost bytes a request can start anywhere, even right behind the last byte of a body.
WELL_FORMED = re.compile(rb"(?:%s) \S++ HTTP/1\.[01]\r?\n" % _METHODS)


class RequestLine(NamedTuple):
    method: bytes
    uri: bytes
    version: bytes


def split_request_line(line: bytes) -> RequestLine | None:
    """None if there is no target. The target may hold spaces; HTTP/0.9 has an empty version."""
    words = line.split(None, 1)
    if len(words) < 2:
        return None
    method, rest = words
    ends = rest.rsplit(None, 1)
    if len(ends) == 2 and (ends[1] == b"HTTP/1.1" or _VERSION.fullmatch(ends[1])):
        return RequestLine(method, ends[0], ends[1])
    return RequestLine(method, rest.rstrip(), b"")


def is_http(line: RequestLine) -> bool:
    """Whether the line, taken alone, could belong to no other protocol."""
    if line.version:
        return line.version[:5].upper() == b"HTTP/"
    return line.method in _KNOWN_METHODS and line.uri.startswith(b"/")


def is_plausible(line: RequestLine) -> bool:
    """Whether the line is a request, given that it was sent to a web server."""
    return bool(line.version or _TOKEN.fullmatch(line.method))


def is_multiplexed(version: bytes) -> bool:
    return version.startswith((b"HTTP/2", b"HTTP/3"))
