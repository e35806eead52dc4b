import gzip
import random
import zlib

import brotli
import pytest
import zstandard

from tests.traffic.fuzzing import ROUNDS, damaged
from wafsim.traffic import limits
from wafsim.traffic.http1.encoding import decode_body

PAGE = random.Random(0).randbytes(200_000).hex().encode()
PACKERS = {
    b"gzip": lambda plain: gzip.compress(plain, 1, mtime=0),
    b"deflate": lambda plain: zlib.compress(plain, 1),
    b"br": lambda plain: brotli.compress(plain, quality=1),
    b"zstd": zstandard.compress,
}


@pytest.mark.parametrize("coding", PACKERS)
def test_a_body_is_whole_only_with_its_end(coding):
    packed = PACKERS[coding](PAGE)
    assert decode_body(packed, coding.upper()) == (PAGE, True)
    start, is_whole = decode_body(packed[:-1000], coding)
    assert (PAGE.startswith(start), len(start) > len(PAGE) / 2, is_whole) == (True, True, False)


@pytest.mark.parametrize("coding", PACKERS)
@pytest.mark.parametrize("size", [1000, 1001, 2**24])
def test_output_ends_at_the_limit(monkeypatch, coding, size):
    monkeypatch.setattr(limits, "MAX_RESPONSE_BODY_BYTES", 1000)
    assert decode_body(PACKERS[coding](bytes(size)), coding) == (bytes(1000), size == 1000)


@pytest.mark.parametrize("coding", [b"gzip", b"zstd"])
def test_members_are_joined(coding):
    assert decode_body(PACKERS[coding](PAGE) + PACKERS[coding](b"!"), coding) == (PAGE + b"!", True)


def test_stacked_codings_are_undone_from_the_last():
    packed = PACKERS[b"br"](PACKERS[b"gzip"](b"page"))
    assert decode_body(packed, b"gzip, identity,br") == (b"page", True)
    assert decode_body(packed, b"br, gzip") is None
    assert decode_body(packed, b"sdch, br") is None


def test_too_many_codings():
    packed = b"page"
    for count in range(1, 6):
        packed = PACKERS[b"gzip"](packed)
        assert decode_body(packed, b"gzip," * count) == ((b"page", True) if count < 5 else None)


@pytest.mark.parametrize("coding", PACKERS)
def test_damaged_bodies(coding):
    chance, packed = random.Random(8), PACKERS[coding](PAGE[:300])
    results = [decode_body(damaged(packed, chance), coding) for _ in range(ROUNDS)]
    assert None in results
    assert all(len(each[0]) <= limits.MAX_RESPONSE_BODY_BYTES for each in results if each)
