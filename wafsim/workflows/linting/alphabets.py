"""The bytes that a value can hold after its transformations: all of those, and maybe more."""

import string
from collections.abc import Iterable
from functools import cache

from wafsim.engines.native.transformations import TRIGGERS, transformation_table
from wafsim.seclang.dialect import Dialect

Alphabet = frozenset[int]

EVERY_BYTE = frozenset(range(256))

# These turn each byte into the same bytes, or fewer, whatever stands beside it.
_BYTEWISE = (
    *("cmdLine", "compressWhitespace", "hexEncode", "lowercase", "uppercase", "urlEncode"),
    *("parityEven7bit", "parityOdd7bit", "parityZero7bit"),
    *("removeNulls", "removeWhitespace", "replaceNulls"),
)
# These keep or drop bytes, and add no others than those given.
_ADDED = dict.fromkeys(("removeCommentsChar", "trim", "trimLeft", "trimRight"), b"") | {
    "normalizePath": b"",
    "normalizePathWin": b"/",
    "phpArgsNames": b"_",
    "removeComments": b" \0",
    "replaceComments": b" ",
    "utf8toUnicode": b"%u0123456789abcdef",
}
_WRITTEN_IN = {
    "base64Encode": string.ascii_letters + string.digits + "+/=",
    "length": string.digits,
}


def alphabet_after(names: Iterable[str], dialect: Dialect) -> Alphabet:
    alphabet = EVERY_BYTE
    for name in names:
        alphabet = _after(name, alphabet, dialect)
    return alphabet


@cache
def _after(name: str, alphabet: Alphabet, dialect: Dialect) -> Alphabet:
    if name in _BYTEWISE:
        transform = transformation_table(dialect)[name]
        return frozenset(b"".join(transform(bytes([byte])) for byte in alphabet))
    if name in _ADDED:
        return alphabet.union(_ADDED[name])
    if name in _WRITTEN_IN:
        return frozenset(_WRITTEN_IN[name].encode())
    # A decoder can make any byte, if it finds something to decode.
    return alphabet if name in TRIGGERS and alphabet.isdisjoint(TRIGGERS[name]) else EVERY_BYTE
