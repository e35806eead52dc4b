"""Tells which requests of a run were the same, without keeping them."""

from collections.abc import Sequence
from hashlib import blake2b
from itertools import chain
from zlib import adler32, crc32

from wafsim.model.exchange import Exchange

_WITHOUT_A_BODY = (b"GET", b"HEAD", b"OPTIONS")


def digest_but_target(exchange: Exchange) -> int | None:
    """Of the method, version, headers and body. None if there may have been more of the body."""
    body = exchange.provenance.listed("body")
    if body == "truncated" or (body == "absent" and exchange.method not in _WITHOUT_A_BODY):
        return None
    head = chain((exchange.method, exchange.version, b"%d" % len(exchange.body)), *exchange.headers)
    digest = blake2b(b"\n".join((*head, b"", exchange.body)), digest_size=8)
    return int.from_bytes(digest.digest(), signed=True)


def fingerprints(digests: Sequence[int | None], targets: Sequence[bytes]) -> list[int | None]:
    """Two checksums tell targets apart in a third of a digest's time."""
    return [
        None if digest is None else digest ^ (crc32(target) << 31 ^ adler32(target))
        for digest, target in zip(digests, targets, strict=True)
    ]
