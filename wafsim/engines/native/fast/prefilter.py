"""Finds, in one pass over a value, the watches whose operator could match it."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from operator import or_

from ahocorasick_rs import BytesAhoCorasick

from wafsim.engines.native.fast.alphabet import Kinds, kinds_of
from wafsim.engines.native.fast.gate_cache import cached_gates_of
from wafsim.engines.native.fast.gates import Gate
from wafsim.engines.native.operators.patterns import step_limit
from wafsim.engines.native.operators.phrases import phrases_in_argument, phrases_in_files
from wafsim.seclang.ruleset import RuleSet
from wafsim.seclang.syntax import Operator, to_bytes

# Gates by the length of the longest value for which they must hold.
GateFinder = Callable[[int], Iterable[Gate] | None]

SHORT = 400
_LONGER = (2**14, 2**19)
# A filter takes about as long to build as the patterns take over so many bytes.
_BYTES_TO_PAY_OFF = 100_000
_PHRASES = {"pm": phrases_in_argument, "pmFromFile": phrases_in_files}


def gates_for(operator: Operator, ruleset: RuleSet, longest: int) -> Iterable[Gate] | None:
    """For an operator without macros. None if it must see every value."""
    argument = to_bytes(operator.argument)
    if operator.name in _PHRASES:
        return [Gate(phrase.lower()) for phrase in _PHRASES[operator.name](argument, ruleset)]
    if operator.name in ("rx", "rxGlobal"):
        return cached_gates_of(argument, step_limit(ruleset), longest)
    return None


class Prefilter:
    """Sets of watches are bit masks. `gates` has each watch by its bit."""

    def __init__(self, gates: Mapping[int, Iterable[Gate] | None]) -> None:
        self.with_words = 0
        self._bits: dict[Kinds, int] = {}
        by_word: dict[bytes, dict[int, int]] = {b"": {}}
        for watch, each in gates.items():
            for word, kinds in [Gate()] if each is None else each:
                needs = sum(self._bits.setdefault(one, 1 << len(self._bits)) for one in kinds)
                opened = by_word.setdefault(word, {})
                opened[needs] = opened.get(needs, 0) | watch
                self.with_words |= watch if word else 0
        self._wordless = tuple(by_word.pop(b"").items())
        self._all = (1 << len(self._bits)) - 1
        self._met_by = [0] * 256
        for one, bit in self._bits.items():
            for kind in one:
                self._met_by[kind] |= bit
        self._by_word = [tuple(opened.items()) for opened in by_word.values()]
        self._find = BytesAhoCorasick(list(by_word)).find_matches_as_indexes

    def by_kinds(self, kinds: Kinds) -> tuple[int, int]:
        """The watches that these kinds of byte let through, and what `by_words` must be told."""
        passed, lacking = 0, self._all ^ reduce(or_, map(self._met_by.__getitem__, kinds), 0)
        for needs, watches in self._wordless:
            if not needs & lacking:
                passed |= watches
        return passed, lacking

    def by_words(self, lowered: bytes, lacking: int) -> int:
        passed = 0
        for word, _, _ in self._find(lowered, True):
            for needs, watches in self._by_word[word]:
                if not needs & lacking:
                    passed |= watches
        return passed


class LongPrefilter:
    """For values that are not `SHORT`. It lets all through until there have been enough."""

    def __init__(self, finders: Mapping[int, GateFinder]) -> None:
        self._finders = finders
        self._filters: dict[int, Prefilter] = {}
        self._bytes = Counter[int]()

    def narrowed(self, watches: int, value: bytes) -> int:
        longest = next((each for each in _LONGER if len(value) <= each), None)
        if longest is None:
            return watches
        if longest not in self._filters:
            self._bytes[longest] += len(value)
            if self._bytes[longest] < _BYTES_TO_PAY_OFF:
                return watches
            gates = {watch: find(longest) for watch, find in self._finders.items()}
            self._filters[longest] = Prefilter(gates)
        prefilter = self._filters[longest]
        passed, lacking = prefilter.by_kinds(kinds_of(value))
        return watches & (passed | prefilter.by_words(value.lower(), lacking))
