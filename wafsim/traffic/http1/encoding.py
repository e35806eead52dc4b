"""Decompresses a response body. A WAF inspects it before the web server compresses it."""

import zlib
from collections.abc import Callable
from functools import partial

from wafsim.traffic import limits
from wafsim.traffic.http1.limits import MAX_CONTENT_CODINGS

_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_RAW_DEFLATE = -zlib.MAX_WBITS
_GZIP_MAGIC = b"\x1f\x8b"
_STEP_BYTES = 16 * 1024
# zstandard cannot cap its output. Four bytes can give 128 KiB, so this many give at most 8 MiB.
_ZSTD_STEP_BYTES = 256

# The plain bytes, which may exceed the limit, and whether the end was reached. None if damaged.
_Decoded = tuple[bytes, bool] | None


def decode_body(body: bytes, content_encoding: bytes) -> tuple[bytes, bool] | None:
    """The plain body and whether it is whole, or None if it cannot be decoded."""
    names = (name.strip() for name in content_encoding.lower().split(b","))
    codings = [name for name in names if name not in (b"", b"identity")]
    if not body:
        return body, True
    if len(codings) > MAX_CONTENT_CODINGS:
        return None
    limit, is_whole = limits.MAX_RESPONSE_BODY_BYTES, True
    for coding in reversed(codings):
        attempts = (decode(body, limit) for decode in _DECODERS.get(coding, ()))
        decoded = next(filter(None, attempts), None)
        if decoded is None:
            return None
        body, is_whole = decoded[0][:limit], is_whole and decoded[1] and len(decoded[0]) <= limit
    return body, is_whole


def _inflate(window: int, body: bytes, limit: int) -> _Decoded:
    plain, state, at = bytearray(), zlib.decompressobj(window), 0
    try:
        while at < len(body) and len(plain) <= limit:
            if state.eof:
                if not body.startswith(_GZIP_MAGIC, at):
                    break
                state = zlib.decompressobj(window)
            step = body[at : at + _STEP_BYTES]
            plain += state.decompress(step, limit + 1 - len(plain))
            at += len(step) - len(state.unused_data)
    except zlib.error:
        return None
    return bytes(plain), state.eof


def _brotli(body: bytes, limit: int) -> _Decoded:
    import brotli

    state = brotli.Decompressor()
    try:
        plain = state.process(body, output_buffer_limit=limit + 1)
        # Of a stream that is cut off, the library gives out one block at a time.
        while len(plain) <= limit and not state.is_finished():
            if not (more := state.process(b"", output_buffer_limit=limit + 1 - len(plain))):
                break
            plain += more
    except brotli.error:
        return None
    return plain, state.is_finished()


def _zstd(body: bytes, limit: int) -> _Decoded:
    import zstandard

    decompressor = zstandard.ZstdDecompressor(max_window_size=limits.MAX_DECOMPRESSOR_BYTES)
    plain, state, at = bytearray(), decompressor.decompressobj(), 0
    try:
        while at < len(body) and len(plain) <= limit:
            if state.eof:
                state = decompressor.decompressobj()
            step = body[at : at + _ZSTD_STEP_BYTES]
            plain += state.decompress(step)
            at += len(step) - len(state.unused_data)
    except zstandard.ZstdError:
        return None
    return bytes(plain), state.eof


_gzip = partial(_inflate, _GZIP_OR_ZLIB)
_DECODERS: dict[bytes, tuple[Callable[[bytes, int], _Decoded], ...]] = {
    b"gzip": (_gzip,),
    b"x-gzip": (_gzip,),
    # IIS sends "deflate" without the zlib wrapper.
    b"deflate": (_gzip, partial(_inflate, _RAW_DEFLATE)),
    b"br": (_brotli,),
    b"zstd": (_zstd,),
}
