"""The requests that nginx, with its default limits, answers itself before any script runs."""

import re
from collections.abc import Sequence

from wafsim.engines.lua.nginx.target import Target, host_name

_BUFFER_BYTES, _BUFFERS, _FIRST_BUFFER_BYTES = 8192, 4, 1024
_MAX_BODY_BYTES = 2**20
_MAX_HEADERS = 1000
_METHOD = re.compile(rb"[A-Z_-]+")
_VERSION = re.compile(rb"HTTP/(?:(1\.0*\d{1,3} *\Z)|[2-9]|1\d)")
_BAD_NAME = re.compile(rb"\A(?::|\Z)|[\0- \x7f]")
_BAD_VALUE = re.compile(rb"\0|\r[^\r\n]|\n[\0- :]")
_LENGTH = re.compile(rb"0*(\d{1,19})")
_UNIQUE = frozenset(
    b"host content-length content-range transfer-encoding expect authorization if-match "
    b"if-none-match if-modified-since if-unmodified-since if-range".split()
)


def line_refusal(method: bytes, target: Target, protocol: bytes, line: bytes) -> int | None:
    """`protocol` is empty for HTTP/0.9."""
    if not _METHOD.fullmatch(method):
        return 400
    if len(line) + 2 > _BUFFER_BYTES:
        return 414
    if not target.is_valid:
        return 400
    if not protocol:
        return None if method == b"GET" else 400
    version = _VERSION.match(protocol)
    return 400 if version is None else None if version[1] else 505


def is_malformed(name: bytes, value: bytes) -> bool:
    return bool(_BAD_NAME.search(name) or _BAD_VALUE.search(value))


def overflows_buffers(head: bytes) -> bool:
    """A line that does not fit in what is left of a buffer moves to the next, whole."""
    if len(head) <= _BUFFER_BYTES and head.count(b"\n") <= _MAX_HEADERS:
        return False
    lines = head.split(b"\n")[:-1]
    room, buffers = _FIRST_BUFFER_BYTES, 0
    for line in lines:
        if len(line) >= room:
            room, buffers = _BUFFER_BYTES, buffers + 1
        room -= len(line) + 1
        if room < 0:
            return True
    return buffers > _BUFFERS or len(lines) - 2 > _MAX_HEADERS


def header_refusal(
    method: bytes, version: float, keys: Sequence[bytes], values: dict[bytes, bytes]
) -> int | None:
    """`keys` are the names in lower case, and `values` has a value for each."""
    if len(values) < len(keys) and any(keys.count(key) > 1 for key in _UNIQUE.intersection(values)):
        return 400
    host = values.get(b"host")
    if (version > 1) if host is None else host_name(host) is None:
        return 400
    length = 0
    if (declared := values.get(b"content-length")) is not None:
        digits = _LENGTH.fullmatch(declared)
        if digits is None or (length := int(digits[1])) >= 2**63:
            return 400
    if (encoding := values.get(b"transfer-encoding")) is not None:
        if version > 1 and encoding.lower() != b"chunked":
            return 501
        if version <= 1 or declared is not None:
            return 400
    if method in (b"TRACE", b"CONNECT"):
        return 405
    return 413 if length > _MAX_BODY_BYTES else None
