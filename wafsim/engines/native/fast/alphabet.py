"""Which kinds of byte a value holds. That rules out most patterns and most transformations.

Capitals are one kind, as are digits, and rare controls with all beyond ASCII. Small letters are
not noted.
"""

from collections.abc import Iterable

Kinds = frozenset[int]

SMALL_LETTERS = bytes(range(ord("a"), ord("z") + 1))
_NOTED = b"\0\t\n\v\f\r" + bytes(range(0x20, 0x7F))


def _kind(byte: bytes) -> bytes:
    if byte.isupper():
        return b"A"
    if byte.isdigit():
        return b"0"
    return byte if byte[0] in _NOTED else b"\x80"


KIND_OF = b"".join(_kind(bytes([code])) for code in range(256))


def kinds_of(value: Iterable[int]) -> Kinds:
    return frozenset(bytes(value).translate(KIND_OF, SMALL_LETTERS))
