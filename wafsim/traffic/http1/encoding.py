"""Decompresses a response body. A WAF inspects it before the web server compresses it."""

import zlib
from collections.abc import Callable

from wafsim.traffic import limits
from wafsim.traffic.compression import ZSTD_STEP_BYTES
from wafsim.traffic.http1.limits import MAX_CONTENT_CODINGS

_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_RAW_DEFLATE = -zlib.MAX_WBITS
_GZIP_MAGIC = b"\x1f\x8b"
_STEP_BYTES = 16 * 1024

# The plain bytes, which may exceed the limit, and whether the end was reached. None if damaged.
_Decoded = tuple[bytes, bool] | None


def decode_body(body: bytes, content_encoding: bytes) -> tuple[bytes, bool] | None:
    """The plain body and whether it is whole, or None if it cannot be decoded."""
    limit, is_whole, layers = limits.MAX_RESPONSE_BODY_BYTES, True, 0
    for name in reversed(content_encoding.lower().split(b",")):
        coding = name.strip()
        if not body or coding in (b"", b"identity"):
            continue
        layers += 1
        if coding not in _DECODERS or layers > MAX_CONTENT_CODINGS:
            return None
        decoded = _DECODERS[coding](body, limit)
        if decoded is None:
            return None
        body, is_whole = decoded[0][:limit], is_whole and decoded[1] and len(decoded[0]) <= limit
    return body, is_whole


def _inflate(body: bytes, limit: int, window: int = _GZIP_OR_ZLIB) -> _Decoded:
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
            step = body[at : at + ZSTD_STEP_BYTES]
            plain += state.decompress(step)
            at += len(step) - len(state.unused_data)
    except zstandard.ZstdError:
        return None
    return bytes(plain), state.eof


_DECODERS: dict[bytes, Callable[[bytes, int], _Decoded]] = {
    b"gzip": _inflate,
    b"x-gzip": _inflate,
    # IIS sends "deflate" without the zlib wrapper.
    b"deflate": lambda body, limit: _inflate(body, limit) or _inflate(body, limit, _RAW_DEFLATE),
    b"br": _brotli,
    b"zstd": _zstd,
}
