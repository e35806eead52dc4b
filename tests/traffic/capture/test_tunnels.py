"""Mirrored traffic: tunnels, virtual networks and IP fragments."""

import random
import struct
import subprocess

import pytest

from tests.needs import program
from tests.traffic import wire
from tests.traffic.fuzzing import ROUNDS, count_exchanges, damaged
from tests.traffic.support import outline, read, skips
from tests.traffic.wire import V4, V6, Flow, answer, ethernet, ethertype, get, post, udp, vxlan
from wafsim.model.errors import WafsimError
from wafsim.traffic.capture import limits

BODY = bytes(range(200)) * 3


def outer(protocol, payload):
    return wire.ip_packet(V4, protocol, payload)


TUNNELS = {
    "vxlan": vxlan,
    "vxlan of linux, over ipv6": lambda ip: vxlan(ip, port=8472, hosts=V6),
    "vxlan twice": lambda ip: vxlan(vxlan(ip)),
    "geneve": lambda ip: udp(6081, b"\0\0\x65\x58\0\0\x01\0" + ethernet(ip)),
    "geneve with options": lambda ip: udp(
        6081, b"\x02\0" + ethertype(ip) + bytes(4) + b"\x01\x08\x03\x01abcd" + ip
    ),
    "gre": lambda ip: outer(47, b"\0\0" + ethertype(ip) + ip),
    "gre with every field": lambda ip: outer(47, b"\xb0\0\x65\x58" + bytes(12) + ethernet(ip)),
    "erspan 1": lambda ip: outer(47, b"\0\0\x88\xbe" + ethernet(ip)),
    "erspan 2": lambda ip: outer(
        47, b"\x10\0\x88\xbe\0\0\0\x01\x10\0\0\x05" + bytes(4) + ethernet(ip)
    ),
    "erspan 3": lambda ip: outer(47, b"\x10\0\x22\xeb\0\0\0\x01\x20" + bytes(11) + ethernet(ip)),
    "ip in ip": lambda ip: outer(41 if ip[0] >> 4 == 6 else 4, ip),
    "mpls": lambda ip: outer(47, b"\0\0\x88\x47\0\x10\0\x40\0\x10\x11\x40" + ip),
    "pppoe": lambda ip: outer(
        47,
        b"\0\0\x65\x58"
        + bytes(12)
        + b"\x88\x64\x11\0\0\x01"
        + (len(ip) + 2).to_bytes(2)
        + (b"\0\x57" if ip[0] >> 4 == 6 else b"\0\x21")
        + ip,
    ),
}


def fragments(ip, size, name=1):
    is_ipv6 = ip[0] >> 4 == 6
    head, payload = (ip[:40], ip[40:]) if is_ipv6 else (ip[:20], ip[20:])
    if len(payload) <= size:
        return [ip]
    pieces = []
    for at in range(0, len(payload), size):
        piece, more = payload[at : at + size], at + size < len(payload)
        if is_ipv6:
            piece = struct.pack(">BxHI", head[6], at | more, name) + piece
            pieces.append(head[:4] + struct.pack(">HB", len(piece), 44) + head[7:] + piece)
        else:
            fields = struct.pack(">HHH", 20 + len(piece), name, more << 13 | at // 8)
            pieces.append(head[:2] + fields + head[8:] + piece)
    return pieces


def raw(packets, **options):
    return wire.pcap(packets, link=101, **options)


def through_each_tunnel():
    return [
        wrap(packet.ip())
        for port, wrap in enumerate(TUNNELS.values(), 40000)
        for hosts in (("10.0.0.1", "10.0.0.2"), ("fd00::1", "fd00::2"))
        for packet in Flow(port, hosts=hosts).whole(get(b"/%d" % port))
    ]


def test_tunnels_give_what_tshark_finds_in_them(tmp_path):
    (path := tmp_path / "capture").write_bytes(raw(through_each_tunnel()))
    exchanges, recording = read(path)
    assert (len(exchanges), recording.skips, recording.notes) == (2 * len(TUNNELS), [], [])
    assert {each.client for each in exchanges} == {"10.0.0.1", "fd00::1"}
    command = [program("tshark", "tshark"), "-nr", path, "-Y", "http.request", "-Tfields"]
    command += ["-dudp.port==8472,vxlan", "-eframe.number", "-ehttp.request.uri"]
    rows = subprocess.run(command, check=True, capture_output=True).stdout.splitlines()
    assert [b"%d\t%s" % (each.position.number, each.uri) for each in exchanges] == rows


def test_networks_keep_equal_connections_apart(load):
    one, two = Flow().whole(get(b"/1")), Flow().whole(get(b"/2"), answer(404))
    packets = [
        vxlan(each.ip(), n) for pair in zip(one, two, strict=True) for n, each in enumerate(pair)
    ]
    assert outline(load(raw(packets))[0]) == [(b"/1", 200), (b"/2", 404)]


@pytest.mark.parametrize("start", [0, 3], ids=["handshake", "mid-connection"])
@pytest.mark.parametrize("networks", [(1, 2), (1, None), (None, 2)])
def test_each_direction_may_have_its_own_network(load, networks, start):
    def mirrored(packet):
        network = networks[packet.source[1] == 8080]
        return vxlan(packet.ip(), network) if network else packet.ip()

    packets = Flow().whole(get(b"/a"))[start:] + Flow(first=(2**30, 2**30)).whole(
        get(b"/b"), answer(404)
    )
    exchanges, recording = load(raw(map(mirrored, packets)))
    assert outline(exchanges) == [(b"/a", 200), (b"/b", 404)]
    assert (recording.skips, recording.notes) == ([], [])


def test_another_network_with_other_numbers_is_another_connection(load):
    asked = Flow().client(get(b"/a"))[0]
    answered = Flow(first=(2**30, 2**30)).server(answer(500))[0]
    assert outline(load(raw([vxlan(asked.ip(), 1), vxlan(answered.ip(), 2)]))[0]) == [(b"/a", None)]


def test_a_mirror_that_cuts_packets(load):
    packets = [vxlan(each.ip()[:200]) for each in Flow().whole(post(b"/", BODY))]
    (exchange,), _ = load(raw(packets))
    assert (exchange.mark("body"), exchange.response.status) == ("truncated", 200)
    assert exchange.body == BODY[: len(exchange.body)] != b""


@pytest.mark.parametrize("wrap", [bytes, vxlan, lambda ip: vxlan(ip, hosts=V6)], ids=range(3))
@pytest.mark.parametrize("hosts", [V4, V6])
@pytest.mark.parametrize(("size", "names"), [(8, range(9)), (160, range(9)), (160, [0] * 9)])
def test_fragments_in_any_order_and_twice(load, wrap, hosts, size, names):
    chance, packets = random.Random(size), []
    for name, packet in zip(
        names, Flow(hosts=hosts).whole(post(b"/", BODY), answer(200, BODY)), strict=False
    ):
        pieces = fragments(wrap(packet.ip()), size, name)
        packets += chance.sample(pieces * 2, 2 * len(pieces)) if any(names) else pieces
    (exchange,), recording = load(raw(packets))
    assert (exchange.body, exchange.response.body) == (BODY, BODY)
    assert not any(names) or (recording.skips, recording.notes) == ([], [])


def test_a_first_fragment_alone_gives_the_start_of_its_request(load):
    packets = [fragments(vxlan(each.ip()), 400)[0] for each in Flow().whole(post(b"/", BODY))]
    (exchange,), recording = load(raw(packets))
    assert (exchange.mark("body"), exchange.response.status) == ("truncated", 200)
    assert exchange.body == BODY[: len(exchange.body)] != b""
    ((reason, number, count),) = skips(recording)
    assert ("fragments" in reason, number, count) == (True, 4, 1)


def test_fragments_that_the_capture_cut(load):
    packets = [
        piece for each in Flow().whole(post(b"/", BODY)) for piece in fragments(each.ip(), 400)
    ]
    (exchange,), recording = load(raw(packets, snaplen=300))
    assert (exchange.mark("body"), recording.skips) == ("truncated", [])
    assert exchange.body == BODY[: len(exchange.body)] != b""


@pytest.mark.parametrize(
    ("limit", "value"),
    [("MAX_FRAGMENTED_PACKETS", 1), ("MAX_FRAGMENTS", 1), ("FRAGMENT_SECONDS", 0)],
)
def test_limits_on_fragments(load, monkeypatch, limit, value):
    one, two = (fragments(Flow(n).client(post(b"/", BODY))[0].ip(), 400, n) for n in (1, 2))
    capture = raw([one[0], two[0], one[1], two[1]])
    assert [each.body for each in load(capture)[0]] == [BODY, BODY]
    monkeypatch.setattr(limits, limit, value)
    assert [each.mark("body") for each in load(capture)[0]] == ["truncated", "truncated"]


def test_fragments_of_another_protocol_are_no_loss(load):
    packets = [fragments(udp(53, BODY), 400)[0], Flow().client(get(b"/"))[0].ip()]
    assert load(raw(packets))[1].skips == []


def test_endless_tunnels_are_refused(load):
    packet = Flow().client(get(b"/"))[0].ip()
    for _ in range(2000):
        packet = outer(4, packet)
    with pytest.raises(WafsimError, match="more than 8 tunnels"):
        load(raw([packet]))


@pytest.mark.parametrize(("port", "payload"), [(8443, b"\xc3\0\0\0\x01\x08"), (443, b"\x41abc")])
def test_quic_is_pointed_out(load, port, payload):
    with pytest.raises(WafsimError, match=r"QUIC \(HTTP/3\)"):
        load(raw([udp(port, payload)]))
    _, recording = load(raw([udp(port, payload), *(each.ip() for each in Flow().whole(get(b"/")))]))
    assert "QUIC" in recording.notes[0]


def test_damaged_tunnels_and_fragments(load):
    chance, found = random.Random(6), 0
    packets = [piece for ip in through_each_tunnel()[3::8] for piece in [ip, *fragments(ip, 64)]]
    for _ in range(ROUNDS):
        at = chance.randrange(len(packets))
        chosen = [
            damaged(each, chance) if chance.random() < 0.5 else each
            for each in packets[at : at + 12]
        ]
        found += count_exchanges(load, raw(chosen, snaplen=chance.choice([70, 9999])))
    assert found > 0
