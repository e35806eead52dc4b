"""Base64, hexadecimal and parity, with each version's treatment of bad input."""

import binascii
import re

from wafsim.engines.native.transformations.text import before_nul

_ALPHABET = rb"A-Za-z0-9+/"
_BASE64_PREFIX = re.compile(rb"[%s]*" % _ALPHABET)
_NOT_BASE64 = re.compile(rb"[^%s]+" % _ALPHABET)
_LINE_BREAK = re.compile(rb"(?<! ) *+(?:\r?\n|\Z)")
_LINE_FEED = ord("\n")
_STRICT_BASE64 = re.compile(rb"[%s]*+={0,2}" % _ALPHABET)
_PADDING_RUN = re.compile(rb"=+")
_SQL_HEX = re.compile(rb"0[xX]((?:[0-9A-Fa-f]{2})+)(.?)", re.DOTALL)

EVEN_PARITY = bytes(b | 0x80 if b.bit_count() % 2 else b & 0x7F for b in range(256))
ODD_PARITY = bytes(b & 0x7F if b.bit_count() % 2 else b | 0x80 for b in range(256))
ZERO_PARITY = bytes(b & 0x7F for b in range(256))

# ModSecurity does not check for hexadecimal digits; its arithmetic gives any byte a value.
_DIGIT_VALUE = [(b & 0xDF) - 55 if b >= 65 else b - 48 for b in range(256)]


def base64_decode_strict(value: bytes) -> bytes:
    """Nothing at all for a stray character, and nothing of an unfinished last group."""
    if not _STRICT_BASE64.fullmatch(value):
        value = before_nul(value)
        value = _LINE_BREAK.sub(b"", value) if _LINE_FEED in value else value.rstrip(b" ")
        if not _STRICT_BASE64.fullmatch(value):
            return b""
    return _decode_groups(value[: len(value) // 4 * 4].rstrip(b"="))


def base64_decode_prefix(value: bytes) -> bytes:
    """As far as the first stray character."""
    prefix = _BASE64_PREFIX.match(value)
    return _decode_groups(prefix[0] if prefix else b"")


def base64_decode_forgiving(value: bytes) -> bytes:
    """Stray characters are skipped, but padding after a lone character spoils it all."""
    *padded, rest = (_NOT_BASE64.sub(b"", piece) for piece in _PADDING_RUN.split(value))
    length = 0
    for piece in padded:
        length += len(piece)
        if length % 4 == 1:
            return b""
    return _decode_groups(b"".join(padded) + rest)


def base64_decode_forgiving_v3(value: bytes) -> bytes:
    """libmodsecurity takes a last `9` for padding, because its value is the code of `=`."""
    return base64_decode_forgiving(value + b"=" if value.endswith(b"9") else value)


def _decode_groups(characters: bytes) -> bytes:
    if len(characters) % 4 == 1:
        characters = characters[:-1]
    return binascii.a2b_base64(characters + b"=" * (-len(characters) % 4))


def hex_decode(value: bytes) -> bytes:
    pairs = zip(value[::2], value[1::2], strict=False)
    return bytes((_DIGIT_VALUE[high] * 16 + _DIGIT_VALUE[low]) & 0xFF for high, low in pairs)


def sql_hex_decode(value: bytes, drops_last_byte: bool) -> bytes:
    """libmodsecurity 3.0.9 loses the last byte, unless it ends or directly follows a literal."""
    if drops_last_byte and not any(found.end() == len(value) for found in _SQL_HEX.finditer(value)):
        value = value[:-1]
    return before_nul(_SQL_HEX.sub(lambda found: binascii.a2b_hex(found[1]) + found[2], value))
