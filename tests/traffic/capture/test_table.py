import pytest

from tests.traffic import wire
from tests.traffic.support import skips
from tests.traffic.wire import Flow, get, post
from wafsim.traffic.capture import limits
from wafsim.traffic.capture.exchanges import exchanges
from wafsim.traffic.reading import Reading
from wafsim.traffic.tls import reasons
from wafsim.traffic.tls.keylog import Secrets


def uris(found):
    return [exchange.uri for exchange in found]


def slow_upload_among(others):
    slow, sent = Flow(), post(b"/slow", b"12345")
    packets = slow.open() + slow.client(sent[:-2])
    for number in range(others):
        packets += Flow(number + 1).whole(get(b"/%d" % number))
    return wire.pcap(packets + slow.talk(sent[-2:]))


def test_requests_come_in_the_order_in_which_they_started(load):
    assert uris(load(slow_upload_among(2))[0]) == [b"/slow", b"/0", b"/1"]


def test_past_the_limit_a_slow_request_loses_its_place_but_not_its_body(load, monkeypatch):
    monkeypatch.setattr(limits, "MAX_QUEUED_REQUESTS", 2)
    monkeypatch.setattr(limits, "BATCH_BYTES", 0)
    found, recording = load(slow_upload_among(3))
    assert uris(found) == [b"/0", b"/slow", b"/1", b"/2"]
    assert found[1].body == b"12345"
    assert recording.notes == [
        "Requests that took so long that they are replayed after later ones: 1."
    ]


@pytest.mark.parametrize("first_numbers", [(9000, 9000), (10, 10), (2**31, 2**31)])
@pytest.mark.parametrize("first_ends", ["close", "reset", None])
def test_ports_are_used_again(load, first_numbers, first_ends):
    first = Flow()
    packets = first.open() + first.talk(get(b"/a"))
    packets += getattr(first, first_ends)() if first_ends else []
    found, _ = load(
        wire.pcap(packets + Flow(first=first_numbers).whole(get(b"/b"), wire.answer(404)))
    )
    assert [(each.uri, each.response.status) for each in found] == [(b"/a", 200), (b"/b", 404)]


def test_the_same_packets_are_copies_at_once_and_a_new_connection_later(load):
    packets = Flow().whole(get(b"/"))
    assert len(load(wire.pcap(packets * 2))[0]) == 1
    assert len(load(wire.pcap(packets * 2, step=5))[0]) == 2


def test_what_crosses_a_clients_reset_is_no_new_connection(load):
    flow = Flow()
    packets = flow.open() + flow.talk(get(b"/")) + flow.client(b"")
    packets[-1] = wire.replace(packets[-1], flags=wire.RST)
    found, recording = load(wire.pcap(packets + flow.server(b"late")))
    assert (uris(found), recording.skips, recording.notes) == ([b"/"], [], [])


def test_the_summary_says_how_to_record_what_is_missing(load):
    _, recording = load(wire.pcap(Flow().client(post(b"/", b"12345")[:-1])))
    remedies = {(gap.part, gap.mark): gap.remedy for gap in recording.gaps}
    assert "-s 0" in remedies["body", "truncated"]
    assert "both directions" in remedies["response.body", "absent"]


def test_a_connection_goes_on_after_a_long_silence(load):
    flow = Flow()
    packets = (
        flow.open() + flow.talk(get(b"/a")) + Flow(1).whole(get(b"/b")) + flow.talk(get(b"/c"))
    )
    found, recording = load(wire.pcap(packets, step=100))
    assert uris(found) == [b"/a", b"/b", b"/c"]
    assert (recording.skips, recording.notes) == ([], [])


def test_connections_that_cannot_be_read_are_counted(load):
    packets = Flow(1).whole(b"\x16\x03\x01\x02\x00hello", b"\x16\x03\x03")
    packets += Flow(2).talk(b"\x17\x03\x03\x00\x01x", b"\x17\x03\x03\x00\x01y")
    packets += Flow(3).talk(b"the rest of a record" + b"\x17\x03\x03\x00\x01x", b"")
    packets += Flow(4).whole(b"GET key\r\n", b"$-1\r\n") + Flow(5).whole(get(b"/"))
    found, recording = load(wire.pcap(packets))
    assert uris(found) == [b"/"]
    assert skips(recording) == [(reasons.NO_KEYLOG, 1, 1), (reasons.NO_HANDSHAKE, 9, 2)]
    assert recording.notes == ["TCP connections that show no HTTP, and were passed over: 1."]


@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_OPEN_CONNECTIONS", 2), ("MAX_BUFFERED_BYTES", 3000)]
)
def test_the_stalest_connection_is_ended_at_a_limit(load, monkeypatch, limit, value):
    monkeypatch.setattr(limits, "BATCH_BYTES", 0)
    monkeypatch.setattr(limits, limit, value)
    flows, sent = [Flow(port) for port in (1, 2, 3)], post(b"/", b"x" * 1001)
    packets = [packet for flow in flows for packet in flow.open() + flow.client(sent[:-1])]
    found, recording = load(wire.pcap(packets + flows[1].talk(b"x") + flows[2].talk(b"x")))
    assert [exchange.mark("body") for exchange in found] == ["truncated", "recorded", "recorded"]
    assert any("ended early" in note and note.endswith(": 1.") for note in recording.notes)


@pytest.mark.parametrize(
    "keep",
    [
        lambda index, packet: True,
        lambda index, packet: packet.destination[1] == 8080,
        lambda index, packet: index > 2,
        lambda index, packet: index != 5,
    ],
    ids=["whole", "one direction", "no handshake", "lost request"],
)
@pytest.mark.parametrize("step", [0.5, 0.0001], ids=["slow", "busy"])
def test_requests_come_out_while_the_capture_is_being_read(keep, step, monkeypatch):
    if step < 0.5:
        for name, value in (("BATCH_BYTES", 0), ("REORDER_PACKETS", 4), ("HANDSHAKE_PACKETS", 4)):
            monkeypatch.setattr(limits, name, value)
    flow = Flow()
    packets = flow.open() + [packet for _ in range(200) for packet in flow.talk(get(b"/"))]
    packets = [packet for index, packet in enumerate(packets) if keep(index, packet)]
    fed = 0

    def frames():
        nonlocal fed
        for fed, packet in enumerate(packets, 1):
            yield [(fed, fed * step, 101, packet.ip(), 0)]

    found = exchanges(frames(), reading := Reading("file"), Secrets(reading))
    delays = [fed - exchange.position.number for exchange in found]
    assert len(delays) >= 199
    assert max(delays) < 20
