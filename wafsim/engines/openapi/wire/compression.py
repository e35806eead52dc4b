"""Undoes a `Content-Encoding` that the readers left, as they do on every request."""

import zlib

from wafsim.engines.openapi.limits import MAX_INFLATED_BYTES
from wafsim.engines.openapi.wire.errors import MalformedError, OverLimitError

INFLATABLE = frozenset(("gzip", "x-gzip", "deflate"))

_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


def inflate(body: bytes) -> bytes:
    for window in (_GZIP_OR_ZLIB, -zlib.MAX_WBITS):
        state = zlib.decompressobj(window)
        try:
            plain = state.decompress(body, MAX_INFLATED_BYTES + 1)
        except zlib.error:
            continue
        if len(plain) > MAX_INFLATED_BYTES:
            reason = f"is over {MAX_INFLATED_BYTES >> 20} MiB once decompressed"
            raise OverLimitError("size of a decompressed body", reason)
        if state.eof:
            return plain
    raise MalformedError("is not compressed as its Content-Encoding says")
