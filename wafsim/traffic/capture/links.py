"""Finds the IP packet behind the header of a link layer or a tunnel.

Each function raises `IndexError` where a header is cut off.
"""

from collections.abc import Callable
from typing import Literal

# The VLANs and virtual networks that a packet is in. They keep equal addresses and ports apart.
Scope = tuple[int, ...]
# None stands for another protocol than IP.
Inner = tuple[Scope, bytes] | None

IPV4, IPV6 = 0x0800, 0x86DD
_VLANS = (0x8100, 0x88A8, 0x9100, 0x9200)
_MPLS = (0x8847, 0x8848)
_PPPOE, _PPP_IP = 0x8864, (0x21, 0x57)
_ETHERNET, _ERSPAN_2, _ERSPAN_3 = 0x6558, 0x88BE, 0x22EB
_GRE_CHECKSUM, _GRE_KEY, _GRE_SEQUENCE = 0x80, 0x20, 0x10
_NFLOG_PAYLOAD = 9

# By link type: where the EtherType is, and where the header ends.
ETHERTYPE_LINKS = {
    1: (12, 14),  # Ethernet
    113: (14, 16),  # Linux cooked v1
    276: (0, 20),  # Linux cooked v2
}
# Those that carry only IP, and where it starts.
IP_LINKS = {
    0: 4,  # BSD loopback
    12: 0,  # raw IP, as old libpcap numbers it
    14: 0,  # raw IP on OpenBSD
    101: 0,  # raw IP
    108: 4,  # OpenBSD loopback
    228: 0,  # IPv4
    229: 0,  # IPv6
}


def u16(data: bytes, at: int) -> int:
    return data[at] << 8 | data[at + 1]


def _typed(ethertype: int, data: bytes, start: int, scope: Scope = ()) -> Inner:
    vlans = []
    while ethertype in _VLANS or ethertype == _ETHERNET:
        if ethertype == _ETHERNET:
            start += 10
        elif vlan := u16(data, start) & 0xFFF:  # VLAN 0 carries only a priority.
            vlans.append(vlan)
        ethertype, start = u16(data, start + 2), start + 4
    if ethertype in _MPLS:
        while not data[start + 2] & 1:
            start += 4
        start += 4
        is_ip = data[start] >> 4 in (4, 6)
    elif ethertype == _PPPOE:
        is_ip, start = u16(data, start + 6) in _PPP_IP, start + 8
    else:
        is_ip = ethertype in (IPV4, IPV6)
    return ((*scope, *vlans), data[start:]) if is_ip else None


def _with_ethertype(type_at: int, start: int) -> Callable[[bytes], Inner]:
    return lambda frame: _typed(u16(frame, type_at), frame, start)


def _after(start: int) -> Callable[[bytes], Inner]:
    return lambda frame: ((), frame[start:])


def _nflog(frame: bytes) -> Inner:
    at = 4
    while at + 4 <= len(frame):
        # Attributes are in the byte order of the capturing host. Their types are all below 256.
        order: Literal["little", "big"] = "little" if frame[at + 2] else "big"
        length = int.from_bytes(frame[at : at + 2], order)
        if length < 4:
            raise IndexError
        if int.from_bytes(frame[at + 2 : at + 4], order) == _NFLOG_PAYLOAD:
            return (), frame[at + 4 : at + length]
        at += (length + 3) & ~3
    return None


def _vxlan(datagram: bytes) -> Inner:
    if not datagram[8] & 0x08:
        return None
    return _typed(_ETHERNET, datagram, 16, (int.from_bytes(datagram[12:15]),))


def _geneve(datagram: bytes) -> Inner:
    if datagram[8] >> 6:
        return None
    start = 16 + 4 * datagram[8]
    return _typed(u16(datagram, 10), datagram, start, (int.from_bytes(datagram[12:15]),))


def gre(packet: bytes) -> Inner:
    flags, ethertype = packet[0], u16(packet, 2)
    start = 8 if flags & _GRE_CHECKSUM else 4
    scope: Scope = ()
    if flags & _GRE_KEY:
        # NVGRE varies the key's last byte from flow to flow.
        size = 3 if ethertype == _ETHERNET else 4
        scope, start = (int.from_bytes(packet[start : start + size]),), start + 4
    if flags & _GRE_SEQUENCE:
        start += 4
    if ethertype not in (_ERSPAN_2, _ERSPAN_3):
        return _typed(ethertype, packet, start, scope)
    # ERSPAN type I has the number of type II, but no sequence number and no header of its own.
    if ethertype == _ERSPAN_3 or flags & _GRE_SEQUENCE:
        scope += (u16(packet, start + 2) & 0x3FF,)
        start += 8 if ethertype == _ERSPAN_2 else 20 if packet[start + 11] & 1 else 12
    return _typed(_ETHERNET, packet, start, scope)


LINK_LAYERS: dict[int, Callable[[bytes], Inner]] = {
    239: _nflog,
    **{link: _after(start) for link, start in IP_LINKS.items()},
    **{link: _with_ethertype(*layout) for link, layout in ETHERTYPE_LINKS.items()},
}

# By destination port. Each takes the datagram with its UDP header.
UDP_TUNNELS: dict[int, Callable[[bytes], Inner]] = {
    4789: _vxlan,
    8472: _vxlan,  # Linux's default
    10800: _vxlan,  # Azure's Gateway Load Balancer has one port for each direction.
    10801: _vxlan,
    6081: _geneve,
}
