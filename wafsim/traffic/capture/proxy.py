"""The PROXY protocol, by which a load balancer tells a server who the client is."""

import ipaddress
import re
from functools import lru_cache
from typing import NamedTuple

from wafsim.traffic.capture.captured import Ends

_V1, _V2 = b"PROXY ", b"\r\n\r\n\0\r\nQUIT\n"
SIGNATURES = (_V1 + b"TCP", _V1 + b"UNKNOWN", _V2)
_V1_LINE = re.compile(rb"PROXY (?:UNKNOWN.*|TCP[46] (\S+) (\S+) (\d{1,5}) (\d{1,5}))\r?\n")
_LONGEST_V1 = 107
_V2_START = 16
_V2_LOCAL, _V2_PROXY = 0x20, 0x21
_V2_SIZES = {1: 12, 2: 36}  # Addresses and ports, by family.


class Header(NamedTuple):
    """`ends` is None if the connection's own are meant, as in a health check."""

    size: int
    ends: Ends | None


def read_header(buffer: bytearray) -> Header | None:
    """None until it is whole. Raises `ValueError` if it is malformed."""
    return _version_1(buffer) if buffer.startswith(_V1) else _version_2(buffer)


def malformed_size(buffer: bytearray) -> int:
    """How far a header that cannot be read is likely to reach."""
    is_line = buffer.startswith(_V1)
    size = buffer.find(b"\n") + 1 if is_line else _V2_START + int.from_bytes(buffer[14:_V2_START])
    return min(size or len(buffer), len(buffer))


def ends_of(packed: bytes) -> Ends:
    """From two addresses and two ports, as both IP with TCP and version 2 lay them out."""
    size = len(packed) // 2 - 2
    source, destination = _address_text(packed[:size]), _address_text(packed[size:-4])
    return source, packed[-4] << 8 | packed[-3], destination, packed[-2] << 8 | packed[-1]


@lru_cache(maxsize=1024)
def _address_text(packed: bytes) -> str:
    if len(packed) == 4:
        return f"{packed[0]}.{packed[1]}.{packed[2]}.{packed[3]}"
    address = ipaddress.IPv6Address(packed)
    # HAProxy maps an IPv4 client into IPv6 if it listens on both.
    return str(address.ipv4_mapped or address)


def _version_1(buffer: bytearray) -> Header | None:
    size = buffer.find(b"\n", 0, _LONGEST_V1) + 1
    if not size and len(buffer) < _LONGEST_V1:
        return None
    line = _V1_LINE.fullmatch(buffer, 0, size)
    if line is None:
        raise ValueError
    if line[1] is None:
        return Header(size, None)
    client, server = (_address_text(ipaddress.ip_address(line[n].decode()).packed) for n in (1, 2))
    client_port, server_port = int(line[3]), int(line[4])
    if max(client_port, server_port) > 0xFFFF:
        raise ValueError
    return Header(size, (client, client_port, server, server_port))


def _version_2(buffer: bytearray) -> Header | None:
    size = _V2_START + int.from_bytes(buffer[14:_V2_START])
    if len(buffer) < size:
        return None
    command, used = buffer[12], _V2_SIZES.get(buffer[13] >> 4)
    if command == _V2_LOCAL or (command == _V2_PROXY and used is None):
        return Header(size, None)
    if command != _V2_PROXY or used is None or size < _V2_START + used:
        raise ValueError
    return Header(size, ends_of(bytes(buffer[_V2_START : _V2_START + used])))
