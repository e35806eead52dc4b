"""What to send so that a rule's transformations make a wanted text of it.

Each transformation is undone in turn, from the last. Every guess is checked by running it.
"""

import base64
import binascii
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial

from wafsim.engines.native.transformations import Transformation
from wafsim.engines.native.transformations.escapes import url_decode
from wafsim.workflows.slow_rules.automaton import mask_of
from wafsim.workflows.slow_rules.recipe import Recipe

_Undoing = Callable[[Recipe], Recipe]
_CHECKED_COUNTS = (1, 2, 7)
_MOST_GUESSES = 200


def _each(change: Callable[[bytes], bytes], recipe: Recipe) -> Recipe:
    return Recipe(*map(change, recipe))


def _replacing(old: bytes, new: bytes) -> _Undoing:
    return partial(_each, lambda text: text.replace(old, new))


def _spelled(form: bytes, is_plain: Callable[[int], bool]) -> _Undoing:
    table = [bytes([code]) if is_plain(code) else form % code for code in range(256)]
    return partial(_each, lambda text: b"".join(map(table.__getitem__, text)))


def _escapes(form: bytes, special: bytes) -> list[_Undoing]:
    """Of the decoder's own bytes; and then of all that an earlier step could spoil."""
    return [
        _spelled(form, lambda code: code not in special),
        _spelled(form, lambda code: bytes([code]).islower() or bytes([code]).isdigit()),
    ]


def _in_blocks(size: int, change: Callable[[bytes], bytes]) -> _Undoing:
    """For a code of whole blocks. The pump then stands for several, and some fill the prefix."""

    def undo(recipe: Recipe) -> Recipe:
        pump = recipe.pump * (size if len(recipe.pump) % size else 1)
        shift = -len(recipe.prefix) % size
        moved, rest = pump[:shift], pump[shift:]
        return Recipe(recipe.prefix + moved, rest + moved, rest * bool(shift) + recipe.suffix)

    return lambda recipe: _each(change, undo(recipe))


def _decoding(size: int, decode: Callable[[bytes], bytes]) -> _Undoing:
    """The suffix is filled up with its last byte."""
    return _in_blocks(size, lambda text: decode(text + text[-1:] * (-len(text) % size)))


_BASE64 = [_in_blocks(3, base64.b64encode)]
_PERCENT = _escapes(b"%%%02x", b"%+")
_HEX_ESCAPES = _escapes(b"\\x%02x", b"\\")
_UNDOINGS: dict[str, list[_Undoing]] = {
    "base64Decode": _BASE64,
    "base64DecodeExt": _BASE64,
    "base64Encode": [_decoding(4, base64.b64decode)],
    "cssDecode": _escapes(b"\\%02x ", b"\\"),
    "escapeSeqDecode": _HEX_ESCAPES,
    "hexDecode": [partial(_each, lambda text: text.hex().encode())],
    "hexEncode": [_decoding(2, binascii.unhexlify)],
    "htmlEntityDecode": _escapes(b"&#%d;", b"&"),
    "jsDecode": _HEX_ESCAPES,
    "removeCommentsChar": [_spelled(b"%c#", lambda code: code not in b" /.")],
    "removeNulls": [_spelled(b"%c\0", lambda code: bytes([code]).isalnum())],
    "removeWhitespace": [_spelled(b"%c ", lambda code: bytes([code]).isalnum())],
    "replaceComments": [_replacing(b" ", b"/**/")],
    "replaceNulls": [_replacing(b" ", b"\0")],
    "urlDecode": _PERCENT,
    "urlDecodeUni": _PERCENT,
    "urlEncode": [partial(_each, url_decode)],
}
# What comes of their undoing is the wanted text with more pumps, or a longer suffix.
_OF_BLOCKS = ("base64Decode", "base64DecodeExt", "base64Encode", "hexEncode")


class Speller:
    """No input holds a byte of `forbidden`."""

    def __init__(self, steps: Sequence[tuple[str, Transformation]], forbidden: bytes) -> None:
        self._steps, self._forbidden = steps, frozenset(forbidden)

    def transform(self, value: bytes) -> bytes:
        for _, transformation in self._steps:
            value = transformation(value)
        return value

    def spell(self, wanted: Recipe) -> Recipe | None:
        self._guesses_left = _MOST_GUESSES
        return next(self._undone(wanted, len(self._steps)), None)

    @cached_property
    def alphabet(self) -> int:
        """The bytes that can reach the operator."""
        alone = (c for c in range(256) if self.spell(Recipe(b"0", b"%c0" % c)))
        # An encoder gives some bytes only in company.
        return self.repeatable | mask_of(bytes(alone) + self.transform(b"0 \xff0"))

    @cached_property
    def repeatable(self) -> int:
        return mask_of(bytes(c for c in range(256) if self.spell(Recipe(b"0", b"%c" % c, b"0"))))

    def _undone(self, wanted: Recipe, steps: int) -> Iterator[Recipe]:
        if not steps:
            if self._forbidden.isdisjoint(wanted.text(1)):
                yield wanted
            return
        name, transformation = self._steps[steps - 1]
        for guess in _guesses(name, wanted):
            self._guesses_left -= 1
            if self._guesses_left > 0 and _gives(name, transformation, guess, wanted):
                yield from self._undone(guess, steps - 1)


def _guesses(name: str, wanted: Recipe) -> Iterator[Recipe]:
    tried = {wanted}
    if name not in _OF_BLOCKS:
        yield wanted
    for undo in _UNDOINGS.get(name, ()):
        with suppress(ValueError):
            if (guess := undo(wanted)) not in tried and guess.pump:
                tried.add(guess)
                yield guess


def _gives(name: str, transformation: Transformation, guess: Recipe, wanted: Recipe) -> bool:
    if name in _OF_BLOCKS:
        return transformation(guess.text(2)).startswith(wanted.prefix + wanted.pump * 2)
    return all(transformation(guess.text(n)) == wanted.text(n) for n in _CHECKED_COUNTS)
