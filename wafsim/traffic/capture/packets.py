"""Finds the TCP segment in a captured frame. Checksums, often offloaded, are ignored."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import dpkt

from wafsim.model.errors import WafsimError

FIN, SYN, RST, ACK = dpkt.tcp.TH_FIN, dpkt.tcp.TH_SYN, dpkt.tcp.TH_RST, dpkt.tcp.TH_ACK

_IP_TYPES = (dpkt.ethernet.ETH_TYPE_IP, dpkt.ethernet.ETH_TYPE_IP6)
_VLAN_TYPES = (0x8100, 0x88A8, 0x9100, 0x9200)
_MPLS_AND_PPPOE_TYPES = (0x8847, 0x8848, 0x8864)
_NFLOG_PAYLOAD = 9
_IP6_OPTIONS = (dpkt.ip.IP_PROTO_HOPOPTS, dpkt.ip.IP_PROTO_ROUTING, dpkt.ip.IP_PROTO_DSTOPTS)
_TUNNEL_PROTOCOLS = (dpkt.ip.IP_PROTO_IPIP, dpkt.ip.IP_PROTO_IP6, dpkt.ip.IP_PROTO_GRE)
_VXLAN_AND_GENEVE_PORTS = (4789, 8472, 6081)

_DAMAGED = "the packet is damaged, or cut off inside its headers"
_FRAGMENT = "the packet is an IP fragment, and fragments are not reassembled"
_TUNNEL = "the packet is tunnelled (VXLAN, Geneve, GRE, IP in IP, MPLS or PPPoE), which is not read"

Address = tuple[bytes, int]
Vlans = tuple[int, ...]


class Frame(NamedTuple):
    """`lost` counts the bytes that the snapshot length cut from the end of `data`."""

    number: int
    time: float | None
    link_type: int
    data: bytes
    lost: int


class Segment(NamedTuple):
    """`lost` counts the bytes that followed `data` on the wire but were not captured."""

    vlans: Vlans
    source: Address
    destination: Address
    flags: int
    sequence: int
    acknowledged: int
    data: bytes
    lost: int


def tcp_segment(frame: Frame) -> Segment | None:
    """None for a frame of another protocol. Raises `WafsimError` for one that cannot be read."""
    unwrap = _LINK_LAYERS.get(frame.link_type)
    if unwrap is None:
        raise WafsimError(f"link type {frame.link_type} is not read")
    try:
        unwrapped = unwrap(frame.data)
        return None if unwrapped is None else _from_ip(*unwrapped, frame.lost)
    except (dpkt.UnpackError, IndexError):
        raise WafsimError(_DAMAGED) from None


def _from_ip(vlans: Vlans, packet: bytes, frame_lost: int) -> Segment | None:
    if packet[0] >> 4 == 4:
        protocol, start, end = packet[9], (packet[0] & 15) * 4, _u16(packet, 2)
        source, destination = packet[12:16], packet[16:20]
        is_fragment = bool(_u16(packet, 6) & (dpkt.ip.IP_MF | dpkt.ip.IP_OFFMASK))
    elif packet[0] >> 4 == 6:
        protocol, start, end = packet[6], 40, _u16(packet, 4) and _u16(packet, 4) + 40
        source, destination = packet[8:24], packet[24:40]
        while protocol in _IP6_OPTIONS:
            protocol, start = packet[start], start + (packet[start + 1] + 1) * 8
        if is_fragment := protocol == dpkt.ip.IP_PROTO_FRAGMENT:
            protocol = packet[start]
    else:
        raise WafsimError(_DAMAGED)
    if protocol != dpkt.ip.IP_PROTO_TCP:
        is_udp = protocol == dpkt.ip.IP_PROTO_UDP and not is_fragment
        if protocol in _TUNNEL_PROTOCOLS or (
            is_udp and _u16(packet, start + 2) in _VXLAN_AND_GENEVE_PORTS
        ):
            raise WafsimError(_TUNNEL)
        return None
    if is_fragment:
        raise WafsimError(_FRAGMENT)
    # With segmentation offload, Windows and Linux's BIG TCP leave the length at zero.
    end = end or len(packet) + frame_lost
    tcp = dpkt.tcp.TCP(packet[start:end])
    lost = end - start - tcp.off * 4 - len(tcp.data)
    if start < 20 or lost < 0:
        raise WafsimError(_DAMAGED)
    ends = (source, tcp.sport), (destination, tcp.dport)
    return Segment(vlans, *ends, tcp.flags, tcp.seq, tcp.ack, tcp.data, lost)


def _u16(data: bytes, at: int) -> int:
    return data[at] << 8 | data[at + 1]


_Unwrap = Callable[[bytes], tuple[Vlans, bytes] | None]


def _with_ethertype(type_at: int, header_length: int) -> _Unwrap:
    def unwrap(frame: bytes) -> tuple[Vlans, bytes] | None:
        ethertype, start = _u16(frame, type_at), header_length
        vlans = []
        while ethertype in _VLAN_TYPES:
            if vlan := _u16(frame, start) & 0xFFF:  # VLAN 0 carries only a priority.
                vlans.append(vlan)
            ethertype, start = _u16(frame, start + 2), start + 4
        if ethertype in _MPLS_AND_PPPOE_TYPES:
            raise WafsimError(_TUNNEL)
        return (tuple(vlans), frame[start:]) if ethertype in _IP_TYPES else None

    return unwrap


def _after(header_length: int) -> _Unwrap:
    return lambda frame: ((), frame[header_length:])


def _nflog(frame: bytes) -> tuple[Vlans, bytes] | None:
    at = 4
    while at + 4 <= len(frame):
        # Attributes are in the byte order of the capturing host. Their types are all below 256.
        order: Literal["little", "big"] = "little" if frame[at + 2] else "big"
        length = int.from_bytes(frame[at : at + 2], order)
        if length < 4:
            raise WafsimError(_DAMAGED)
        if int.from_bytes(frame[at + 2 : at + 4], order) == _NFLOG_PAYLOAD:
            return (), frame[at + 4 : at + length]
        at += (length + 3) & ~3
    return None


# The numbers are those in files. dpkt's constants for some of them depend on the platform.
_LINK_LAYERS: dict[int, _Unwrap] = {
    0: _after(4),  # BSD loopback
    1: _with_ethertype(12, 14),  # Ethernet
    12: _after(0),  # raw IP, as old libpcap numbers it
    14: _after(0),  # raw IP on OpenBSD
    101: _after(0),  # raw IP
    108: _after(4),  # OpenBSD loopback
    113: _with_ethertype(14, 16),  # Linux cooked v1
    228: _after(0),  # IPv4
    229: _after(0),  # IPv6
    239: _nflog,
    276: _with_ethertype(0, 20),  # Linux cooked v2
}
