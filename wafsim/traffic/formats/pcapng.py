"""Captures in pcapng, as Wireshark and dumpcap write them.

dpkt's own reader gives every packet the first interface's link type and clock, so blocks are
walked here, and each interface keeps its own.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from dpkt import pcapng

from wafsim.model.errors import Position, WafsimError
from wafsim.model.exchange import Exchange
from wafsim.traffic.capture import limits
from wafsim.traffic.capture.exchanges import CUT_OFF, exchanges
from wafsim.traffic.capture.packets import Frame
from wafsim.traffic.chunks import ChunkReader
from wafsim.traffic.content import Content
from wafsim.traffic.reading import Reading

_SECTION = pcapng.PCAPNG_BT_SHB.to_bytes(4)
_BYTE_ORDERS = {
    pcapng.BYTE_ORDER_MAGIC.to_bytes(4, "big"): ">",
    pcapng.BYTE_ORDER_MAGIC.to_bytes(4, "little"): "<",
}
# Interface, time (high and low), captured length, original length.
_PACKET_LAYOUTS = {pcapng.PCAPNG_BT_EPB: "IIIII", pcapng.PCAPNG_BT_PB: "H2xIIII"}
_SMALLEST_BLOCK = 12
_LATEST_TIME = 2**33
_DAMAGED = "a block's length is impossible, so the rest of the file cannot be read"


class _Interface(NamedTuple):
    link_type: int
    snapshot_length: int
    ticks_per_second: int
    offset_seconds: int


def recognises(content: Content) -> bool:
    return content.head.startswith(_SECTION) and content.head[8:12] in _BYTE_ORDERS


def read(content: Content, reading: Reading) -> Iterator[Exchange]:
    return exchanges(_frames(ChunkReader(content.chunks), reading), reading)


def _frames(file: ChunkReader, reading: Reading) -> Iterator[Frame]:
    interfaces: list[_Interface] = []
    order, number = "<", 1
    while start := file.read(_SMALLEST_BLOCK):
        try:
            if start.startswith(_SECTION):
                order, interfaces = _BYTE_ORDERS.get(start[8:], order), []
            kind, body = _block(start, file, order)
            if kind == pcapng.PCAPNG_BT_IDB and len(interfaces) < limits.MAX_INTERFACES:
                interfaces.append(_interface(body, order))
        except WafsimError as error:
            reading.skip(error.cause, Position(reading.path, number, "packet"))
            return
        if kind in _PACKET_LAYOUTS or kind == pcapng.PCAPNG_BT_SPB:
            try:
                frame = _frame(number, kind, body, order, interfaces)
            except (struct.error, IndexError):
                reason = "the packet's block is too short, or names an unknown interface"
                reading.skip(reason, Position(reading.path, number, "packet"))
            else:
                yield frame
            number += 1


def _block(start: bytes, file: ChunkReader, order: str) -> tuple[int, bytes]:
    if len(start) < _SMALLEST_BLOCK:
        raise WafsimError(CUT_OFF)
    kind, length = struct.unpack_from(order + "II", start)
    if not _SMALLEST_BLOCK <= length <= limits.MAX_PACKET_BYTES:
        raise WafsimError(_DAMAGED)
    block = start + file.read(length - _SMALLEST_BLOCK)
    if len(block) < length:
        raise WafsimError(CUT_OFF)
    if block[-4:] != block[4:8]:
        raise WafsimError(_DAMAGED)
    return kind, block[8:-4]


def _interface(body: bytes, order: str) -> _Interface:
    if len(body) < 8:
        raise WafsimError(_DAMAGED)
    link_type, snapshot_length = struct.unpack_from(order + "H2xI", body)
    ticks_per_second, offset_seconds = 10**6, 0
    at = 8
    while at + 4 <= len(body):
        code, length = struct.unpack_from(order + "HH", body, at)
        value = body[at + 4 : at + 4 + length]
        if code == pcapng.PCAPNG_OPT_IF_TSRESOL and len(value) == 1:
            ticks_per_second = (2 if value[0] & 0x80 else 10) ** (value[0] & 0x7F)
        elif code == pcapng.PCAPNG_OPT_IF_TSOFFSET and len(value) == 8:
            (offset_seconds,) = struct.unpack(order + "q", value)
        at += 4 + ((length + 3) & ~3)
    return _Interface(link_type, snapshot_length, ticks_per_second, offset_seconds)


def _frame(number: int, kind: int, body: bytes, order: str, interfaces: list[_Interface]) -> Frame:
    time = None
    if kind == pcapng.PCAPNG_BT_SPB:
        interface = interfaces[0]
        (length,) = struct.unpack_from(order + "I", body)
        data = body[4 : 4 + min(length, interface.snapshot_length or length)]
    else:
        index, high, low, captured, length = struct.unpack_from(order + _PACKET_LAYOUTS[kind], body)
        interface = interfaces[index]
        data = body[20 : 20 + captured]
        seconds = (high << 32 | low) / interface.ticks_per_second + interface.offset_seconds
        time = seconds if 0 <= seconds < _LATEST_TIME else None
    return Frame(number, time, interface.link_type, data, max(0, length - len(data)))
