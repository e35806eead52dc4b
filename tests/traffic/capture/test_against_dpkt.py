"""Packets are taken apart by hand for speed. dpkt must find the same segments in real captures."""

import struct

import dpkt
import pytest

from tests.needs import shared
from wafsim.traffic.capture.packets import Packets
from wafsim.traffic.reading import Reading

LINK_LAYERS = {
    dpkt.pcap.DLT_NULL: dpkt.loopback.Loopback,
    dpkt.pcap.DLT_EN10MB: dpkt.ethernet.Ethernet,
    dpkt.pcap.DLT_LINUX_SLL: dpkt.sll.SLL,
    dpkt.pcap.DLT_LINUX_SLL2: dpkt.sll2.SLL2,
}


@pytest.mark.parametrize(
    "name",
    [
        "recordings/pcap/any-sll1.pcap",
        "recordings/pcap/any-sll2.pcap",
        "recordings/pcap/ipv6.pcap",
        "public/pcaps/keepalive-browser.pcap",
        "public/pcaps/vlan-same-tuple.pcap",
        "public/pcaps/ipv6.pcap",
        "public/pcaps/http2-prior-knowledge.pcap",
    ],
)
def test_the_same_segments(name):
    with shared(name).open("rb") as file:
        reader = dpkt.pcap.Reader(file)
        link = reader.datalink()
        frames = [(number, 0.0, link, data, 0) for number, (_, data) in enumerate(reader, 1)]
    expected = []
    for number, _, _, data, _ in frames:
        ip = LINK_LAYERS[link](data).data
        if isinstance(tcp := getattr(ip, "data", None), dpkt.tcp.TCP):
            ends = ip.src + ip.dst + struct.pack(">HH", tcp.sport, tcp.dport)
            expected.append((number, ends, tcp.flags & 0xFF, tcp.seq, tcp.ack, tcp.data))
    found = [
        (number, ends, flags, sequence, acknowledged, data)
        for number, _, (_, ends), flags, sequence, acknowledged, data, _ in Packets(
            Reading(name)
        ).segments([frames])
    ]
    assert expected
    assert found == expected
