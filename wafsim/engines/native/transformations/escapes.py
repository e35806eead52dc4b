"""Escape syntaxes: URL, HTML, JavaScript, CSS and C. A wide character becomes one byte."""

import re
from collections.abc import Mapping
from itertools import dropwhile
from urllib.parse import unquote_to_bytes

# As numbers, which `in` finds several times faster than one-byte strings.
_PERCENT_SIGN, _AMPERSAND, _BACKSLASH = b"%&\\"

_PERCENT_UNICODE = re.compile(rb"%(?:[uU]([0-9A-Fa-f]{4})|([0-9A-Fa-f]{2}))")
_NOT_URL_SAFE = re.compile(rb"[^0-9A-Za-z* ]")
_ENTITY = re.compile(
    rb"&(?:#[xX]([0-9A-Fa-f]+)|#([0-9]+)|((?i:quot|amp|lt|gt|nbsp))(?![0-9A-Za-z]));?"
)
_NAMED_ENTITIES = {b"quot": b'"', b"amp": b"&", b"lt": b"<", b"gt": b">", b"nbsp": b"\xa0"}
_JS_ESCAPE = re.compile(
    rb"\\(?:u([0-9A-Fa-f]{4})|x([0-9A-Fa-f]{2})|([0-3][0-7]{0,2}|[4-7][0-7]?)|(.))", re.DOTALL
)
_C_ESCAPE = re.compile(rb"\\(?:[xX]([0-9A-Fa-f]{2})|([0-7]{1,3})|(.))", re.DOTALL)
_CSS_ESCAPE = re.compile(rb"\\(?:([0-9A-Fa-f]{1,6})\s?|\n|(.)|\Z)", re.DOTALL)
_CONTROLS = bytes.maketrans(b"abfnrtv", b"\a\b\f\n\r\t\v")
_UTF8_SEQUENCE = re.compile(
    rb"[\xc0-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf7][\x80-\xbf]{3}|[\0\xc0-\xf7]"
)
_MAPPED_PAIR = re.compile(rb"([0-9A-Fa-f]+):([0-9A-Fa-f]+)")
_SMALLEST_CODE_BY_LENGTH = {2: 0x80, 3: 0x800, 4: 0x10000}
_BYTES = [bytes([code]) for code in range(256)]
_NO_MAP: Mapping[int, int] = {}


def percent_decode(value: bytes) -> bytes:
    if _PERCENT_SIGN not in value:
        return value
    return unquote_to_bytes(value)


def url_decode(value: bytes) -> bytes:
    return percent_decode(value.replace(b"+", b" "))


def url_decode_unicode(value: bytes, best_fit: Mapping[int, int] = _NO_MAP) -> bytes:
    value = value.replace(b"+", b" ")
    if _PERCENT_SIGN not in value:
        return value
    if b"%u" not in value and b"%U" not in value:
        return unquote_to_bytes(value)

    def decoded(found: re.Match[bytes]) -> bytes:
        if found[2]:
            return _BYTES[int(found[2], 16)]
        code = int(found[1], 16)
        return _BYTES[best_fit[code] & 0xFF] if code in best_fit else _narrow(code)

    return _PERCENT_UNICODE.sub(decoded, value)


def url_encode(value: bytes) -> bytes:
    return _NOT_URL_SAFE.sub(lambda found: b"%%%02x" % found[0][0], value).replace(b" ", b"+")


def html_entity_decode(value: bytes) -> bytes:
    return _ENTITY.sub(_entity, value) if _AMPERSAND in value else value


def js_decode(value: bytes) -> bytes:
    return _JS_ESCAPE.sub(_js_escape, value) if _BACKSLASH in value else value


def css_decode(value: bytes) -> bytes:
    if _BACKSLASH not in value:
        return value
    return _CSS_ESCAPE.sub(
        lambda found: _narrow(int(found[1], 16)) if found[1] else found[2] or b"", value
    )


def c_escape_decode(value: bytes) -> bytes:
    return _C_ESCAPE.sub(_c_escape, value) if _BACKSLASH in value else value


def utf8_to_unicode(value: bytes) -> bytes:
    if value.isascii() and 0 not in value:
        return value
    return _UTF8_SEQUENCE.sub(_unicode_escape, value)


def read_unicode_map(content: bytes, code_page: int) -> dict[int, int]:
    """One code page of a `SecUnicodeMapFile`: a line with its number, then `code:byte` pairs."""
    # Dots of East Asian scripts are mapped whatever the page.
    best_fit = dict.fromkeys((0x3002, 0xFF61, 0xFF0E), 0x2E)
    words = dropwhile(lambda word: word != b"%d" % code_page, content.split())
    pairs = dropwhile(lambda pair: pair is None, map(_MAPPED_PAIR.fullmatch, words))
    for pair in pairs:
        if pair is None:
            break
        best_fit[int(pair[1], 16)] = int(pair[2], 16)
    return best_fit


def _narrow(code: int) -> bytes:
    """Full-width ASCII becomes ASCII; of any other character the low byte remains."""
    return _BYTES[code - 0xFEE0 if 0xFF01 <= code <= 0xFF5E else code & 0xFF]


def _entity(found: re.Match[bytes]) -> bytes:
    if found[3]:
        return _NAMED_ENTITIES[found[3].lower()]
    digits = (found[1] or found[2]).lstrip(b"0")[:20] or b"0"
    return _BYTES[min(int(digits, 16 if found[1] else 10), 2**63 - 1) & 0xFF]


def _js_escape(found: re.Match[bytes]) -> bytes:
    wide, narrow, octal, other = found.groups()
    if wide or narrow:
        return _narrow(int(wide or narrow, 16))
    return _BYTES[int(octal, 8)] if octal else other.translate(_CONTROLS)


def _c_escape(found: re.Match[bytes]) -> bytes:
    hexadecimal, octal, other = found.groups()
    if other:
        return other.translate(_CONTROLS)
    return _BYTES[int(hexadecimal, 16) if hexadecimal else int(octal, 8) & 0xFF]


def _unicode_escape(found: re.Match[bytes]) -> bytes:
    """ModSecurity drops NUL and a lead byte without its tail, and repeats an ill-formed lead."""
    sequence = found[0]
    lead = sequence[:1]
    beyond_unicode = lead if lead >= b"\xf5" else b""
    if len(sequence) == 1:
        return beyond_unicode
    code = sequence[0] & (0x7F >> len(sequence))
    for byte in sequence[1:]:
        code = code << 6 | byte & 0x3F
    faults = (0xD800 <= code <= 0xDFFF) + (code < _SMALLEST_CODE_BY_LENGTH[len(sequence)])
    return beyond_unicode + b"%%u%04x" % code + lead * faults
