"""Undoes the escaping that is peculiar to libmodsecurity and to Coraza.

ModSecurity 2 escapes as Apache does.
"""

import re

# libmodsecurity leaves the backslash alone, so only a byte that needs an escape can have one.
_UNPRINTABLE = re.compile(rb"\\x([0189a-f][0-9a-f]|7f)")
_LINE_BREAK = re.compile(rb"\\([\\rn])")
_GO_ESCAPE = re.compile(
    rb'\\(?:x([0-9a-f]{2})|u([0-9a-f]{4})|U(00(?:0[0-9a-f]|10)[0-9a-f]{4})|([abfnrtv\\"]))'
)
_LETTERS = dict(zip(b'abfnrtv\\"', b'\a\b\f\n\r\t\v\\"', strict=True))


def unescape_unprintable(text: bytes) -> bytes:
    return _UNPRINTABLE.sub(lambda escape: bytes([int(escape[1], 16)]), text)


def unescape_line_breaks(text: bytes) -> bytes:
    """Coraza 3.8 keeps each field of a serial log on one line."""
    return _LINE_BREAK.sub(lambda escape: bytes([_LETTERS[escape[1][0]]]), text)


def unescape_go(text: bytes) -> bytes:
    """The inside of a string that Go has quoted."""
    return _GO_ESCAPE.sub(_go_character, text)


def _go_character(escape: re.Match[bytes]) -> bytes:
    byte, short, long, letter = escape.groups()
    if byte or letter:
        return bytes([int(byte, 16) if byte else _LETTERS[letter[0]]])
    return chr(int(short or long, 16)).encode("utf-8", "replace")
