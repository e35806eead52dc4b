"""Anonymizes one piece of text, through its layers of escapes, without changing its length."""

import re
from collections.abc import Iterable, Iterator

from wafsim.traffic import limits
from wafsim.traffic.anonymize import credentials
from wafsim.traffic.anonymize.addresses import IPV4, IPV6, AddressScrambler
from wafsim.traffic.anonymize.credentials import Span
from wafsim.traffic.anonymize.escapes import Unescaped, has_escapes
from wafsim.traffic.anonymize.scrambling import Scrambler

_LETTER = rb"0-9A-Za-z\x80-\xff"
# The group is all but the top-level domain.
_EMAIL = re.compile(
    rb"(?<![%s_.-])([%s][%s_.+'-]{0,63}+@(?:[%s-]{1,63}+\.){1,8})(?=[A-Za-z]{2})" % ((_LETTER,) * 4)
)
_TOP_LEVEL_DOMAIN = re.compile(rb"[A-Za-z]{2,7}(?![%s])" % _LETTER)
_MASKED = re.compile(rb"\x01+")
_PHRASE = re.compile(rb"[%s][%s_.~!*$-]{5,}" % (_LETTER, _LETTER))
_WORD = re.compile(rb"[%s]{6,}" % _LETTER)
# Words and numbers that ordinary text is full of.
_COMMON = re.compile(rb"[A-Za-z][a-z]{0,11}|[A-Z]{1,12}|[0-9.-]{1,10}|.{1,7}(?<![0-9])")
# These identify nobody, and attacks name them. `a::b` is more often code than an address.
_NO_ONES_ADDRESS = re.compile(rb"127\.0\.0\.1|0\.0\.0\.0|169\.254\.169\.254|::1?|\w{1,3}:.*")
_MAX_ESCAPE_LAYERS = 3


class _Remembered:
    """A Bloom filter: memory stays flat, and a mistake only replaces a harmless word."""

    def __init__(self) -> None:
        self._bits = bytearray(limits.ANONYMIZER_MEMORY_BYTES)
        self._scrambler = Scrambler(b"")

    def add(self, word: bytes) -> None:
        for place in self._places(word):
            self._bits[place >> 3] |= 1 << (place & 7)

    def __contains__(self, word: bytes) -> bool:
        return all(self._bits[place >> 3] >> (place & 7) & 1 for place in self._places(word))

    def _places(self, word: bytes) -> list[int]:
        pad = int.from_bytes(self._scrambler.noise(word, 16))
        return [(pad >> shift & 0xFFFFFFFF) % (8 * len(self._bits)) for shift in (0, 32, 64, 96)]


class TextAnonymizer:
    """What `learn` finds under a name, `rewrite` also replaces where it stands without one.

    `spans` are secrets that the caller knows of.
    """

    def __init__(self, scrambler: Scrambler) -> None:
        self._scrambler = scrambler
        self._addresses = AddressScrambler(scrambler)
        self._remembered = _Remembered()

    def learn(self, text: bytes, spans: Iterable[Span] = ()) -> None:
        _, plain, mask = _peeled(text, spans)
        for run in _MASKED.finditer(mask):
            for _, word in _rare_words(plain, *run.span()):
                self._remembered.add(word)

    def learn_address(self, address: bytes) -> None:
        self._remembered.add(address)

    def rewrite(
        self, text: bytes, spans: Iterable[Span] = (), *, has_versions: bool = False
    ) -> bytes:
        """With `has_versions`, four numbers are an address only if a client had it."""
        layers, plain, mask = _peeled(text, spans)
        for start, word in _rare_words(plain, 0, len(plain)):
            if word in self._remembered:
                _mark(mask, start, start + len(word))
        for email in _EMAIL.finditer(plain) if b"@" in plain else ():
            _mark(mask, *email.span())
            # Under a name such as `login`, the address is replaced as it is anywhere else.
            if domain := _TOP_LEVEL_DOMAIN.match(plain, email.end()):
                mask[domain.start() : domain.end()] = bytes(len(domain[0]))
        changed = bytearray(plain)
        for run in _MASKED.finditer(mask):
            changed[run.start() : run.end()] = self._scrambler.scramble(
                plain[run.start() : run.end()]
            )
        for pattern, replace in ((IPV6, self._addresses.ipv6), (IPV4, self._addresses.ipv4)):
            for found in pattern.finditer(plain):
                is_doubtful = has_versions or _NO_ONES_ADDRESS.fullmatch(found[0])
                if not is_doubtful or found[0] in self._remembered:
                    new = replace(found[0])
                    if new != found[0]:
                        changed[found.start() : found.end()] = new
        text = bytes(changed)
        for layer in reversed(layers):
            text = layer.escaped(text)
        return text


def _rare_words(text: bytes, start: int, end: int) -> Iterator[tuple[int, bytes]]:
    for pattern in (_PHRASE, _WORD):
        for found in pattern.finditer(text, start, end):
            if not _COMMON.fullmatch(word := found[0].rstrip(b".")):
                yield found.start(), word


def _peeled(text: bytes, spans: Iterable[Span]) -> tuple[list[Unescaped], bytes, bytearray]:
    """The layers, the text beneath them, and a mask of the secrets that any of them showed."""
    layers: list[Unescaped] = []
    mask = bytearray(len(text))
    for span in spans:
        _mark(mask, *span)
    while True:
        for span in credentials.in_text(text):
            _mark(mask, *span)
        if len(layers) == _MAX_ESCAPE_LAYERS or not has_escapes(text):
            return layers, text, mask
        layers.append(Unescaped(text, mask))
        text, mask = layers[-1].plain, layers[-1].plain_mask


def _mark(mask: bytearray, start: int, end: int) -> None:
    mask[start:end] = b"\1" * (end - start)
