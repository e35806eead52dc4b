"""Captures in libpcap's format, as tcpdump writes them."""

import struct
from collections.abc import Iterator
from itertools import count

from wafsim.model.errors import Position
from wafsim.model.exchange import Exchange
from wafsim.traffic.capture import limits
from wafsim.traffic.capture.exchanges import CUT_OFF, exchanges
from wafsim.traffic.capture.packets import Frame
from wafsim.traffic.chunks import topped_up
from wafsim.traffic.content import Content
from wafsim.traffic.reading import Reading
from wafsim.traffic.tls.keylog import Secrets

_FILE_HEADER_BYTES = 24
# By magic number: the ticks of a second, and a record's time, captured and original length.
_VARIANTS = {
    0xA1B2C3D4: (1e6, "IIII"),
    0xA1B23C4D: (1e9, "IIII"),
    0xA1B2CD34: (1e6, "IIII8x"),  # Kuznetzov's patched tcpdump, and some routers
}
_LAYOUTS = {
    struct.pack(order + "I", magic): (order, *variant)
    for magic, variant in _VARIANTS.items()
    for order in "<>"
}
_JOINED = "another capture starts here; join captures with mergecap"
_DAMAGED = "the packet's length is impossible, so the rest of the file cannot be read"


def recognises(content: Content) -> bool:
    return content.head[:4] in _LAYOUTS


def read(content: Content, reading: Reading) -> Iterator[Exchange]:
    return exchanges(_frames(content.chunks, reading), reading, Secrets(reading))


def _frames(chunks: Iterator[bytes], reading: Reading) -> Iterator[list[Frame]]:
    data = topped_up(b"", _FILE_HEADER_BYTES, chunks)
    if len(data) < _FILE_HEADER_BYTES:
        reading.skip("the file is cut off inside its header")
        return
    order, ticks_per_second, fields = _LAYOUTS[data[:4]]
    magic, link = struct.unpack_from(order + "I16xI", data)
    link &= 0xFFFF  # The upper bits describe frame checksums.
    unpack, head = struct.Struct(order + fields).unpack_from, struct.calcsize(order + fields)
    at, held, reason = _FILE_HEADER_BYTES, len(data), CUT_OFF
    largest = limits.MAX_PACKET_BYTES
    run: list[Frame] = []
    for number in count(1):
        if at + head > held:
            yield run
            run = []
            data = topped_up(data[at:], head, chunks)
            at, held = 0, len(data)
            if not data:
                return
            if held < head:
                break
        seconds, ticks, size, on_wire = unpack(data, at)
        if seconds == magic or not 0 < size <= largest:
            reason = _JOINED if seconds == magic else _DAMAGED
            break
        start = at + head
        at = start + size
        if at > held:
            yield run
            run = []
            data = topped_up(data[start:], size, chunks)
            start, at, held = 0, size, len(data)
            if held < size:
                break
        lost = on_wire - size if on_wire > size else 0
        run.append((number, seconds + ticks / ticks_per_second, link, data[start:at], lost))
    yield run
    reading.skip(reason, Position(reading.path, number, "packet"))
