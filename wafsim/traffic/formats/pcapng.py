"""Captures in pcapng, as Wireshark and dumpcap write them.

Each interface has its own link type and clock. A file may hold the secrets of its TLS connections.
"""

import os
import struct
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial

from wafsim.model.errors import Position, WafsimError
from wafsim.model.exchange import Exchange
from wafsim.traffic.capture import limits
from wafsim.traffic.capture.exchanges import CUT_OFF, exchanges
from wafsim.traffic.capture.packets import Frame
from wafsim.traffic.chunks import topped_up
from wafsim.traffic.compression import decompressed
from wafsim.traffic.content import Content
from wafsim.traffic.disk import file_chunks
from wafsim.traffic.reading import Reading
from wafsim.traffic.tls.keylog import Secrets

_SECTION_MARK = b"\n\r\r\n"
_SECTION = int.from_bytes(_SECTION_MARK)
_INTERFACE, _OLD_PACKET, _SIMPLE_PACKET, _PACKET, _SECRETS = 1, 2, 3, 6, 10
_PACKET_KINDS = (_PACKET, _OLD_PACKET, _SIMPLE_PACKET)
_BYTE_ORDERS = {struct.pack(order + "I", 0x1A2B3C4D): order for order in "<>"}
_TIME_RESOLUTION, _TIME_OFFSET = 9, 14
_TLS_KEY_LOG = 0x544C534B
# Interface, time (high and low), captured length, original length.
_PACKET_LAYOUTS = {
    order: {
        _PACKET: struct.Struct(order + "IIIII").unpack_from,
        _OLD_PACKET: struct.Struct(order + "H2xIIII").unpack_from,
    }
    for order in "<>"
}
_SMALLEST_BLOCK = 12
_LATEST_TIME = 2.0**33
_DAMAGED = "a block's length is impossible, so the rest of the file cannot be read"
_BAD_PACKET = "the packet's block is too short, or names an unknown interface"

# Link type, snapshot length, ticks of a second, and seconds to add.
_Interface = tuple[int, int, int, int]


class _BrokenError(Exception):
    """No further block can be found."""


def recognises(content: Content) -> bool:
    return content.head.startswith(_SECTION_MARK) and content.head[8:12] in _BYTE_ORDERS


def read(content: Content, reading: Reading) -> Iterator[Exchange]:
    secrets = Secrets(reading, partial(_all_key_logs, reading.path))
    return exchanges(_frames(content.chunks, reading, secrets), reading, secrets)


def _frames(chunks: Iterator[bytes], reading: Reading, secrets: Secrets) -> Iterator[Frame]:
    interfaces: list[_Interface] = []
    number = 1
    try:
        for order, kind, body in _blocks(chunks):
            if kind in _PACKET_KINDS:
                try:
                    if kind == _SIMPLE_PACKET:
                        time, link, data, length = _simple_packet(body, order, interfaces[0])
                    else:
                        index, high, low, size, length = _PACKET_LAYOUTS[order][kind](body)
                        link, _, ticks_per_second, offset_seconds = interfaces[index]
                        seconds = (high << 32 | low) / ticks_per_second + offset_seconds
                        time = seconds if 0 <= seconds < _LATEST_TIME else None
                        data = body[20 : 20 + size]
                except (struct.error, IndexError):
                    reading.skip(_BAD_PACKET, Position(reading.path, number, "packet"))
                else:
                    lost = length - len(data)
                    yield number, time, link, data, lost if lost > 0 else 0
                number += 1
            elif kind == _SECTION:
                interfaces = []
            elif kind == _INTERFACE and len(interfaces) < limits.MAX_INTERFACES:
                interfaces.append(_interface(body, order))
            elif kind == _SECRETS:
                secrets.embed(_key_log(body, order))
    except _BrokenError as error:
        reading.skip(str(error), Position(reading.path, number, "packet"))


def _blocks(chunks: Iterator[bytes]) -> Iterator[tuple[str, int, bytes]]:
    """The byte order, type and body of each."""
    data, at, held = b"", 0, 0
    order, unpack = "<", struct.Struct("<II").unpack_from
    while True:
        if at + _SMALLEST_BLOCK > held:
            data = topped_up(data[at:], _SMALLEST_BLOCK, chunks)
            at, held = 0, len(data)
            if not data:
                return
            if held < _SMALLEST_BLOCK:
                raise _BrokenError(CUT_OFF)
        kind, length = unpack(data, at)
        if kind == _SECTION:
            order = _BYTE_ORDERS.get(data[at + 8 : at + 12], order)
            unpack = struct.Struct(order + "II").unpack_from
            kind, length = unpack(data, at)
        if not _SMALLEST_BLOCK <= length <= limits.MAX_PACKET_BYTES:
            raise _BrokenError(_DAMAGED)
        if at + length > held:
            data = topped_up(data[at:], length, chunks)
            at, held = 0, len(data)
            if held < length:
                raise _BrokenError(CUT_OFF)
        start = at + 8
        at += length
        if unpack(data, at - 8)[1] != length:
            raise _BrokenError(_DAMAGED)
        yield order, kind, data[start : at - 4]


def _interface(body: bytes, order: str) -> _Interface:
    if len(body) < 8:
        raise _BrokenError(_DAMAGED)
    link_type, snapshot_length = struct.unpack_from(order + "H2xI", body)
    ticks_per_second, offset_seconds = 10**6, 0
    at = 8
    while at + 4 <= len(body):
        code, length = struct.unpack_from(order + "HH", body, at)
        value = body[at + 4 : at + 4 + length]
        if code == _TIME_RESOLUTION and len(value) == 1:
            ticks_per_second = (2 if value[0] & 0x80 else 10) ** (value[0] & 0x7F)
        elif code == _TIME_OFFSET and len(value) == 8:
            (offset_seconds,) = struct.unpack(order + "q", value)
        at += 4 + ((length + 3) & ~3)
    return link_type, snapshot_length, ticks_per_second, offset_seconds


def _simple_packet(
    body: bytes, order: str, interface: _Interface
) -> tuple[float | None, int, bytes, int]:
    """Its time, which it lacks, link type, data and original length."""
    link, snapshot_length, _, _ = interface
    (length,) = struct.unpack_from(order + "I", body)
    return None, link, body[4 : 4 + min(length, snapshot_length or length)], length


def _key_log(body: bytes, order: str) -> bytes:
    """Empty if the secrets are of another protocol."""
    kind, length = struct.unpack_from(order + "II", body.ljust(8))
    return body[8 : 8 + length] if kind == _TLS_KEY_LOG else b""


def _all_key_logs(path: str) -> Iterator[bytes]:
    """Reads the file a second time, for secrets that come after their packets. Not a pipe."""
    if not os.path.isfile(path):
        return
    # What is wrong with the file is reported when the first reading gets there.
    reading = Reading(path)
    with suppress(WafsimError, _BrokenError), closing(file_chunks(path, reading)) as chunks:
        for order, kind, body in _blocks(decompressed(chunks, reading)):
            if kind == _SECRETS:
                yield _key_log(body, order)
