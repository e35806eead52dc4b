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
_PACKET_HEAD_BYTES = 20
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


def _frames(chunks: Iterator[bytes], reading: Reading, secrets: Secrets) -> Iterator[list[Frame]]:
    interfaces: list[_Interface] = []
    number = 1
    try:
        for order, data, blocks in _blocks(chunks):
            layouts = _PACKET_LAYOUTS[order]
            run: list[Frame] = []
            for kind, start, end in blocks:
                if kind in _PACKET_KINDS:
                    try:
                        if kind == _SIMPLE_PACKET:
                            frame = _simple_packet(number, data[start:end], order, interfaces[0])
                        else:
                            index, high, low, size, length = layouts[kind](data, start)
                            link, _, ticks_per_second, offset_seconds = interfaces[index]
                            seconds = (high << 32 | low) / ticks_per_second + offset_seconds
                            time = seconds if 0 <= seconds < _LATEST_TIME else None
                            start += _PACKET_HEAD_BYTES
                            if size > end - start and (size := end - start) < 0:
                                raise IndexError
                            lost = length - size if length > size else 0
                            frame = number, time, link, data[start : start + size], lost
                        run.append(frame)
                    except (struct.error, IndexError):
                        reading.skip(_BAD_PACKET, Position(reading.path, number, "packet"))
                    number += 1
                    continue
                yield run  # What follows may be damaged.
                run = []
                if kind == _SECTION:
                    interfaces = []
                elif kind == _INTERFACE and len(interfaces) < limits.MAX_INTERFACES:
                    interfaces.append(_interface(data[start:end], order))
                elif kind == _SECRETS:
                    secrets.embed(_key_log(data[start:end], order))
            yield run
    except _BrokenError as error:
        reading.skip(str(error), Position(reading.path, number, "packet"))


def _blocks(chunks: Iterator[bytes]) -> Iterator[tuple[str, bytes, list[tuple[int, int, int]]]]:
    """A byte order, some of the file, and the type, start and end of each body in that."""
    data, order = b"", "<"
    needed = _SMALLEST_BLOCK
    while data := topped_up(data, needed, chunks):
        held = len(data)
        if held < needed:
            raise _BrokenError(CUT_OFF)
        if data.startswith(_SECTION_MARK):
            order = _BYTE_ORDERS.get(data[8:12], order)
        unpack, largest = struct.Struct(order + "II").unpack_from, limits.MAX_PACKET_BYTES
        blocks = []
        at, needed, is_damaged = 0, _SMALLEST_BLOCK, False
        while at + _SMALLEST_BLOCK <= held:
            kind, length = unpack(data, at)
            if kind == _SECTION and at:
                break  # Its byte order may be the other.
            end = at + length
            if not _SMALLEST_BLOCK <= length <= largest:
                is_damaged = True
                break
            if end > held:
                needed = length
                break
            if data[end - 4 : end] != data[at + 4 : at + 8]:
                is_damaged = True
                break
            blocks.append((kind, at + 8, end - 4))
            at = end
        yield order, data, blocks
        if is_damaged:
            raise _BrokenError(_DAMAGED)
        data = data[at:]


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


def _simple_packet(number: int, body: bytes, order: str, interface: _Interface) -> Frame:
    """It has no time."""
    link, snapshot_length, _, _ = interface
    (length,) = struct.unpack_from(order + "I", body)
    data = body[4 : 4 + min(length, snapshot_length or length)]
    return number, None, link, data, length - len(data)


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
        for order, data, blocks in _blocks(decompressed(chunks, reading)):
            yield from (
                _key_log(data[at:end], order) for kind, at, end in blocks if kind == _SECRETS
            )
