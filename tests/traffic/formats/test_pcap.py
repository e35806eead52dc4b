import pytest

from tests.traffic import wire
from tests.traffic.support import skips

PACKETS = wire.Flow().whole(wire.get(b"/"))


@pytest.mark.parametrize("order", "<>")
def test_either_byte_order(load, order):
    (exchange,), recording = load(wire.pcap(PACKETS, order=order, step=0.25))
    assert (exchange.time, recording.format) == (wire.START + 0.75, "pcap")
    assert str(exchange.position).endswith("input, packet 4")


@pytest.mark.parametrize("missing", [1, 60])
def test_a_cut_off_packet_is_counted(load, missing):
    exchanges, recording = load(wire.pcap(PACKETS)[:-missing])
    assert len(exchanges) == 1
    assert skips(recording) == [("the file is cut off inside this packet", 8, 1)]


@pytest.mark.parametrize(
    ("tail", "reason"),
    [(b"\xff" * 40, "impossible"), (bytes(40), "impossible"), (wire.pcap(PACKETS), "mergecap")],
    ids=["huge", "zeros", "joined with cat"],
)
def test_what_is_no_packet_ends_the_file(load, tail, reason):
    exchanges, recording = load(wire.pcap(PACKETS) + tail)
    ((why, number, _),) = skips(recording)
    assert (len(exchanges), number) == (1, 9)
    assert reason in why
