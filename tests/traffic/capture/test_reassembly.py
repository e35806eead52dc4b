from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.traffic import wire
from tests.traffic.support import outline, skips
from tests.traffic.wire import Flow, answer, get, post
from wafsim.traffic.capture import limits

CHUNKED = b"PUT /c HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n1\r\nd\r\n0\r\n\r\n"
TURNS = [
    (post(b"/a", get(b"/not-a-request")), answer(201, answer(500))),
    (b"HEAD /b HTTP/1.1\r\n\r\n" + CHUNKED, wire.OK[:-2] + answer(202, b"yes")),
    (get(b"/d"), answer(404, b"no")),
]
EXPECTED = [
    (b"/a", get(b"/not-a-request"), 201, answer(500)),
    (b"/b", b"", 200, b""),
    (b"/c", b"abcd", 202, b"yes"),
    (b"/d", b"", 404, b"no"),
]
first_numbers = st.sampled_from([1000, 2**31 - 30, 2**32 - 30])


def split_and_repeated(data, packet):
    places = st.integers(0, len(packet.data))
    cuts = sorted({0, len(packet.data), *data.draw(st.lists(places, max_size=4))})
    overlaps = map(sorted, data.draw(st.lists(st.tuples(places, places), max_size=2)))
    return [packet.part(start, end) for start, end in [*pairwise(cuts), *overlaps]]


@given(st.data(), first_numbers, first_numbers, st.booleans())
def test_any_split_order_or_duplication_gives_the_same_requests(load, data, ours, theirs, has_syn):
    flow = Flow(first=(ours, theirs))
    handshake = flow.open()
    packets = [packet for turn in TURNS for packet in flow.talk(*turn)]
    packets = [part for packet in packets for part in split_and_repeated(data, packet)]
    packets += flow.close() + (handshake if has_syn else [])
    packets += data.draw(st.lists(st.sampled_from(packets), max_size=4))
    exchanges, recording = load(wire.pcap(data.draw(st.permutations(packets))))
    assert [(e.uri, e.body, e.response.status, e.response.body) for e in exchanges] == EXPECTED
    assert not any(exchange.provenance.truncated for exchange in exchanges)
    assert (recording.skips, recording.notes) == ([], [])


@given(st.data(), st.sampled_from([0.001, 1, 20]))
def test_whatever_is_lost_nothing_wrong_comes_out(load, data, step):
    flow = Flow()
    packets = flow.open()
    for number in range(5):
        sent, reply = (
            post(b"/%d" % number, b"%d" % number * 30),
            answer(200 + number % 4, b"%d" % number * 30),
        )
        packets += flow.client(sent[:30], sent[30:70], sent[70:]) + flow.server(
            reply[:20], reply[20:50], reply[50:]
        )
    packets += flow.close()
    lost = data.draw(st.sets(st.integers(0, len(packets) - 1), max_size=12))
    kept = [packet for index, packet in enumerate(packets) if index not in lost]
    exchanges, _ = load(wire.pcap(Flow(1).whole(get(b"/other")) + kept, step=step))
    numbers = [int(exchange.uri[1:]) for exchange in exchanges[1:]]
    assert numbers == [number for number in range(5) if 3 + 6 * number not in lost]
    for number, exchange in zip(numbers, exchanges[1:], strict=True):
        body = b"%d" % number * 30
        assert body.startswith(exchange.body)
        assert exchange.body == body or exchange.mark("body") != "recorded"
        if lost.isdisjoint(range(3 + 6 * number, 9 + 6 * number)):
            assert (exchange.body, exchange.response.body) == (body, body)
        if exchange.response:
            assert exchange.response.status == 200 + number % 4
            assert body.startswith(exchange.response.body)
            assert exchange.response.body == body or exchange.mark("response.body") == "truncated"


def test_a_lost_request_is_counted_and_its_response_goes_to_no_other(load):
    flow = Flow()
    packets = flow.open() + flow.talk(get(b"/a")) + flow.talk(get(b"/lost"), answer(500))[1:]
    exchanges, recording = load(wire.pcap(packets + flow.talk(get(b"/c"), answer(404))))
    assert outline(exchanges) == [(b"/a", 200), (b"/c", 404)]
    assert "missing from the capture" in skips(recording)[0][0]


def test_losing_the_start_of_both_directions_does_not_hide_the_rest(load):
    flow = Flow()
    syn = flow.open()[0]
    flow.talk(get(b"/lost"), wire.OK[:5])
    packets = [syn, *flow.server(wire.OK[5:]), *flow.talk(get(b"/b"), answer(404))]
    assert outline(load(wire.pcap(packets))[0]) == [(b"/b", 404)]


def test_the_first_response_seen_need_not_be_the_first_sent(load):
    flow = Flow()
    packets = [flow.open()[0], flow.talk(get(b"/a"))[0], *flow.talk(get(b"/b"), answer(404))]
    assert outline(load(wire.pcap(packets))[0]) == [(b"/a", None), (b"/b", 404)]


def test_an_upgrade_whose_response_is_lost_does_not_cost_the_next_its_own(load):
    flow = Flow()
    packets = flow.open() + flow.talk(get(b"/a"))[:1]
    packets += flow.talk(b"GET /ws HTTP/1.1\r\nUpgrade: x\r\n\r\n", answer(403))[:1]
    exchanges, _ = load(wire.pcap(packets + flow.talk(get(b"/c"), answer(404))))
    assert outline(exchanges) == [(b"/a", None), (b"/ws", None), (b"/c", 404)]


def test_a_start_inside_a_body(load):
    flow = Flow(port=1024, to=60000)
    packets = flow.talk(b"the end of a body}", answer(500)) + flow.talk(get(b"/b"))
    exchanges, recording = load(wire.pcap(packets))
    assert outline(exchanges) == [(b"/b", 200)]
    assert exchanges[0].server_port == 60000
    assert skips(recording) == [("the capture starts inside a request", 1, 1)]


def test_a_start_inside_a_page_that_quotes_a_request(load):
    flow = Flow()
    packets = flow.server(b"<pre>" + get(b"/quoted")) + flow.talk(get(b"/real"))
    assert outline(load(wire.pcap(packets))[0]) == [(b"/real", 200)]


def test_a_retransmission_may_come_late(load, monkeypatch):
    monkeypatch.setattr(limits, "REORDER_PACKETS", 1)
    flow = Flow()
    opening, (first, second, third) = (
        flow.open(),
        flow.client(b"GET /a", b"b", b" HTTP/1.1\r\n\r\n"),
    )
    meanwhile = Flow(1).whole(get(b"/other"))
    packets = [*opening, first, third, *meanwhile, second, *flow.server(wire.OK)]
    assert outline(load(wire.pcap(packets, step=2))[0]) == [(b"/ab", 200), (b"/other", 200)]


def test_a_keep_alive_probe_is_not_data(load):
    flow = Flow()
    packets = flow.open() + flow.talk(get(b"/a"))
    following = flow.talk(get(b"/b"))
    probe = wire.replace(following[0], seq=following[0].seq - 1, data=b"\0")
    exchanges, recording = load(wire.pcap([*packets, probe, *following]))
    assert (outline(exchanges), recording.skips) == ([(b"/a", 200), (b"/b", 200)], [])


@pytest.mark.parametrize(
    ("room", "body"), [(10**6, b"x" * 5000), (2000, b"")], ids=["waits", "full"]
)
def test_segments_wait_behind_a_hole_up_to_a_limit(load, monkeypatch, room, body):
    monkeypatch.setattr(limits, "MAX_STREAM_BYTES", room)
    flow = Flow()
    opening = flow.open()
    head, late, *rest = flow.client(post(b"/", b"x" * 5000)[:-5000], *[b"x" * 500] * 10)
    (exchange,), _ = load(wire.pcap([*opening, head, *rest, late]))
    assert (exchange.body, exchange.mark("body")) == (body, "recorded" if body else "truncated")
