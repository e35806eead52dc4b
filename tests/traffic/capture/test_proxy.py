import random
import struct

import pytest

from tests.traffic import wire
from tests.traffic.fuzzing import ROUNDS, count_exchanges, damaged
from tests.traffic.http2.peers import CLIENT_START, SERVER_START, Peer
from tests.traffic.support import outline, skips
from tests.traffic.talking import talk_through
from tests.traffic.tls.sessions import Site
from tests.traffic.wire import Flow, get

V4, V6 = ("203.0.113.7", 5555, "192.0.2.1", 443), ("2001:db8::7", 5555, "2001:db8::1", 443)
OWN = "10.0.0.1", 1, "10.0.0.2", 80


def version_2(command, family, ends=None, rest=b""):
    if ends:
        rest = wire.packed(ends[0]) + wire.packed(ends[2]) + struct.pack(">HH", *ends[1::2]) + rest
    return b"\r\n\r\n\0\r\nQUIT\n" + struct.pack(">BBH", command, family, len(rest)) + rest


HEADERS = {
    "1, IPv4": (b"PROXY TCP4 203.0.113.7 192.0.2.1 5555 443\r\n", V4),
    "1, IPv6": (b"PROXY TCP6 2001:DB8:0::7 2001:db8::1 5555 443\r\n", V6),
    "1, mapped": (b"PROXY TCP6 ::ffff:203.0.113.7 ::ffff:192.0.2.1 5555 443\r\n", V4),
    "1, unknown": (b"PROXY UNKNOWN anything\r\n", OWN),
    "2, IPv4": (version_2(0x21, 0x11, V4), V4),
    "2, IPv6 with TLVs": (version_2(0x21, 0x21, V6, b"\x02\0\x02\r\n\x04\x01\0" + bytes(256)), V6),
    "2, local": (version_2(0x20, 0x11, V4), OWN),
    "2, unspecified": (version_2(0x21, 0), OWN),
    "2, unix": (version_2(0x21, 0x31, rest=bytes(216)), OWN),
    "two proxies": (version_2(0x21, 0x21, V6) + version_2(0x21, 0x11, V4), V4),
}


def ends(exchange):
    return exchange.client, exchange.client_port, exchange.server, exchange.server_port


@pytest.mark.parametrize("step", [1, 10**9])
@pytest.mark.parametrize("name", HEADERS)
def test_the_header_names_the_ends_of_every_request(name, step):
    header, expected = HEADERS[name]
    exchanges = talk_through(step, header + get(b"/a") + get(b"/b"), wire.OK * 2)
    assert outline(exchanges) == [(b"/a", 200), (b"/b", 200)]
    assert [ends(each) for each in exchanges] == [expected] * 2


@pytest.mark.parametrize("start", [0, 3], ids=["handshake", "no handshake"])
@pytest.mark.parametrize("name", ["1, IPv4", "2, IPv4"])
def test_before_each_protocol(load, tmp_path, name, start):
    header, site = HEADERS[name][0], Site(tmp_path)
    http2 = CLIENT_START + Peer().get(1, "/"), SERVER_START + Peer().answer(1)
    packets = Flow(1).whole(header + get(b"/"))[start:]
    packets += Flow(2).whole(header + http2[0], http2[1])[start:]
    packets += site.connect(Flow(3), prefix=header).whole(get(b"/"))[start:]
    packets += site.connect(Flow(4), prefix=header).whole(*http2)[start:]
    exchanges, recording = load(wire.pcap(packets), keylogs=(str(site.keylog),))
    assert [(ends(each), each.response.status) for each in exchanges] == [(V4, 200)] * 4
    assert (recording.skips, recording.notes) == ([], [])


@pytest.mark.parametrize(
    "header",
    [
        b"PROXY TCP4 203.0.113.7 192.0.2.1 5555\r\n",
        b"PROXY TCP4 203.0.113.777 192.0.2.1 5555 443\r\n",
        b"PROXY TCP4 203.0.113.7 192.0.2.1 65536 443\r\n",
        version_2(0x21, 0x11, rest=b"short"),
        version_2(0x31, 0x11, V4),
    ],
)
def test_a_malformed_header_is_counted_and_the_request_kept(load, header):
    (exchange,), recording = load(wire.pcap(Flow(1, to=80).whole(header + get(b"/"))))
    assert (exchange.method, ends(exchange), exchange.response.status) == (b"GET", OWN, 200)
    ((reason, number, _),) = skips(recording)
    assert ("PROXY" in reason, number) == (True, 4)


def test_a_request_with_the_method_proxy_is_a_request():
    (exchange,) = talk_through(1, b"PROXY / HTTP/1.1\r\n\r\n")
    assert exchange.method == b"PROXY"


def test_damaged_headers(load):
    chance, headers = random.Random(7), [header for header, _ in HEADERS.values()]
    flows = (
        Flow().whole(damaged(chance.choice(headers), chance) + get(b"/")) for _ in range(ROUNDS)
    )
    assert sum(count_exchanges(load, wire.pcap(packets)) for packets in flows) > 0
