r"""Undoes the escaping of a log field, once, to the bytes that the client sent.

nginx writes \xHH for every special byte, or with escape=json \u00HH and letters. Apache has \",
\\ and C's letters as well. All escape the backslash itself, so one pass reads any of them.
"""

import re
from urllib.parse import quote_from_bytes

_LETTERS = {
    b'"': b'"',
    b"\\": b"\\",
    b"b": b"\b",
    b"n": b"\n",
    b"r": b"\r",
    b"t": b"\t",
    b"v": b"\v",
    b"f": b"\f",
}
_ESCAPE = re.compile(rb'\\(?:(?:x|u00(?=[01]))([0-9a-fA-F]{2})|(["\\bnrtvf]))')
_BACKSLASH = ord("\\")  # Looking for a number is several times as fast as for bytes.
_HAPROXY = re.compile(rb"#([0-9A-F]{2})")
# CloudFront encodes only these. A target cannot hold a space or control byte, so there the same
# escapes are the client's.
_CLOUDFRONT_VISIBLE = rb"2[2357]|3[CE]|5[B-E]|60|7[B-E]|[89A-F][0-9A-F]"
_CLOUDFRONT_TARGET = re.compile(rb"%%(%s)" % _CLOUDFRONT_VISIBLE)
_CLOUDFRONT_HEADER = re.compile(rb"%%([01][0-9A-F]|20|7F|%s)" % _CLOUDFRONT_VISIBLE)
_COLOUR = re.compile(rb"\x1b\[[0-9;]*+[mK]")
# What browsers send as it is in a path.
_PLAIN_IN_PATH = "/!$&'()*+,;=:@[]|"
_PERCENT_ESCAPE = re.compile(rb"%25(?=[0-9A-Fa-f]{2})")


def unescape(field: bytes) -> bytes:
    return _ESCAPE.sub(_byte, field) if _BACKSLASH in field else field


def unescape_haproxy(field: bytes) -> bytes:
    return _HAPROXY.sub(_byte, field)


def unescape_cloudfront(field: bytes, *, in_target: bool) -> bytes:
    return (_CLOUDFRONT_TARGET if in_target else _CLOUDFRONT_HEADER).sub(_byte, field)


def without_colours(line: bytes) -> bytes:
    """Servers escape or refuse this byte, so it comes from `grep --color` or a console logger."""
    return _COLOUR.sub(b"", line) if 0x1B in line else line


def encode_path(path: bytes, *, keep_escapes: bool = False) -> bytes:
    """A path that was logged decoded, as a browser would have sent it."""
    encoded = quote_from_bytes(path, _PLAIN_IN_PATH).encode()
    return _PERCENT_ESCAPE.sub(b"%", encoded) if keep_escapes else encoded


def _byte(escape: re.Match[bytes]) -> bytes:
    return bytes([int(escape[1], 16)]) if escape[1] else _LETTERS[escape[2]]
