"""What is there only for speed or memory must change no result."""

import gzip
import random
from collections import Counter

import pytest

from tests.traffic import wire
from tests.traffic.fuzzing import ROUNDS, damaged
from tests.traffic.support import skips
from tests.traffic.wire import OK, Flow, answer, get, post
from wafsim.model.errors import WafsimError
from wafsim.traffic.capture import limits, packets, reassembly
from wafsim.traffic.capture.connection import Connection
from wafsim.traffic.http1 import conversation, simple

CHUNKS = b"Transfer-Encoding: chunked\r\n\r\n2\r\nab\r\nA\r\n0123456789\r\n0\r\n"
ZIPPED = answer(200, gzip.compress(b"page", mtime=0)).replace(
    b"X", b"X\r\nContent-Encoding: gzip", 1
)
TURNS = [
    (get(b"/"), OK),
    (get(b"/"), ZIPPED),
    (get(b"/") * 2, answer(404) + b"HTTP/1.1 204\r\n\r\n"),
    (post(b"/", get(b"/inside")), b"HTTP/1.1 100 Continue\r\n\r\n" + answer(201, OK)),
    (b"HEAD / HTTP/1.0\r\nA:\r\nno colon\r\nB:  c \r\n\r\n", OK[:-2]),
    (b"PUT / HTTP/1.1\r\n" + CHUNKS + b"\r\n", b"HTTP/1.1 200 OK\r\n" + CHUNKS + b"\r\n"),
    (b"PUT / HTTP/1.1\r\nContent-Length: 1\r\n" + CHUNKS + b"Sum: 1\r\n\r\n", OK),
    (b"PUT / HTTP/1.1\r\nContent-Length: 1\r\ncontent-length: 2\r\n\r\na", OK),
    (b"GET / HTTP/1.1\r\nA: b\r\n c\r\nD: e\n\r\n\r\n", OK),
    (b"GET / HTTP/1.1\r\nUpgrade: websocket\r\n\r\n", answer(403)),
]


def random_capture(chance):
    found = []
    for port in (1, 2):
        hosts = ("10.0.0.1", "10.0.0.2") if port == 1 else ("::1", "::2")
        flow, turns = Flow(port, (2**32 - 90, 77), hosts), chance.choices(TURNS, k=5)
        turns += [(get(b"/"), b"HTTP/1.0 200 OK\r\n\r\nto the end")] * chance.randrange(2)
        found += flow.open()
        for turn in turns:
            found += flow.talk(
                *(damaged(each, chance) if chance.random() < 0.05 else each for each in turn)
            )
        found += chance.choice([flow.close, flow.reset, list])()
    found = wire.segmented(found, chance.choice([30, 1000]))
    found = [each for each in found for _ in range(chance.choices([0, 1, 2], [1, 80, 1])[0])]
    frames = [wire.ethernet(each.ip()) + bytes(chance.choice([0, 6])) for each in found]
    return wire.pcap([damaged(each, chance) if chance.random() < 0.01 else each for each in frames])


def refuse(*_):
    raise simple.UnusualError


LONG_WAYS = {
    "frames": (packets, "_USUAL_FRAMES", {}),
    "segments": (reassembly.Stream, "follow", lambda *_: False),
    "messages": (conversation, "read_simple", refuse),
    "batches": (limits, "BATCH_BYTES", 0),
}


@pytest.mark.parametrize("name", LONG_WAYS)
def test_the_long_way_gives_the_same(load, monkeypatch, name):
    def result(capture):
        try:
            exchanges, recording = load(capture)
        except WafsimError as error:
            return [], error.cause, []
        return exchanges, Counter(skips(recording)), sorted(recording.notes)

    chance, found = random.Random(name), 0
    for _ in range(ROUNDS // 4):
        capture = random_capture(chance)
        expected = result(capture)
        found += len(expected[0])
        with monkeypatch.context() as patch:
            patch.setattr(*LONG_WAYS[name])
            assert result(capture) == expected
    assert found > ROUNDS


def test_a_length_without_a_colon_is_left_to_the_general_parser(load):
    packets = Flow().whole(b"POST / HTTP/1.1\r\nContent-Length\r\n\r\nq=1")
    assert [each.body for each in load(wire.pcap(packets))[0]] == [b"q=1"]


def test_the_short_way_is_taken_again_after_an_odd_request(load, monkeypatch):
    flow, parsed = Flow(), []
    turns = [TURNS[0], TURNS[-2], *TURNS[:6]]
    found = flow.open() + [packet for turn in turns for packet in flow.talk(*turn)]
    split = conversation.split_request_line
    monkeypatch.setattr(
        conversation, "split_request_line", lambda raw: parsed.append(raw) or split(raw)
    )
    assert (len(load(wire.pcap(found))[0]), len(parsed)) == (9, 1)


def test_resting_connections_leave_the_table_and_come_back_the_same(load, monkeypatch):
    flows = [Flow(port, to=80) for port in range(1, 7)]
    found = [packet for flow in flows for packet in flow.open()]
    found += flows[0].client(b"PROXY TCP4 203.0.113.7 192.0.2.1 5555 443\r\n")
    for turn in [*TURNS[:3], (b"ODD request\r\n\r\n", answer(400)), *TURNS]:
        found += [packet for flow in flows for packet in flow.talk(*turn)]
        found += found[-4:-2]
    expected, _ = load(wire.pcap(found))
    resumed, resume = [], Connection.resume
    monkeypatch.setattr(Connection, "resume", lambda *given: resumed.append(resume(*given)))
    monkeypatch.setattr(limits, "BATCH_BYTES", 0)
    monkeypatch.setattr(limits, "MAX_RESTING_CONNECTIONS", 0)
    exchanges, recording = load(wire.pcap(found))
    assert (exchanges, recording.skips, recording.notes) == (expected, [], [])
    assert 1 <= len(resumed) <= len(flows)


def test_requests_that_wait_on_disk_come_back_the_same(load, monkeypatch):
    slow, sent = Flow(), post(b"/slow", b"12345")
    found = slow.open() + slow.client(sent[:-2])
    for port, turn in enumerate([*TURNS, (sent[:-1], OK[:-1])], 1):
        found += Flow(port).whole(*turn)
    capture = wire.pcap(found + slow.talk(sent[-2:]))
    expected, _ = load(capture)
    monkeypatch.setattr(limits, "BATCH_BYTES", 0)
    monkeypatch.setattr(limits, "MAX_QUEUED_MEMORY_BYTES", 0)
    assert load(capture)[0] == expected
    monkeypatch.setattr("tempfile.tempdir", "/no/such/folder")
    with pytest.raises(WafsimError, match="TMPDIR"):
        load(capture)
