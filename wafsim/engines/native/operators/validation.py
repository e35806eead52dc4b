"""Operators that match what is *not* valid: bytes, URL escapes and UTF-8."""

import re

from wafsim.engines.native.operators.base import Found, Test
from wafsim.engines.native.transaction import Transaction
from wafsim.model.errors import WafsimError
from wafsim.seclang.ruleset import RuleSet

BAD_URL_ESCAPE = re.compile(rb"%(?![0-9A-Fa-f]{2})")

_BYTE_RANGE = re.compile(rb"\s*(\d{1,3})\s*(?:-\s*(\d{1,3})\s*)?")


def _matching(pattern: re.Pattern[bytes]) -> Test:
    return lambda value, _: Found(found.span()) if (found := pattern.search(value)) else None


def outside_byte_range(text: bytes, ruleset: RuleSet) -> Test:
    allowed = b""
    for written in text.split(b","):
        found = _BYTE_RANGE.fullmatch(written)
        if found and int(found[1]) <= int(found[2] or found[1]) <= 255:
            allowed += rb"\x%02x-\x%02x" % (int(found[1]), int(found[2] or found[1]))
        elif ruleset.dialect.apache_operators and written.strip()[:1].isdigit():
            raise WafsimError(f"'{written.decode(errors='replace')}' is not a range within 0-255")
    return _matching(re.compile(rb"[^%s]" % allowed if allowed else rb"(?s)."))


def bad_url_encoding(_text: bytes, _: RuleSet) -> Test:
    return _matching(BAD_URL_ESCAPE)


def bad_utf8(_text: bytes, _: RuleSet) -> Test:
    def test(value: bytes, _: Transaction) -> Found | None:
        if value.isascii():
            return None
        try:
            # ModSecurity lets through the code points just beyond Unicode that start with F4.
            re.sub(rb"\xf4[\x90-\xbf]", b"\xf4\x80", value).decode()
        except UnicodeDecodeError as error:
            return Found((error.start, error.end))
        return None

    return test
