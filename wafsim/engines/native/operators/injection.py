"""`@detectSQLi` and `@detectXSS` on the real libinjection, as libmodsecurity exports it."""

import ctypes
from functools import cache

from wafsim.engines.native.operators.base import Found, Test, UnavailableError
from wafsim.engines.native.transaction import Transaction
from wafsim.engines.shared_library import open_libmodsecurity
from wafsim.seclang.ruleset import RuleSet

_MISSING = (
    "@detectSQLi and @detectXSS need libinjection: install libmodsecurity (Debian: apt install "
    "libmodsecurity3) or wafsim's libinjection extra (pip install libmodsecurity)"
)


@cache
def _library() -> ctypes.CDLL:
    library = open_libmodsecurity("libinjection_sqli")
    if library is None:
        raise UnavailableError(_MISSING)
    library.libinjection_sqli.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_char_p]
    library.libinjection_xss.argtypes = [ctypes.c_char_p, ctypes.c_size_t]
    return library


def sql_injection(_text: bytes, _: RuleSet) -> Test:
    detect = _library().libinjection_sqli
    fingerprint = ctypes.create_string_buffer(16)

    def test(value: bytes, _: Transaction) -> Found | None:
        return Found(None, [fingerprint.value]) if detect(value, len(value), fingerprint) else None

    return test


def cross_site_scripting(_text: bytes, _: RuleSet) -> Test:
    detect = _library().libinjection_xss
    return lambda value, _: Found(None, [value]) if detect(value, len(value)) else None
