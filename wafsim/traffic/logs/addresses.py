"""Addresses as logs write them: alone, with a port, in lists, and at the start of a line."""

import ipaddress
import re
from functools import lru_cache
from typing import NamedTuple

_NAME = re.compile(r"[\w*.-]+", re.ASCII)
_IPV4 = re.compile(r"(?:(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(?:\.(?=\d)|\Z)){4}\Z", re.ASCII)
_WITH_PORT = re.compile(r"(.+):(\d{1,5})", re.ASCII)
# What proxies and nginx write where they have no address.
_NO_ADDRESS = ("-", "unknown", "unix:")
_LONGEST_CACHED = 200


class Addresses(NamedTuple):
    client: str | None
    client_port: int | None = None
    host: bytes | None = None
    server_port: int | None = None
    forwarded: bytes | None = None


def split_addresses(prefix: bytes) -> Addresses | None:
    """Reads `[host[:port]] [forwarded addresses] client ident user`."""
    return _cached_split(prefix) if len(prefix) <= _LONGEST_CACHED else _split(prefix)


def split_list(field: bytes) -> Addresses | None:
    """Of a list of addresses, the client is the last: the peer that the WAF saw."""
    return _cached_list(field) if len(field) <= _LONGEST_CACHED else _list(field)


def endpoint(field: bytes) -> tuple[str, int | None] | None:
    """An IP address, and its port if it has one."""
    return _cached_endpoint(field.decode("latin-1")) if 0 < len(field) <= _LONGEST_CACHED else None


def address_and_port(field: bytes) -> tuple[str | None, int | None]:
    """For a field that always has a port, which HAProxy and AWS put after IPv6 without brackets."""
    address, _, port = field.rpartition(b":")
    found = endpoint(address)
    return (found[0], port_number(port)) if found else (None, None)


def port_number(field: bytes | None) -> int | None:
    is_port = field is not None and len(field) <= 5 and field.isdigit() and int(field) <= 65535
    return int(field or 0) if is_port else None


def is_site_name(name: bytes) -> bool:
    """Whether a server's name for itself is one that clients ask for."""
    site = len(name) <= _LONGEST_CACHED and _cached_virtual_host(name.decode("latin-1"))
    return bool(site and site[0])


def _split(prefix: bytes) -> Addresses | None:
    words = prefix.decode("latin-1").split()
    # The user can hold spaces, so look for the ident, which is "-" unless identd was asked.
    words = words[: words.index("-", 1)] if "-" in words[1:] else words[:-2]
    host, server_port = None, None
    if len(words) > 1 and (virtual_host := _virtual_host(words[0])):
        host, server_port = virtual_host
        del words[0]
    listed = _list(" ".join(words).encode("latin-1"))
    return listed and listed._replace(host=host, server_port=server_port)


def _list(field: bytes) -> Addresses | None:
    *earlier, last = field.decode("latin-1").replace('"', " ").replace(",", " ").split() or [""]
    if not all(word in _NO_ADDRESS or _endpoint(word) for word in earlier):
        return None
    forwarded = ", ".join(word for word in earlier if word != "-").encode("latin-1") or None
    if last in _NO_ADDRESS:
        return Addresses(None, forwarded=forwarded)
    if found := _endpoint(last):
        return Addresses(*found, forwarded=forwarded)
    # With HostnameLookups, Apache logs the client's name.
    return Addresses(last, forwarded=forwarded) if _NAME.fullmatch(last) else None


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
    if _IPV4.fullmatch(word):  # Much faster than the library.
        return True
    try:
        ipaddress.ip_address(word)
    except ValueError:
        return False
    return True


_cached_split = lru_cache(maxsize=4096)(_split)
_cached_list = lru_cache(maxsize=4096)(_list)
_cached_endpoint = lru_cache(maxsize=4096)(_endpoint)
_cached_virtual_host = lru_cache(maxsize=256)(_virtual_host)
