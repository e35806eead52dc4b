"""`@pm`: any of many phrases, in any letter case."""

import re
from bisect import bisect_left
from functools import lru_cache
from itertools import count

from ahocorasick_rs import BytesAhoCorasick

from wafsim.engines.native.operators.base import Found, Test
from wafsim.engines.native.transaction import Transaction
from wafsim.seclang.ruleset import RuleSet


class Phrases:
    """Aho-Corasick finds candidates; ModSecurity's own, lossy automaton has the last word.

    Its failure links look back one step only, so it misses some phrases that start inside a near
    miss of another. A replay must miss them too.
    """

    def __init__(self, phrases: list[bytes]) -> None:
        self._written: dict[bytes, bytes] = {}
        for phrase in filter(None, phrases):
            self._written.setdefault(phrase.lower(), phrase)
        self._sorted = sorted(self._written)
        self._candidates = BytesAhoCorasick(self._sorted).find_matches_as_indexes
        self._step = lru_cache(maxsize=2**16)(self._next_state)
        self._fallback = lru_cache(maxsize=2**16)(self._fallback_state)

    def test(self, value: bytes, _: Transaction) -> Found | None:
        lowered = value.lower()
        if not self._candidates(lowered):
            return None
        state = b""
        for end, byte in enumerate(lowered, 1):
            state, phrase = self._step(state, byte)
            if phrase:
                # What is captured is the state, which can be the start of a longer phrase.
                return Found((end - len(phrase), end), [self._spelling(state)])
        return None

    def misses_none(self) -> bool:
        """Whether ModSecurity's automaton has the failure links that a correct one has."""
        states = {phrase[:end] for phrase in self._sorted for end in range(len(phrase) + 1)}
        return all(
            self._fallback(state) == next(s for n in count(1) if (s := state[n:]) in states)
            for state in states
        )

    def _next_state(self, state: bytes, byte: int) -> tuple[bytes, bytes]:
        """The next state, and the phrase that ends there, if any."""
        letter = bytes([byte])
        while not self._is_state(state + letter):
            if not state:
                return b"", b""
            state = self._fallback(state)
        phrase = state = state + letter
        while phrase and phrase not in self._written:
            phrase = self._fallback(phrase)
        return state, phrase

    def _fallback_state(self, state: bytes) -> bytes:
        fallback = b""
        for end in range(2, len(state) + 1):
            fallback += state[end - 1 : end]
            if not self._is_state(fallback):
                fallback = b""
        return fallback

    def _is_state(self, prefix: bytes) -> bool:
        at = bisect_left(self._sorted, prefix)
        return at < len(self._sorted) and self._sorted[at].startswith(prefix)

    def _spelling(self, state: bytes) -> bytes:
        return self._written[self._sorted[bisect_left(self._sorted, state)]][: len(state)]


def from_argument(text: bytes, ruleset: RuleSet) -> Test:
    return Phrases(phrases_in_argument(text, ruleset)).test


def from_files(keys: bytes, ruleset: RuleSet) -> Test:
    return Phrases(phrases_in_files(keys, ruleset)).test


def phrases_in_argument(text: bytes, ruleset: RuleSet) -> list[bytes]:
    return _decode_snort_syntax(text, ruleset.dialect.apache_operators).split()


def phrases_in_files(keys: bytes, ruleset: RuleSet) -> list[bytes]:
    lines = [line for key in keys.decode().split() for line in ruleset.data[key].split(b"\n")]
    if ruleset.dialect.apache_operators:
        lines = [line.strip() for line in lines]
    return [line for line in lines if line and not line.lstrip().startswith(b"#")]


def _decode_snort_syntax(text: bytes, is_apache: bool) -> bytes:
    """`A|42|C` is `ABC`, and a backslash escapes `: ; \\ "`."""
    text = text.lstrip(b" \t")
    if len(text) > 1 and text[:1] == text[-1:] == b'"':
        text = text[1:-1]
    if re.search(rb'\\[^:;"|]', text.replace(b"\\\\", b"")):
        return text
    # libmodsecurity 3.0.9 skips the digits between bars, and never cuts off the text it overwrote.
    not_hex = rb"[^0-9A-Fa-f]" if is_apache else rb"[^A-Fa-f]"
    decoded = digits = b""
    for number, piece in enumerate(text.split(b"|")):
        if number % 2 == 0:
            decoded += re.sub(rb"\\(.?)", rb"\1", piece)
            continue
        digits += re.sub(not_hex, b"", piece)
        whole = len(digits) // 2 * 2
        decoded, digits = decoded + bytes.fromhex(digits[:whole].decode()), digits[whole:]
    return decoded if is_apache else decoded + text[len(decoded) :]
