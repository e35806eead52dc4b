"""The start of an access log line: `[host[:port]] [forwarded addresses] client ident user`."""

import ipaddress
import re
from functools import lru_cache
from typing import NamedTuple

_NAME = re.compile(r"[\w*.-]+", re.ASCII)
_WITH_PORT = re.compile(r"(.+):(\d{1,5})", re.ASCII)
# What proxies and nginx write where they have no address.
_NO_ADDRESS = ("-", "unknown", "unix:")
_LONGEST_CACHED = 200


class Addresses(NamedTuple):
    client: str | None
    client_port: int | None = None
    host: bytes | None = None
    server_port: int | None = None


def split_addresses(prefix: bytes) -> Addresses | None:
    """Of a list of addresses, the client is the last: the peer that the WAF saw."""
    return _cached_split(prefix) if len(prefix) <= _LONGEST_CACHED else _split(prefix)


def _split(prefix: bytes) -> Addresses | None:
    words = prefix.decode("latin-1").split()
    # The user can hold spaces, so look for the ident, which is "-" unless identd was asked.
    words = words[: words.index("-", 1)] if "-" in words[1:] else words[:-2]
    host, server_port = None, None
    if len(words) > 1 and (virtual_host := _virtual_host(words[0])):
        host, server_port = virtual_host
        del words[0]
    listed = " ".join(words).replace('"', " ").replace(",", " ").split()
    if not listed or not all(word in _NO_ADDRESS or _endpoint(word) for word in listed[:-1]):
        return None
    if listed[-1] in _NO_ADDRESS:
        return Addresses(None, None, host, server_port)
    if endpoint := _endpoint(listed[-1]):
        return Addresses(*endpoint, host, server_port)
    # With HostnameLookups, Apache logs the client's name.
    return Addresses(listed[-1], None, host, server_port) if _NAME.fullmatch(listed[-1]) else None


_cached_split = lru_cache(maxsize=4096)(_split)


def _virtual_host(word: str) -> tuple[bytes | None, int | None] | None:
    if word in _NO_ADDRESS or _is_address(word):
        return None
    name, port = _split_port(word)
    # Neither is what clients ask for: Apache logs its own address when it has no ServerName,
    # and nginx logs the server_name as it is written.
    if _is_address(name.strip("[]")) or name == "_" or name.startswith("*"):
        return None, port
    return (name.encode(), port) if _NAME.fullmatch(name) else None


def _endpoint(word: str) -> tuple[str, int | None] | None:
    if _is_address(word):
        return word, None
    address, port = _split_port(word)
    address = address.strip("[]")
    return (address, port) if _is_address(address) else None


def _split_port(word: str) -> tuple[str, int | None]:
    split = _WITH_PORT.fullmatch(word)
    return (split[1], int(split[2])) if split and int(split[2]) <= 65535 else (word, None)


def _is_address(word: str) -> bool:
    try:
        ipaddress.ip_address(word)
    except ValueError:
        return False
    return True
