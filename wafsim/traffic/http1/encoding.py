"""Decompresses a response body. A WAF inspects it before the web server compresses it."""

import zlib

from wafsim.traffic import limits

_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_RAW_DEFLATE = -zlib.MAX_WBITS
_WINDOWS = {
    b"gzip": (_GZIP_OR_ZLIB,),
    b"x-gzip": (_GZIP_OR_ZLIB,),
    # IIS sends "deflate" without the zlib wrapper.
    b"deflate": (_GZIP_OR_ZLIB, _RAW_DEFLATE),
}


def decode_body(body: bytes, content_encoding: bytes) -> tuple[bytes, bool] | None:
    """The plain body and whether it is whole, or None if it cannot be decoded."""
    coding = content_encoding.lower()
    if not body or coding in (b"", b"identity"):
        return body, True
    for window in _WINDOWS.get(coding, ()):
        state = zlib.decompressobj(window)
        try:
            return state.decompress(body, limits.MAX_RESPONSE_BODY_BYTES), state.eof
        except zlib.error:
            continue
    return None
