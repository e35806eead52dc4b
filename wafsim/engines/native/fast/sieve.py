"""Which watches a value hits. Each distinct value is worked out once, while memory lasts."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import compress
from operator import or_
from typing import NamedTuple

from wafsim.engines.native.fast.alphabet import KIND_OF, SMALL_LETTERS, Kinds
from wafsim.engines.native.fast.chains import Chain, Chains, idle_steps
from wafsim.engines.native.fast.memory import Memory
from wafsim.engines.native.fast.prefilter import SHORT, GateFinder, LongPrefilter, Prefilter
from wafsim.engines.native.operators import MacroTest
from wafsim.engines.native.operators.base import Test
from wafsim.engines.native.operators.patterns import PatternTest
from wafsim.engines.native.plan import PlannedLink
from wafsim.engines.native.regex import RegexLimitError
from wafsim.engines.native.transaction import Transaction

# A longer value is left to the rules that do get it, since a pattern can take long over it.
LONGEST_SIFTED = 4096
_LONGEST_ESTIMATED = 2**19
_SIFTED_AT_ONCE = 1000
_FEW_VALUES = 8
_TRAITS_BYTES = 1500
# So many patterns take about as long as the search for words that would spare them.
_TESTS_PER_SEARCH = 2

# Called for each new value, to show that the work goes on.
Beat = Callable[[], None]


@dataclass(frozen=True, slots=True, eq=False)
class Watch:
    """A link whose test is done ahead. It holds only while the link's macros give `argument`."""

    bit: int
    link: PlannedLink
    test: Test
    gates: GateFinder
    argument: bytes | None

    def holds_for(self, transaction: Transaction) -> bool:
        test = self.link.test
        return not isinstance(test, MacroTest) or test.expand(transaction) == self.argument


class Hits(NamedTuple):
    """Without `captures`, the watches are only those that the value may hit."""

    watches: int
    captures: tuple[object, ...] | None


class _Traits(NamedTuple):
    idle: frozenset[str]
    passed: int
    lacking: int


class Sieves:
    """One sieve for each set of watches. Their tests are pure, so any `transaction` will do."""

    def __init__(
        self, watches: Sequence[Watch], transaction: Transaction, memory: Memory, beat: Beat
    ) -> None:
        self.memory, self._transaction, self._beat = memory, transaction, beat
        self._watches = watches
        self._prefilter = Prefilter({watch.bit: watch.gates(SHORT) for watch in watches})
        self._long_prefilter = LongPrefilter({watch.bit: watch.gates for watch in watches})
        self._sieves: dict[int, Sieve] = {}
        self._traits = memory.cache(self._traits_of, lambda _: _TRAITS_BYTES)
        self._numbers = memory.cache(_numbers_of, lambda bits: 200 + 8 * bits.bit_count())
        self._idle: dict[frozenset[str], frozenset[str]] = {}
        self._chains: dict[object, Chains] = {}
        memory.holds(self._idle, self._chains)

    def sieve(self, watches: int) -> "Sieve":
        if watches not in self._sieves:
            self._sieves[watches] = Sieve(self, watches)
            self.memory.holds(self._sieves[watches])
        return self._sieves[watches]

    def chains_of(self, watches: int) -> Chains:
        ends: dict[Chain, int] = {}
        for watch in map(self._watches.__getitem__, _numbers_of(watches)):
            steps = tuple(watch.link.steps)
            for length in range(0 if watch.link.multi_match else len(steps), len(steps) + 1):
                ends[steps[:length]] = ends.get(steps[:length], 0) | watch.bit
        chains = Chains(ends, self._chains, self.memory)
        self.memory.holds(chains)
        return chains

    def sift_expected(self) -> None:
        for sieve in self._sieves.values():
            if sieve.expected:
                sieve.sift_expected()

    def sift(self, values: list[bytes], chains: Chains) -> dict[bytes, Hits | None]:
        """Pattern by pattern, since one that stays in the processor's cache is twice as fast."""
        groups = defaultdict[int, list[tuple[bytes, bytes]]](list)
        for value in values:
            for form, watches in self._candidates(value, chains).items():
                groups[watches].append((form, value))
        work = defaultdict[int, list[tuple[bytes, bytes]]](list)
        for watches, group in groups.items():
            for number in self._numbers[watches]:
                work[number] += group
        results: dict[bytes, Hits | None] = dict.fromkeys(values)
        for number in sorted(work):
            self._beat()
            self._test(self._watches[number], work[number], results)
        return results

    def _test(
        self, watch: Watch, group: list[tuple[bytes, bytes]], results: dict[bytes, Hits | None]
    ) -> None:
        test, negated, transaction = watch.test, watch.link.negated, self._transaction
        if len(group) > _FEW_VALUES and isinstance(test, PatternTest) and not negated:
            group = list(compress(group, test.pattern.may_match([form for form, _ in group])))
        for form, value in group:
            try:
                if ((found := test(form, transaction)) is None) is not negated:
                    continue
                more = ((watch.bit, *found.captures),) if found and watch.link.captures else ()
            except RegexLimitError:
                self._beat()
                more = None
            watches, captures = results[value] or (0, ())
            captures = None if captures is None or more is None else captures + more
            results[value] = Hits(watches | watch.bit, captures)

    def estimate(self, value: bytes, chains: Chains) -> Hits | None:
        """It runs no test."""
        self._beat()
        watches = reduce(or_, self._candidates(value, chains).values(), 0)
        return Hits(watches, None) if watches else None

    def _candidates(self, value: bytes, chains: Chains) -> dict[bytes, int]:
        """Each form that the transformations give, with the watches that could match it."""
        traits_of, prefilter = self._traits, self._prefilter
        candidates: dict[bytes, int] = {}
        searched, by_words = b"", 0
        pending = [(value, traits_of[frozenset(value.translate(KIND_OF, SMALL_LETTERS))], chains)]
        for form, traits, left in pending:
            idle, passed, lacking = traits
            watches, steps = left[idle]
            for transform, rest in steps:
                if (new := transform(form)) == form:
                    pending.append((form, traits, rest))
                else:
                    kinds = frozenset(new.translate(KIND_OF, SMALL_LETTERS))
                    pending.append((new, traits_of[kinds], rest))
            if not watches:
                continue
            if len(form) > SHORT:
                watches = self._long_prefilter.narrowed(watches, form)
            elif (lowered := form.lower()) == searched:
                watches &= passed | by_words
            elif (watches & prefilter.with_words).bit_count() > _TESTS_PER_SEARCH:
                searched, by_words = lowered, prefilter.by_words(lowered, lacking)
                watches &= passed | by_words
            else:
                watches &= passed | prefilter.with_words
            if watches:
                candidates[form] = candidates.get(form, 0) | watches
        return candidates

    def _traits_of(self, kinds: Kinds) -> _Traits:
        idle = idle_steps(kinds)
        return _Traits(self._idle.setdefault(idle, idle), *self._prefilter.by_kinds(kinds))


def _numbers_of(bits: int) -> list[int]:
    numbers = []
    while bits:
        numbers.append(bits.bit_length() - 1)
        bits ^= 1 << numbers[-1]
    return numbers


class Sieve(dict[bytes, Hits | None]):
    """None for a value that hits none of its watches. To be told what is `expected` saves time."""

    __slots__ = ("_chains", "_sieves", "_watches", "expected")

    def __init__(self, sieves: Sieves, watches: int) -> None:
        self.expected: list[bytes] = []
        self._sieves, self._watches = sieves, watches
        self._chains = sieves.chains_of(watches)

    def sift_expected(self) -> None:
        """Only short values: a pattern that hangs here could not be blamed on one request."""
        new = [each for each in set(self.expected) if each not in self and len(each) <= SHORT]
        self.expected = []
        for start in range(0, len(new) if self._watches else 0, _SIFTED_AT_ONCE):
            self._sift(new[start : start + _SIFTED_AT_ONCE])

    def __missing__(self, value: bytes) -> Hits | None:
        if not self._watches:
            return None
        if len(value) > _LONGEST_ESTIMATED:
            return Hits(self._watches, None)
        if len(value) > LONGEST_SIFTED:
            return self._sieves.estimate(value, self._chains)
        return self._sift([value])[value]

    def _sift(self, values: list[bytes]) -> dict[bytes, Hits | None]:
        results = self._sieves.sift(values, self._chains)
        size = sum(3 * len(each) + 300 if hits else len(each) for each, hits in results.items())
        self._sieves.memory.take(size, len(values))
        self.update(results)
        return results
