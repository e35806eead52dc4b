"""Captures in libpcap's format, as tcpdump writes them.

dpkt's own reader passes a cut-off record silently and trusts any length, so only its record
layouts are used.
"""

from collections.abc import Iterator
from itertools import count

from dpkt import pcap

from wafsim.model.errors import Position
from wafsim.model.exchange import Exchange
from wafsim.traffic.capture import limits
from wafsim.traffic.capture.exchanges import CUT_OFF, exchanges
from wafsim.traffic.capture.packets import Frame
from wafsim.traffic.chunks import ChunkReader
from wafsim.traffic.content import Content
from wafsim.traffic.reading import Reading

_LITTLE_ENDIAN = (pcap.PMUDPCT_MAGIC, pcap.PMUDPCT_MAGIC_NANO, pcap.PACPDOM_MAGIC)
_NANOSECONDS = (pcap.TCPDUMP_MAGIC_NANO, pcap.PMUDPCT_MAGIC_NANO)
_DAMAGED = "the packet's length is impossible, so the rest of the file cannot be read"


def recognises(content: Content) -> bool:
    return int.from_bytes(content.head[:4]) in pcap.MAGIC_TO_PKT_HDR


def read(content: Content, reading: Reading) -> Iterator[Exchange]:
    return exchanges(_frames(ChunkReader(content.chunks), reading), reading)


def _frames(file: ChunkReader, reading: Reading) -> Iterator[Frame]:
    raw = file.read(pcap.FileHdr.__hdr_len__)
    if len(raw) < pcap.FileHdr.__hdr_len__:
        reading.skip("the file is cut off inside its header")
        return
    magic = int.from_bytes(raw[:4])
    header = (pcap.LEFileHdr if magic in _LITTLE_ENDIAN else pcap.FileHdr)(raw)
    link_type = header.linktype & 0xFFFF  # The upper bits describe frame checksums.
    ticks_per_second = 1e9 if magic in _NANOSECONDS else 1e6
    layout = pcap.MAGIC_TO_PKT_HDR[magic]
    for number in count(1):
        raw = file.read(layout.__hdr_len__)
        if not raw:
            return
        position = Position(reading.path, number, "packet")
        if len(raw) < layout.__hdr_len__:
            reading.skip(CUT_OFF, position)
            return
        if int.from_bytes(raw[:4]) == magic:
            reading.skip("another capture starts here; join captures with mergecap", position)
            return
        record = layout(raw)
        if not 0 < record.caplen <= limits.MAX_PACKET_BYTES:
            reading.skip(_DAMAGED, position)
            return
        data = file.read(record.caplen)
        if len(data) < record.caplen:
            reading.skip(CUT_OFF, position)
            return
        time = record.tv_sec + record.tv_usec / ticks_per_second
        yield Frame(number, time, link_type, data, max(0, record.len - len(data)))
