"""Damaged input gives exchanges or a WafsimError, never a traceback."""

import gzip
import random

import pytest
import zstandard

from tests.traffic import wire
from tests.traffic.fuzzing import ROUNDS, count_exchanges, damaged
from tests.traffic.support import LOG_LINE, TRACE_LINE

CLOCK_OPTION = b"\x09\0\x01\0\x06\0\0\0"


def packets():
    chunked = b"Transfer-Encoding: chunked\r\n\r\n2\r\nab\r\n0\r\n\r\n"
    zipped = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n" + gzip.compress(b"text", mtime=0)
    one, two = wire.Flow(), wire.Flow(40001, hosts=("::1", "::2"))
    return [
        *one.open(),
        *one.talk(b"POST / HTTP/1.1\r\n" + chunked, b"HTTP/1.1 100 Go\r\n\r\n" + wire.OK),
        *two.talk(wire.post(b"/", b"a=1") + b"HEAD / HTTP/1.1\r\n\r\n", wire.OK + wire.OK[:-2]),
        *one.talk(wire.get(b"/"), zipped),
        *two.talk(b"GET / HTTP/1.1\r\nUpgrade: x\r\n\r\n", wire.answer(101)),
        *one.close(),
        *two.reset(),
    ]


SEEDS = {
    "log": LOG_LINE + b"shop.example:80 " + LOG_LINE + b'"10.0.0.1, ::1" ' + LOG_LINE,
    "trace": TRACE_LINE + b'{"method":"A","uri":"/","time":1,"body_base64":"YQ==","status":200}\n',
    "pcap": wire.pcap(packets(), step=1),
    "pcapng": wire.pcapng(packets(), step=1, before=wire.interface(101, CLOCK_OPTION)),
    "gzip": gzip.compress(LOG_LINE * 3, mtime=0),
    "zstd": zstandard.compress(LOG_LINE * 3),
}


@pytest.mark.parametrize("name", SEEDS)
def test_damaged_files(load, name):
    chance = random.Random(name)
    assert sum(count_exchanges(load, damaged(SEEDS[name], chance)) for _ in range(ROUNDS)) > 0


def test_damaged_lost_and_repeated_packets(load):
    chance = random.Random(2)
    frames = [wire.ethernet(packet.ip()) for packet in packets()]
    found = 0
    for _ in range(ROUNDS):
        chosen = chance.choices(frames, k=20)
        chosen = [damaged(frame, chance) if chance.random() < 0.2 else frame for frame in chosen]
        step, snaplen = chance.choice([0, 1, 40]), chance.choice([80, 9999])
        found += count_exchanges(load, wire.pcap(chosen, step=step, snaplen=snaplen))
    assert found > 0


@pytest.mark.parametrize("name", ["log", "trace", "pcap", "pcapng"])
def test_a_longer_piece_of_a_file_never_gives_fewer_requests(load, name):
    counts = [count_exchanges(load, SEEDS[name][:end]) for end in range(0, len(SEEDS[name]), 7)]
    assert counts == sorted(counts)
    assert counts[-1] > 0
