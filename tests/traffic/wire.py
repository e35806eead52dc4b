"""Writes captures for tests, packet by packet."""

import ipaddress
import struct
from dataclasses import dataclass, replace
from functools import lru_cache

FIN, SYN, RST, ACK = 1, 2, 4, 16
V4, V6 = ("192.0.2.1", "192.0.2.2"), ("2001:db8::1", "2001:db8::2")
START = 1_700_000_000
OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"


def get(uri):
    return b"GET %s HTTP/1.1\r\nHost: shop.example\r\n\r\n" % uri


def post(uri, body):
    head = b"POST %s HTTP/1.1\r\nHost: shop.example\r\nContent-Length: %d\r\n\r\n"
    return head % (uri, len(body)) + body


def answer(status, body=b""):
    return b"HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n%s" % (status, len(body), body)


@lru_cache
def packed(address):
    return ipaddress.ip_address(address).packed


def ip_packet(hosts, protocol, payload):
    ends = packed(hosts[0]) + packed(hosts[1])
    if len(ends) == 32:
        return struct.pack(">IHBB", 6 << 28, len(payload), protocol, 64) + ends + payload
    return struct.pack(">BxHIBBH", 0x45, 20 + len(payload), 0, 64, protocol, 0) + ends + payload


@dataclass(frozen=True)
class Packet:
    source: tuple
    destination: tuple
    flags: int
    seq: int
    ack: int
    data: bytes = b""

    def part(self, start, end):
        return replace(self, seq=self.seq + start, data=self.data[start:end])

    def ip(self):
        ports = self.source[1], self.destination[1]
        numbers = self.seq % 2**32, self.ack % 2**32
        tcp = struct.pack(">HHIIBBHI", *ports, *numbers, 5 << 4, self.flags, 65535, 0) + self.data
        return ip_packet((self.source[0], self.destination[0]), 6, tcp)


class Flow:
    """A connection that numbers its packets as TCP would. Each method returns a list of them."""

    def __init__(self, port=40000, first=(1000, 5000), hosts=("10.0.0.1", "10.0.0.2"), to=8080):
        self._ends = (hosts[0], port), (hosts[1], to)
        self._next = list(first)

    def _packet(self, side, flags, data=b""):
        ack = self._next[1 - side] if flags & ACK else 0
        packet = Packet(self._ends[side], self._ends[1 - side], flags, self._next[side], ack, data)
        self._next[side] += len(data) + bool(flags & (SYN | FIN))
        return packet

    def open(self):
        return [self._packet(0, SYN), self._packet(1, SYN | ACK), self._packet(0, ACK)]

    def client(self, *segments):
        return [self._packet(0, ACK, data) for data in segments]

    def server(self, *segments):
        return [self._packet(1, ACK, data) for data in segments]

    def talk(self, request, response=OK):
        return self.client(request) + self.server(response)

    def close(self):
        return [self._packet(1, FIN | ACK), self._packet(0, FIN | ACK), self._packet(1, ACK)]

    def reset(self):
        return [self._packet(1, RST | ACK)]

    def whole(self, request, response=OK):
        return self.open() + self.talk(request, response) + self.close()


def segmented(packets, size):
    """With at most `size` bytes of data in each."""
    return [
        packet.part(start, start + size)
        for packet in packets
        for start in range(0, len(packet.data) or 1, size)
    ]


def ethertype(ip):
    return b"\x86\xdd" if ip[0] >> 4 == 6 else b"\x08\x00"


def ethernet(ip):
    return bytes(range(12)) + ethertype(ip) + ip


def udp(port, payload, hosts=V4):
    return ip_packet(hosts, 17, struct.pack(">HHHH", 50000, port, 8 + len(payload), 0) + payload)


def vxlan(ip, network=7, port=4789, hosts=V4):
    return udp(port, b"\x08\0\0\0" + network.to_bytes(3) + b"\0" + ethernet(ip), hosts)


def pcap(packets, *, link=1, wrap=ethernet, order="<", step=0.001, snaplen=2**18):
    """`packets` may hold ready-made frames, as bytes. They are `step` seconds apart."""
    records = [struct.pack(order + "IHHIIII", 0xA1B2C3D4, 2, 4, 0, 0, snaplen, link)]
    for index, packet in enumerate(packets):
        frame = packet if isinstance(packet, bytes) else wrap(packet.ip())
        time = divmod(START * 10**6 + round(index * step * 10**6), 10**6)
        kept = frame[:snaplen]
        records.append(struct.pack(order + "IIII", *time, len(kept), len(frame)) + kept)
    return b"".join(records)


def block(kind, body, order="<"):
    body += bytes(-len(body) % 4)
    length = struct.pack(order + "I", len(body) + 12)
    return struct.pack(order + "I", kind) + length + body + length


def section(order="<"):
    return block(0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1), order)


def interface(link, options=b"", order="<"):
    return block(1, struct.pack(order + "HHI", link, 0, 0) + options, order)


def enhanced(frame, index=0, ticks=0, order="<"):
    head = struct.pack(order + "IIIII", index, *divmod(ticks, 2**32), len(frame), len(frame))
    return block(6, head + frame, order)


def secrets(keylog):
    return block(10, struct.pack("<II", 0x544C534B, len(keylog)) + keylog)


def pcapng(packets, *, wrap=ethernet, step=0.001, before=b"", after=b""):
    """`before` and `after` are blocks."""
    blocks = (
        enhanced(wrap(packet.ip()), 0, START * 10**6 + round(index * step * 10**6))
        for index, packet in enumerate(packets)
    )
    return section() + interface(1) + before + b"".join(blocks) + after
