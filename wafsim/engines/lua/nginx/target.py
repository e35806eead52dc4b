"""nginx's reading of a request's target and of its Host header."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

_PLAIN = re.compile(rb"((?:/(?![/.])[^/%#?\0- \x7f]*)+)(?:\?([^#\0- \x7f]*))?")
_ORIGIN = re.compile(
    rb"[a-z][a-z0-9+.-]*://(\[[\w:.~!$&'()*+,;=-]*\]|[a-z0-9.-]*)(?::\d*)?(?=[/?]|\Z)", re.I
)
_PARTS = re.compile(rb"([^?#]*)(?:\?([^#]*))?(#)?")
_FORBIDDEN_BYTE = re.compile(rb"[\0- \x7f]")
_BAD_ESCAPE = re.compile(rb"%(?![0-9A-Fa-f]{2})|%00")
_BAD_HOST = re.compile(rb"[\0- \x7f/]|\.\.")
_HOST = re.compile(rb"\[[^\]]*\]?|[^:]*")


class Target(NamedTuple):
    """`$request_uri`, `$uri` and `$args`. An invalid target is read as far as it makes sense."""

    unparsed: bytes
    path: bytes
    query: bytes | None
    host: bytes | None = None
    is_valid: bool = True


def read_target(text: bytes) -> Target:
    if plain := _PLAIN.fullmatch(text):
        return Target(text, plain[1], plain[2] or None)
    text, host = text.strip(b" "), None
    is_valid = text.startswith(b"/")
    if origin := _ORIGIN.match(text):
        text, host = text[origin.end() :] or b"/", host_name(origin[1])
        is_valid = host is not None
    parts = _PARTS.match(text)
    assert parts is not None
    raw_path, query, fragment = parts.groups()
    path, stays_inside = _normalised(unquote_to_bytes(raw_path))
    is_valid &= stays_inside and not (_FORBIDDEN_BYTE.search(text) or _BAD_ESCAPE.search(raw_path))
    return Target(text, path, query if fragment else query or None, host, is_valid)


def _normalised(path: bytes) -> tuple[bytes, bool]:
    """Without repeated slashes, `.` and `..`; and whether it never climbs above the root."""
    segments = path.split(b"/")
    kept: list[bytes] = []
    stays_inside = True
    for segment in segments:
        if segment == b"..":
            stays_inside &= bool(kept)
            del kept[-1:]
        elif segment not in (b"", b"."):
            kept.append(segment)
    if segments[-1] in (b"", b".", b".."):
        kept.append(b"")
    return b"/" + b"/".join(kept), stays_inside


@lru_cache(maxsize=256)
def host_name(header: bytes) -> bytes | None:
    """`$host` for a Host header, or None if nginx rejects it."""
    name = _HOST.match(header)
    if name is None or _BAD_HOST.search(header):
        return None
    # nginx drops a final dot only if it is the header's last.
    has_final_dot = header.rfind(b".") == name.end() - 1 >= 0
    return header[: name.end() - has_final_dot].lower() or None
