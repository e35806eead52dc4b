"""Text with one layer of escapes taken off, and put back after characters have been replaced."""

import json
import re
from array import array
from functools import lru_cache

_ESCAPE = re.compile(
    rb"%[0-9A-Fa-f]{2}|\\x[0-9A-Fa-f]{2}|\\[\"\\/bfnrt]|&#0*(?:64|46);|&(?:amp|quot);"
    rb"|\\u[dD][89abAB][0-9A-Fa-f]{2}\\u[dD][c-fC-F][0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4}"
)
_ENTITIES = {b"64;": b"@", b"46;": b".", b"mp;": b"&", b"ot;": b'"'}


class Unescaped:
    """`mask` has a byte for each byte of its text, and so has `plain_mask`."""

    def __init__(self, text: bytes, mask: bytearray) -> None:
        self._text = text
        # Where each escape starts and ends in the text, and starts in the plain text.
        self._places = array("q")
        plain, self.plain_mask = bytearray(), bytearray()
        done = 0
        for escape in _ESCAPE.finditer(text):
            start, end = escape.span()
            self._places.extend((start, end, len(plain) + start - done))
            meant = _meaning(escape[0])
            plain += text[done:start] + meant
            self.plain_mask += mask[done:start] + mask[start : start + 1] * len(meant)
            done = end
        self.plain = bytes(plain + text[done:])
        self.plain_mask += mask[done:]

    def escaped(self, changed: bytes) -> bytes:
        """`changed` is as long as `plain`, character by character."""
        if changed == self.plain:
            return self._text
        text = bytearray()
        done = 0
        places = iter(self._places)
        for start, end, at in zip(places, places, places, strict=True):
            escape = self._text[start:end]
            meant = _meaning(escape)
            new = changed[at : at + len(meant)]
            text += changed[done:at] + (escape if new == meant else _written_like(escape, new))
            done = at + len(meant)
        return bytes(text + changed[done:])


def has_escapes(text: bytes) -> bool:
    return _ESCAPE.search(text) is not None


@lru_cache(maxsize=4096)
def _meaning(escape: bytes) -> bytes:
    if escape.startswith((b"%", b"\\x")):
        return bytes([int(escape[-2:], 16)])
    if escape.startswith(b"&"):
        return _ENTITIES[escape[-3:]]
    meant: str = json.loads(b'"%s"' % escape)
    return meant.encode("utf-8", "replace")


def _written_like(escape: bytes, meant: bytes) -> bytes:
    if escape.startswith(b"\\u"):
        digits = meant.decode("utf-8", "replace").encode("utf-16-be").hex()
        if len(digits) != len(escape) * 2 // 3:
            digits = "003f" * (len(escape) // 6)  # The character was replaced in part.
        return "".join(f"\\u{digits[at : at + 4]}" for at in range(0, len(digits), 4)).encode()
    digits = meant.hex()
    return escape[:-2] + (digits if escape[-2:].islower() else digits.upper()).encode()
