r"""Undoes the escaping of a log field, once, to the bytes that the client sent.

nginx writes \xHH for every special byte. Apache has \", \\ and C's letters as well. Both escape
the backslash itself, so one pass reads either without knowing which wrote the file.
"""

import re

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
_ESCAPE = re.compile(rb'\\(?:x([0-9a-fA-F]{2})|(["\\bnrtvf]))')


def unescape(field: bytes) -> bytes:
    return _ESCAPE.sub(_byte, field) if b"\\" in field else field


def _byte(escape: re.Match[bytes]) -> bytes:
    return bytes([int(escape[1], 16)]) if escape[1] else _LETTERS[escape[2]]
