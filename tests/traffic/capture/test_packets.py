import struct
import subprocess

import pytest

from tests.needs import program
from tests.traffic import wire
from tests.traffic.support import read, skips
from tests.traffic.wire import V4, V6


def nflog(ip):
    family = 10 if ip[0] >> 4 == 6 else 2
    prefix = struct.pack("<HH", 5, 10) + bytes(4)
    return (
        bytes([family, 0, 0, 0])
        + prefix
        + struct.pack("<HH", 4 + len(ip), 9)
        + ip
        + bytes(-len(ip) % 4)
    )


def tagged(*tags):
    return lambda ip: bytes(12) + b"".join(tags) + wire.ethertype(ip) + ip


LINKS = {
    "ethernet with padding": (1, lambda ip: wire.ethernet(ip) + bytes(6)),
    "vlan": (1, tagged(b"\x81\x00\x00\x2a")),
    "qinq": (1, tagged(b"\x88\xa8\x00\x0a", b"\x81\x00\x00\x14")),
    "loopback": (0, lambda ip: struct.pack("<I", 30 if ip[0] >> 4 == 6 else 2) + ip),
    "raw": (101, bytes),
    "cooked v1": (113, lambda ip: struct.pack(">HHH8x", 0, 1, 6) + wire.ethertype(ip) + ip),
    "cooked v2": (276, lambda ip: wire.ethertype(ip) + struct.pack(">2xIHBB8x", 1, 1, 0, 6) + ip),
    "nflog": (239, nflog),
}


def capture(name):
    link, wrap = LINKS[name]
    packets = wire.Flow(hosts=V4).whole(wire.get(b"/4")) + wire.Flow(hosts=V6).whole(
        wire.get(b"/6")
    )
    return wire.pcap(packets, link=link, wrap=wrap)


@pytest.mark.parametrize("name", LINKS)
def test_link_layers(load, name):
    exchanges, recording = load(capture(name))
    assert [(each.uri, each.client, each.server, each.response.body) for each in exchanges] == [
        (b"/4", *V4, b"ok"),
        (b"/6", *V6, b"ok"),
    ]
    assert (exchanges[0].client_port, exchanges[0].server_port) == (40000, 8080)
    assert (recording.skips, recording.notes) == ([], [])


def test_tshark_finds_the_same_requests_in_a_merge_of_every_link_layer(tmp_path):
    tshark, mergecap = program("tshark", "tshark"), program("mergecap", "wireshark-common")
    for index, (link, wrap) in enumerate(LINKS.values()):
        flow = wire.Flow(40000 + index, (2**32 - 20, 7), V6 if index % 2 else V4)
        sent = wire.post(b"/post%d" % index, b"x" * 50)
        packets = flow.open() + flow.client(sent[:80], sent[80:]) + flow.server(wire.OK)
        packets += flow.talk(wire.get(b"/get%d" % index)) + flow.close()
        content = wire.pcap(packets, link=link, wrap=wrap, step=0.001 * (index + 1))
        (tmp_path / f"{index}.pcap").write_bytes(content)
    merged = tmp_path / "merged"
    subprocess.run([mergecap, "-w", merged, *sorted(tmp_path.glob("*.pcap"))], check=True)
    fields = ["tcp.srcport", "http.request.method", "http.request.uri", "http.content_length"]
    command = [tshark, "-nr", merged, "-Y", "http.request", "-Tfields", *(f"-e{f}" for f in fields)]
    rows = subprocess.run(command, check=True, capture_output=True).stdout.splitlines()
    exchanges, _ = read(merged)
    ours = [(e.client_port, e.method, e.uri, len(e.body)) for e in exchanges]
    theirs = [(int(p), m, uri, int(n or 0)) for p, m, uri, n in (row.split(b"\t") for row in rows)]
    assert len(ours) == 2 * len(LINKS)
    assert sorted(ours) == sorted(theirs)


def test_offloaded_packets_without_a_length(load):
    ip = wire.Flow().client(wire.get(b"/"))[0].ip()
    (exchange,), _ = load(wire.pcap([wire.ethernet(ip[:2] + bytes(2) + ip[4:])]))
    assert exchange.headers == ((b"Host", b"shop.example"),)


def test_ipv6_extension_headers(load):
    ip = wire.Flow(hosts=V6).client(wire.get(b"/"))[0].ip()
    head = ip[:4] + struct.pack(">HB", len(ip) - 40 + 8, 60) + ip[7:40]
    (exchange,), _ = load(wire.pcap([wire.ethernet(head + b"\x06" + bytes(7) + ip[40:])]))
    assert exchange.uri == b"/"


def test_unreadable_packets_are_counted_and_other_protocols_noted(load):
    ip = wire.Flow(1).client(wire.get(b"/"))[0].ip()
    dns = ip[:9] + b"\x11" + ip[10:22] + (53).to_bytes(2) + ip[24:]
    exchanges, recording = load(wire.pcap([wire.ethernet(each) for each in (dns, ip[:30], ip)]))
    assert len(exchanges) == 1
    assert skips(recording) == [("the packet is damaged, or cut off inside its headers", 2, 1)]
    assert "Packets that are not TCP, and were passed over: 1." in recording.notes
