"""Finds the TCP segments in captured frames. Checksums, often offloaded, are ignored.

Frames and segments are plain tuples, since a class would double the cost of a packet.
"""

import re
import struct
from collections.abc import Iterable, Iterator

from wafsim.model.errors import Position
from wafsim.traffic.capture import limits, links
from wafsim.traffic.capture.fragments import Fragment, Fragments
from wafsim.traffic.capture.links import Scope, u16
from wafsim.traffic.reading import Reading

FIN, SYN, RST, ACK = 0x01, 0x02, 0x04, 0x10

# Number, time, link type, data, and how many bytes the snapshot length cut from its end.
Frame = tuple[int, float | None, int, bytes, int]
# A direction: the scope, then source and destination address and port, as on the wire.
Route = tuple[Scope, bytes]
# Number, time, route, flags, sequence and acknowledgement number, data, and bytes cut from it.
Segment = tuple[int, float | None, Route, int, int, int, bytes, int]

_TCP, _UDP, _GRE, _IP_IN_IP = 6, 17, 47, (4, 41)
_IP6_OPTIONS, _IP6_FRAGMENT = (0, 43, 60), 44
_CARRY_TCP = (_TCP, _UDP, _GRE, *_IP_IN_IP, *_IP6_OPTIONS)
_MORE_FRAGMENTS, _FRAGMENT_OFFSET = 0x2000, 0x1FFF
_IS_FRAGMENT = _MORE_FRAGMENTS | _FRAGMENT_OFFSET
_TCP_HEADER = struct.Struct(">4sIIBB")
# The usual frames, TCP right behind an IP header without options, are taken apart in one step.
# By link type: that step for IPv4 and IPv6, the EtherTypes it must find, and where IP starts.
_USUAL_FRAMES = {
    link: (
        struct.Struct(f">{header}BxH2xHxB2x12sIIBB").unpack_from,
        struct.Struct(f">{header}B3xHBx36sIIBB").unpack_from,
        *ethertypes,
        start,
    )
    for link, header, ethertypes, start in (
        *(
            (link, f"{at}x2s{start - at - 2}x", (b"\x08\x00", b"\x86\xdd"), start)
            for link, (at, start) in links.ETHERTYPE_LINKS.items()
        ),
        *((link, f"{start}x0s", (b"", b""), start) for link, start in links.IP_LINKS.items()),
    )
}
# A long header of version 1, version 2 or a draft; or any packet to or from port 443.
_QUIC = re.compile(
    rb".{8}[\xc0-\xff](?:\0\0\0\x01|\x6b\x33\x43\xcf|\xff\0\0)|(?:..)?\x01\xbb", re.DOTALL
)

QUIC = (
    "the capture holds QUIC (HTTP/3), which is not read; record behind the proxy that ends it, "
    "or have the client use TCP"
)
_DAMAGED = "the packet is damaged, or cut off inside its headers"
_INCOMPLETE = (
    "fragments of this IP packet are missing; a capture filter on ports keeps only the first"
)
_NOT_TCP = "Packets that are not TCP, and were passed over: {}."


def reverse(ends: bytes) -> bytes:
    """The addresses and ports of the other direction."""
    size = len(ends) // 2 - 2
    return ends[size:-4] + ends[:size] + ends[-2:] + ends[-4:-2]


class Packets:
    """What cannot be read is reported to `reading`. The attributes tell what was met."""

    def __init__(self, reading: Reading) -> None:
        self.has_other = self.has_quic = self.is_cut_short = False
        self._reading = reading
        self._fragments = Fragments(lambda number: self._skip(_INCOMPLETE, number))
        self._number = 0
        self._time: float | None = None

    def segments(self, runs: Iterable[list[Frame]]) -> Iterator[Segment]:
        for run in runs:
            yield from self._segments_in(run)
        self._fragments.finish()

    def _segments_in(self, frames: list[Frame]) -> list[Segment]:
        usual_frames = _USUAL_FRAMES
        segments: list[Segment] = []
        for frame in frames:
            number, time, link, data, _ = frame
            try:
                as_ipv4, as_ipv6, ipv4, ipv6, start = usual_frames[link]
                kind, version, size, split, protocol, ends, seq, ack, words, flags = as_ipv4(data)
                if version == 0x45:
                    is_usual = kind == ipv4 and not split & _IS_FRAGMENT
                    at, end = start + 20, start + size
                else:
                    kind, version, size, protocol, ends, seq, ack, words, flags = as_ipv6(data)
                    is_usual = kind == ipv6 and version >> 4 == 6
                    at, end = start + 40, start + 40 + size
            except (KeyError, struct.error):
                is_usual = False
            if is_usual and protocol == _TCP and words >= 0x50:
                at += words >> 4 << 2
                if at <= end <= len(data):
                    segments.append((number, time, ((), ends), flags, seq, ack, data[at:end], 0))
                    continue
            if segment := self._any_segment(frame):
                segments.append(segment)
        return segments

    def _any_segment(self, frame: Frame) -> Segment | None:
        self._number, self._time, link, data, lost = frame
        try:
            if link not in links.LINK_LAYERS:
                raise _UnreadableError(f"link type {link} is not read")
            return self._from_ip((), links.LINK_LAYERS[link](data), lost, 0)
        except (IndexError, struct.error):
            reason = _DAMAGED
        except _UnreadableError as error:
            reason = str(error)
        self._skip(reason, self._number)
        return None

    def _from_ip(self, scope: Scope, inner: links.Inner, lost: int, depth: int) -> Segment | None:
        if inner is None:
            self._pass_over()
            return None
        if depth > limits.MAX_TUNNEL_DEPTH:
            raise _UnreadableError(f"the packet is in more than {limits.MAX_TUNNEL_DEPTH} tunnels")
        scope, packet = scope + inner[0], inner[1]
        if packet[0] >> 4 == 4:
            protocol, start, end = packet[9], (packet[0] & 15) * 4, u16(packet, 2)
            hosts, name, split = packet[12:20], packet[4:6], u16(packet, 6)
            offset, has_more = (split & _FRAGMENT_OFFSET) * 8, split & _MORE_FRAGMENTS
        elif packet[0] >> 4 == 6:
            protocol, start = _after_options(packet[6], packet, 40)
            end = u16(packet, 4) and u16(packet, 4) + 40
            hosts, name, offset, has_more = packet[8:40], b"", 0, 0
            if protocol == _IP6_FRAGMENT:
                name, split = packet[start + 4 : start + 8], u16(packet, start + 2)
                protocol, start, offset, has_more = packet[start], start + 8, split & ~7, split & 1
        else:
            raise _UnreadableError(_DAMAGED)
        # With segmentation offload, Windows and Linux's BIG TCP leave the length at zero.
        end = end or len(packet) + lost
        if not 20 <= start <= end:
            raise _UnreadableError(_DAMAGED)
        payload, size = packet[start:end], end - start
        if (offset or has_more) and protocol in _CARRY_TCP:
            fragment = Fragment(offset, size, not has_more, payload)
            return self._from_fragment(scope, hosts, protocol, name, fragment, depth)
        return self._from_payload(scope, hosts, protocol, payload, size, depth)

    def _from_fragment(
        self, scope: Scope, hosts: bytes, protocol: int, name: bytes, fragment: Fragment, depth: int
    ) -> Segment | None:
        key = scope, hosts, protocol, name
        if whole := self._fragments.add(key, fragment, self._number, self._time or 0):
            return self._from_payload(scope, hosts, protocol, *whole, depth)
        if fragment.offset:
            return None
        # The rest may never come, so the first fragment passes for a shorter segment meanwhile.
        try:
            first = self._from_payload(scope, hosts, protocol, fragment.data, fragment.size, depth)
        except (IndexError, struct.error, _UnreadableError):
            return None
        if first is None:
            self._fragments.ignore(key)
            return None
        number, time, route, flags, sequence, acknowledged, data, _ = first
        return number, time, route, flags & ~FIN, sequence, acknowledged, data, 0

    def _from_payload(
        self, scope: Scope, hosts: bytes, protocol: int, payload: bytes, size: int, depth: int
    ) -> Segment | None:
        if protocol in _IP6_OPTIONS and len(hosts) > 8:
            protocol, start = _after_options(protocol, payload, 0)
            payload, size = payload[start:], size - start
        if protocol == _TCP:
            ports, sequence, acknowledged, words, flags = _TCP_HEADER.unpack_from(payload)
            start = (words >> 4) * 4
            if not 20 <= start <= len(payload):
                raise _UnreadableError(_DAMAGED)
            data, route = payload[start:], (scope, hosts + ports)
            lost = size - start - len(data)
            self.is_cut_short |= lost > 0
            return self._number, self._time, route, flags, sequence, acknowledged, data, lost
        inner = None
        if protocol == _UDP:
            if tunnel := links.UDP_TUNNELS.get(u16(payload, 2)):
                inner = tunnel(payload)
            elif not self.has_quic and _QUIC.match(payload):
                self.has_quic = True
                self._reading.note(f"{QUIC[0].upper()}{QUIC[1:]}.")
        elif protocol == _GRE:
            inner = links.gre(payload)
        elif protocol in _IP_IN_IP:
            inner = (), payload
        return self._from_ip(scope, inner, size - len(payload), depth + 1)

    def _pass_over(self) -> None:
        self.has_other = True
        self._reading.count(_NOT_TCP)

    def _skip(self, reason: str, number: int) -> None:
        self._reading.skip(reason, Position(self._reading.path, number, "packet"))


class _UnreadableError(Exception):
    """Apart from `WafsimError`, which a strict reading raises for an earlier packet."""


def _after_options(protocol: int, packet: bytes, start: int) -> tuple[int, int]:
    while protocol in _IP6_OPTIONS:
        protocol, start = packet[start], start + (packet[start + 1] + 1) * 8
    return protocol, start
