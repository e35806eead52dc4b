"""Splits an absolute URL as a client does before it sends a request."""

import re
from typing import NamedTuple

_URL = re.compile(rb"((?:http|ws)s?)://(?:[^/?#]*@)?([^/?#]+)([^#]*)", re.IGNORECASE)
_PORT = re.compile(rb":([0-9]{1,5})\Z")


class Url(NamedTuple):
    """`host` is as in a Host header, and `target` as in a request line."""

    host: bytes
    port: int | None
    target: bytes


def split_url(url: bytes) -> Url | None:
    """None for what reaches no web server, such as a `data:` URL."""
    parts = _URL.match(url)
    if parts is None:
        return None
    scheme, host, target = parts.groups()
    written = _PORT.search(host)
    port = int(written[1]) if written else 443 if scheme.lower().endswith((b"ps", b"ss")) else 80
    target = target if target.startswith(b"/") else b"/" + target
    return Url(host, port if port <= 65535 else None, target)
