"""Each case without packets is fed whole and byte by byte."""

import random

import brotli
import hpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.traffic import wire
from tests.traffic.fuzzing import ROUNDS, count_exchanges, damaged
from tests.traffic.http2 import peers
from tests.traffic.http2.peers import CLIENT_START, SERVER_START, Peer, data, fields, frame
from tests.traffic.support import outline, request, skips
from tests.traffic.talking import talk_through
from tests.traffic.wire import Flow
from wafsim.model.errors import WafsimError
from wafsim.traffic.capture import limits as capture_limits
from wafsim.traffic.http2 import limits
from wafsim.traffic.http2.fields import FieldDecoder

HOST = b"host", b"shop.example"
CANCEL = (8).to_bytes(4)
UPGRADE = b"POST /a HTTP/1.1\r\nUpgrade: h2c\r\nContent-Length: 2\r\n\r\nq="
SWITCH = b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: h2c\r\n\r\n"


@pytest.fixture(params=[1, 10**9], ids=["byte by byte", "whole"])
def talk(request):
    def talk(client, server=(), **options):
        return talk_through(
            request.param, [CLIENT_START, *client], [SERVER_START, *server], **options
        )

    return talk


@pytest.fixture
def client():
    return Peer()


@pytest.fixture
def server():
    return Peer()


def test_a_request_looks_as_a_server_shows_it(talk, client, server):
    more = ("a", "1"), ("cookie", "x=1"), ("b", "2"), ("cookie", "y=2")
    (exchange,) = talk(
        [client.post(1, "/a?b", *more), data(1, b"q=", ends=False), data(1, b"1")],
        [
            server.answer(1, 201, ("content-encoding", "br"), ends=False),
            data(1, brotli.compress(b"ok")),
        ],
    )
    headers = HOST, (b"a", b"1"), (b"cookie", b"x=1; y=2"), (b"b", b"2")
    assert request(exchange) == (b"POST", b"/a?b", b"HTTP/2.0", headers, b"q=1")
    assert (exchange.response.status, exchange.response.headers, exchange.response.body) == (
        201,
        (),
        b"ok",
    )
    assert not exchange.provenance.truncated


def test_padding_priority_continuation_and_other_frames(talk, client):
    block = client.encode(fields("/", ("a", "b")))
    flags = peers.PADDED | peers.HAS_PRIORITY
    (exchange,) = talk(
        [
            frame(peers.PRIORITY, 3, bytes(5)) + frame(0xEE, 1, b"unknown"),
            frame(peers.HEADERS, 1, b"\x02" + bytes(5) + block[:4] + b"..", flags),
            frame(peers.CONTINUATION, 1, block[4:9]),
            frame(peers.CONTINUATION, 1, block[9:], peers.END_HEADERS),
            frame(peers.PING, 0, bytes(8)),
            frame(peers.DATA, 1, b"\x03body...", peers.PADDED | peers.END_STREAM),
        ]
    )
    assert (exchange.headers, exchange.body) == ((HOST, (b"a", b"b")), b"body")


def test_trailers_interim_responses_and_pushes_are_dropped_but_change_the_table(
    talk, client, server
):
    promise = (2).to_bytes(4) + server.encode(fields("/pushed", ("p", "1")))
    first, second = talk(
        [
            client.post(1, "/a") + data(1, b"x", ends=False) + client.headers(1, [("sum", "1")]),
            client.get(3, "/b", ("sum", "1")),
        ],
        [
            frame(peers.PUSH_PROMISE, 1, promise, peers.END_HEADERS),
            server.answer(1, 103, ("link", "a"), ends=False) + server.answer(1, 201, ends=False),
            server.answer(2, 404, ends=False)
            + data(2, b"pushed")
            + server.headers(1, [("t", "1")]),
            server.answer(3, 200, ("p", "1"), ("link", "a"), ("t", "1")),
        ],
    )
    assert (first.headers, first.body, first.response.status) == ((HOST,), b"x", 201)
    assert (first.response.headers, first.response.body, first.provenance.truncated) == (
        (),
        b"",
        set(),
    )
    assert second.headers == (HOST, (b"sum", b"1"))
    assert second.response.headers == ((b"p", b"1"), (b"link", b"a"), (b"t", b"1"))


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        ([(":method", "GET"), ("Up per", "a\r\nb\0")], (b"GET", b"", ((b"Up per", b"a\r\nb\0"),))),
        ([("a", ""), (":path", "/ x")], (b"", b"/ x", ((b"a", b""),))),
        (
            fields("/", (":path", "/2"), (":x", "y")),
            (b"GET", b"/", (HOST, (b":path", b"/2"), (b":x", b"y"))),
        ),
        (fields("/", ("host", "other")), (b"GET", b"/", (HOST, (b"host", b"other")))),
        (fields("/", ("host", "shop.example")), (b"GET", b"/", (HOST,))),
    ],
)
def test_malformed_requests_are_kept(talk, client, sent, expected):
    (exchange,) = talk([client.headers(1, sent)])
    assert (exchange.method, exchange.uri, exchange.headers) == expected


def test_a_tunnel_is_no_body(talk, client, server):
    sent = client.headers(1, [(":method", "CONNECT"), (":authority", "a:443")], ends=False)
    (exchange,) = talk([sent, data(1, b"x")], [server.answer(1, ends=False), data(1, b"y")])
    assert (exchange.uri, exchange.body, exchange.response.body) == (b"a:443", b"", b"")
    assert not exchange.provenance.truncated


def test_the_table_changes_size(talk, client):
    sent, big = [], ("big", "x" * 5000)
    for stream, size in ((1, 8192), (3, 8192), (5, 0)):
        client.header_table_size = size
        sent.append(client.get(stream, "/", big))
    assert len(sent[1]) < 20
    assert [each.headers[1] for each in talk(sent)] == [(b"big", b"x" * 5000)] * 3


@given(
    st.lists(st.lists(st.tuples(st.binary(max_size=9), st.binary(max_size=200), st.booleans()))),
    st.booleans(),
)
def test_blocks_decode_as_hpack_decodes_them(blocks, huffman):
    encoder, theirs, ours = hpack.Encoder(), hpack.Decoder(2**20), FieldDecoder()
    for headers in blocks * 2:
        block = encoder.encode(headers, huffman)
        assert ours.decode(block)[0] == theirs.decode(block, raw=True)


def test_a_gap_in_a_body_costs_only_that_body(talk, client):
    upload = client.post(1, "/a") + data(1, b"0123456789")
    first, second = talk([upload[:-7], 4, upload[-3:], client.get(3, "/b")])
    assert (first.body, first.provenance.truncated) == (b"012", {"body"})
    assert (second.uri, second.headers) == (b"/b", (HOST,))


def test_nothing_is_decoded_after_a_block_that_may_be_lost(talk, client):
    sent = [client.get(stream, "/", ("id", str(stream))) for stream in (1, 3, 5)]
    (exchange,) = talk([sent[0], len(sent[1]), sent[2]], skipped=["cannot be decoded"])
    assert exchange.headers[1] == (b"id", b"1")


def test_a_cut_block_keeps_its_start(talk, client, server):
    sent = client.get(1, "/a", ("cookie", "x=1"), ("a", "1"), ("cookie", "y=22222"))
    (exchange,) = talk([sent[:-2], 2, client.get(3, "/b")], [server.answer(1)], skipped=["missing"])
    assert exchange.headers == (HOST, (b"a", b"1"), (b"cookie", b"x=1"))
    assert {"headers", "header:cookie"} <= exchange.provenance.truncated
    assert exchange.response.status == 200


def test_a_loss_from_the_server_costs_only_responses(talk, client, server):
    answers = [server.answer(stream, 200 + stream) for stream in (1, 3, 5)]
    sent = [client.get(stream, f"/{stream}") for stream in (1, 3, 5)]
    exchanges = talk(sent, [answers[0], len(answers[1]), answers[2]])
    assert outline(exchanges) == [(b"/1", 201), (b"/3", None), (b"/5", None)]


def test_a_server_that_speaks_only_http_1(client):
    exchanges = talk_through(99, CLIENT_START + client.get(1, "/"), wire.answer(400))
    assert outline(exchanges) == [(b"/", None)]


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (frame(peers.HEADERS, 3, b"\xfe", peers.END_HEADERS), "cannot be decoded"),
        (frame(peers.HEADERS, 3, b"\x3f\xff\xff\xff\x07", peers.END_HEADERS), "too large"),
        (frame(peers.HEADERS, 3, b"\x82") + data(3, b""), "has no end"),
        (frame(peers.CONTINUATION, 3, b"\x82"), "has no end"),
    ],
    ids=["unknown index", "huge table", "interrupted", "stray continuation"],
)
def test_a_broken_block_ends_the_connection(talk, client, bad, reason):
    exchanges = talk([client.get(1, "/a"), bad, client.get(5, "/b")], skipped=[reason])
    assert [each.uri for each in exchanges] == [b"/a"]


@pytest.mark.parametrize(("copies", "most"), [(10_000, 1), (100, 5)], ids=["one block", "many"])
def test_a_compression_bomb_is_refused(client, copies, most):
    sent = CLIENT_START + client.get(1, "/", ("big", "x" * 3900))
    for stream in range(3, 99, 2):
        sent += frame(peers.HEADERS, stream, b"\x82\x84" + b"\xbe" * copies, 5)
    assert 1 <= len(talk_through(10**9, sent, b"", skipped=["bomb"])) <= most


def test_an_endless_block_is_refused(client, monkeypatch):
    monkeypatch.setattr(limits, "MAX_HEADER_LIST_BYTES", 1000)
    sent = frame(peers.HEADERS, 1) + frame(peers.CONTINUATION, 1, b"\x20" * 100) * 20
    assert talk_through(50, CLIENT_START + sent, b"", skipped=["too large"]) == []


@pytest.mark.parametrize("step", [1, 10**9])
def test_an_upgrade_is_answered_on_stream_1(client, server, step):
    first, second = talk_through(
        step,
        UPGRADE + CLIENT_START + client.get(3, "/b"),
        SWITCH
        + SERVER_START
        + server.answer(1, 201, ends=False)
        + server.answer(3)
        + data(1, b"ok"),
    )
    assert (first.version, first.body, first.response.body) == (b"HTTP/1.1", b"q=", b"ok")
    assert outline([first, second]) == [(b"/a", 201), (b"/b", 200)]


def test_an_upgrade_that_is_ignored():
    exchanges = talk_through(99, UPGRADE + wire.get(b"/b"), wire.OK * 2)
    assert outline(exchanges) == [(b"/a", 200), (b"/b", 200)]


def opened(flow):
    return flow.open() + flow.talk(CLIENT_START, SERVER_START)


@pytest.mark.parametrize("batch", [0, 2**20])
def test_streams_come_in_the_order_in_which_they_started(load, client, server, monkeypatch, batch):
    monkeypatch.setattr(capture_limits, "BATCH_BYTES", batch)
    flow = Flow()
    packets = opened(flow) + flow.client(client.post(1, "/a") + client.get(3, "/b"))
    packets += Flow(1).whole(wire.get(b"/c")) + flow.talk(
        client.get(5, "/d"), server.answer(5, 205)
    )
    packets += flow.server(server.answer(3, 203)) + flow.talk(data(1, b"x"), server.answer(1, 201))
    exchanges, recording = load(wire.pcap(packets))
    assert outline(exchanges) == [(b"/a", 201), (b"/b", 203), (b"/c", 200), (b"/d", 205)]
    assert recording.notes == []


def test_a_reset_stream_keeps_what_was_sent(load, client, server):
    flow = Flow()
    packets = opened(flow) + flow.client(client.post(1, "/a") + data(1, b"x", ends=False))
    packets += flow.server(server.answer(1, 413) + frame(peers.RST_STREAM, 1, bytes(4)))
    packets += flow.talk(client.get(3, "/b"), server.answer(3, ends=False) + data(3, b"y", False))
    packets += flow.client(frame(peers.RST_STREAM, 3, CANCEL))
    packets += flow.talk(client.get(5, "/c"), frame(peers.RST_STREAM, 5, CANCEL))
    exchanges, _ = load(wire.pcap(packets))
    assert outline(exchanges) == [(b"/a", 413), (b"/b", 200), (b"/c", None)]
    assert [each.provenance.truncated for each in exchanges] == [{"body"}, {"response.body"}, set()]
    assert (exchanges[0].body, exchanges[1].response.body) == (b"x", b"y")


def test_the_oldest_stream_is_ended_at_the_limit(load, client, monkeypatch):
    monkeypatch.setattr(limits, "MAX_OPEN_STREAMS", 2)
    flow, streams = Flow(), (1, 3, 5)
    packets = opened(flow) + flow.client(*(client.post(stream, "/") for stream in streams))
    exchanges, recording = load(wire.pcap(packets + flow.client(*(data(n, b"x") for n in streams))))
    assert [each.mark("body") for each in exchanges] == ["truncated", "recorded", "recorded"]
    assert any("limit on open streams: 1." in note for note in recording.notes)


def test_a_start_in_mid_connection_is_named(load, client, server):
    client.get(1, "/unseen")
    packets = Flow().talk(client.get(3, "/"), server.answer(3))
    with pytest.raises(WafsimError, match="starts inside this HTTP/2 connection"):
        load(wire.pcap(packets))


def test_one_direction_is_enough(load, client, server):
    flow = Flow()
    packets = (
        opened(flow)
        + flow.talk(client.get(1, "/a"), server.answer(1))
        + flow.client(client.get(3, "/b"))
    )
    exchanges, recording = load(
        wire.pcap([each for each in packets if each.source[1] != 8080], step=1)
    )
    assert (outline(exchanges), skips(recording)) == ([(b"/a", None), (b"/b", None)], [])


@pytest.mark.parametrize("start", [(b"", b""), (UPGRADE, SWITCH)], ids=["direct", "upgraded"])
def test_damaged_frames(load, client, server, start):
    sent = client.post(3, "/", ("cookie", "a=1")) + data(3, b"q=1") + client.get(5, "/b")
    answers = server.answer(5) + server.answer(3, ends=False) + data(3, b"ok")
    chance, found = random.Random(5), 0
    for _ in range(ROUNDS):
        flow = Flow()
        packets = flow.open() + flow.talk(start[0] + CLIENT_START, start[1] + SERVER_START)
        packets += wire.segmented(flow.talk(damaged(sent, chance), damaged(answers, chance)), 25)
        kept = [packet for packet in packets if chance.random() < 0.95]
        found += count_exchanges(load, wire.pcap(kept, step=chance.choice([0, 1])))
    assert found > 0
