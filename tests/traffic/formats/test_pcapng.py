import struct

import pytest

from tests.traffic import wire
from tests.traffic.support import skips


def request_packet(port):
    return wire.Flow(port).client(wire.get(b"/%d" % port))[0].ip()


def test_each_interface_has_its_own_link_type_and_clock(load):
    nanoseconds_and_offset = struct.pack("<HHB3xHHq", 9, 1, 9, 14, 8, 100)
    exchanges, _ = load(
        wire.section()
        + wire.interface(1)
        + wire.interface(101, nanoseconds_and_offset)
        + wire.interface(101, struct.pack("<HHB3x", 9, 1, 0x80 | 10))
        + wire.enhanced(wire.ethernet(request_packet(1)), 0, 1_500_000)
        + wire.block(5, b"statistics")
        + wire.enhanced(request_packet(2), 1, 2_250_000_000)
        + wire.enhanced(request_packet(3), 2, 512)
    )
    assert [(each.uri, each.time, each.position.number) for each in exchanges] == [
        (b"/1", 1.5, 1),
        (b"/2", 102.25, 2),
        (b"/3", 0.5, 3),
    ]


def test_a_new_section_has_its_own_byte_order_and_interfaces(load):
    first = wire.section() + wire.interface(1) + wire.enhanced(wire.ethernet(request_packet(1)))
    second = wire.section(">") + wire.interface(101, order=">")
    exchanges, _ = load(first + second + wire.enhanced(request_packet(2), order=">"))
    assert [exchange.uri for exchange in exchanges] == [b"/1", b"/2"]


def test_simple_packets_have_no_time(load):
    packet = request_packet(1)
    simple = wire.block(3, struct.pack("<I", len(packet)) + packet)
    (exchange,), _ = load(wire.section() + wire.interface(101) + simple)
    assert (exchange.uri, exchange.time) == (b"/1", None)


@pytest.mark.parametrize(
    ("tail", "reason"),
    [
        (wire.enhanced(request_packet(2))[:-5], "cut off"),
        (wire.enhanced(request_packet(2))[:-4] + bytes(4), "impossible"),
        (wire.enhanced(request_packet(2), index=7), "unknown interface"),
    ],
    ids=range(3),
)
def test_a_bad_block_is_counted(load, tail, reason):
    good = wire.section() + wire.interface(101) + wire.enhanced(request_packet(1))
    exchanges, recording = load(good + tail)
    ((why, number, _),) = skips(recording)
    assert (len(exchanges), number) == (1, 2)
    assert reason in why
