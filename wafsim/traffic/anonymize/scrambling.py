"""Keyed replacement of words: the same word always gives the same other word of its shape.

Two words never give one, and none gives itself, so sessions and clients stay apart.
"""

import re
import string
from collections.abc import Sequence
from functools import lru_cache
from hashlib import shake_128

_WORD = re.compile(r"[0-9A-Za-z]{1,64}|[^\0-\x7f]{1,64}")
_HEXADECIMAL = re.compile(r"[0-9a-f]{8,}|[0-9A-F]{8,}|(?=.*[0-9])(?:[0-9a-f]{4,}|[0-9A-F]{4,})")
_ROUNDS = 6
# Letters that take 2, 3 and 4 bytes in UTF-8, and bytes that are never part of it.
_LETTERS_BY_WIDTH = {
    1: range(0xDCF8, 0xDD00),
    2: range(0xE0, 0xF7),
    3: range(0x4E00, 0x9FA0),
    4: range(0x1F600, 0x1F650),
}


class Scrambler:
    def __init__(self, key: bytes) -> None:
        self._key = shake_128(key).digest(32)
        self._word = lru_cache(maxsize=4096)(self._scramble_word)

    def scramble(self, value: bytes) -> bytes:
        """Digits stay digits and letters keep their case; punctuation stays as it is."""
        text = value.decode("utf-8", "surrogateescape")
        return _WORD.sub(lambda word: self._word(word[0]), text).encode("utf-8", "surrogateescape")

    def noise(self, seed: bytes, size: int) -> bytes:
        return shake_128(self._key + seed).digest(size)

    def other(self, digits: Sequence[int], bases: Sequence[int], context: bytes) -> list[int]:
        """A permutation of the numbers with these bases, with no fixed point.

        It is a step between a Feistel cipher and its inverse. No base is over 256.
        """
        seed = context + bytes(base - 1 for base in bases)
        mixed = self._mix(list(digits), bases, seed, range(_ROUNDS), 1)
        step = 1 + self.noise(seed, 1)[0] % max(1, bases[0] - 1)
        mixed[0] = (mixed[0] + step) % bases[0]
        return self._mix(mixed, bases, seed, range(_ROUNDS)[::-1], -1)

    def _mix(
        self, digits: list[int], bases: Sequence[int], seed: bytes, rounds: range, sign: int
    ) -> list[int]:
        for number in rounds:
            half = slice(number % 2, None, 2)
            pad = self.noise(seed + bytes([number, *digits[1 - number % 2 :: 2]]), len(digits))
            changed = zip(digits[half], pad, bases[half], strict=False)
            digits[half] = [(digit + sign * shift) % base for digit, shift, base in changed]
        return digits

    def _scramble_word(self, word: str) -> str:
        if not word.isascii():
            return self._foreign(word)
        is_hex = _HEXADECIMAL.fullmatch(word) is not None
        alphabets = [_alphabet(char, is_hex) for char in word]
        # A number keeps its magnitude, and stays valid JSON.
        kept = "0" if len(word) > 1 and word.isdigit() and word.startswith("0") else ""
        if len(word) > 1 and word.isdigit():
            alphabets[:1] = [] if kept else [string.digits[1:]]
        bases = [len(alphabet) for alphabet in alphabets]
        digits = [a.index(char) for a, char in zip(alphabets, word[len(kept) :], strict=True)]
        context = "".join(alphabet[-1] for alphabet in alphabets).encode()
        while True:
            digits = self.other(digits, bases, context)
            new = kept + "".join(a[digit] for a, digit in zip(alphabets, digits, strict=True))
            if (_HEXADECIMAL.fullmatch(new) is not None) == is_hex:
                return new

    def _foreign(self, word: str) -> str:
        pad = self.noise(word.encode("utf-8", "surrogateescape"), 2 * len(word))
        chars = []
        for at, char in enumerate(word):
            letters = _LETTERS_BY_WIDTH[len(char.encode("utf-8", "surrogateescape"))]
            index = int.from_bytes(pad[2 * at : 2 * at + 2]) % len(letters)
            chars.append(chr(letters[index - (letters[index] == ord(char))]))
        return "".join(chars)


def _alphabet(char: str, is_hex: bool) -> str:
    if char.isdigit():
        return string.digits
    letters = string.ascii_lowercase if char.islower() else string.ascii_uppercase
    return letters[:6] if is_hex else letters
