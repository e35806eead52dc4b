"""Seeded damage to a file, and the check that reading survives it."""

import json
import os

from tests.traffic.support import request
from wafsim.model.errors import WafsimError
from wafsim.model.trace import exchange_from_json
from wafsim.traffic import trace_line

ROUNDS = 20_000 if os.environ.get("HYPOTHESIS_PROFILE") == "thorough" else 250
SPLINTERS = [b"\r\n", b"\n", b'"', b"\\", b" ", b"\0", b"\xff" * 4, b"9" * 30, b"[", b"HTTP/1.1"]


def damaged(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 6)):
        at = chance.randrange(len(data) + 1)
        piece = chance.choice([chance.randbytes(1), chance.choice(SPLINTERS)])
        # Most changes keep the length, or a capture's framing would never survive.
        size = len(piece) if chance.random() < 0.85 else chance.choice([0, 7, 5000])
        data[at : at + size] = piece
    return bytes(data)


def count_exchanges(load, content, **options):
    try:
        exchanges, recording = load(content, **options)
    except WafsimError:
        return 0
    assert recording.requests == len(exchanges)
    for exchange in exchanges:
        assert request(exchange_from_json(json.loads(trace_line(exchange)))) == request(exchange)
    return len(exchanges)
