"""The inputs that are worth timing on a pattern, as the operator is to see them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, takewhile, tee
from typing import NamedTuple

from wafsim.engines.native.pattern_tree import Choice
from wafsim.workflows.slow_rules.ambiguity import Masks, Pump, PumpFinder
from wafsim.workflows.slow_rules.automaton import ALL_BYTES, WORD, Automaton, mask_of
from wafsim.workflows.slow_rules.spelling import Speller
from wafsim.workflows.slow_rules.structure import shortest_sample

# Among equals, a byte that is easy to read and to send goes first.
_PLAIN_FIRST = bytes(
    dict.fromkeys(b"abcdefghijklmnopqrstuvwxyz1234567890!_~,@ " + bytes(range(33, 256)) + b"\t\n")
)
_ORDER = _PLAIN_FIRST + bytes(code for code in range(256) if code not in _PLAIN_FIRST)
# For one pump.
_MOST_PREFIXES = 12
_MOST_CANDIDATES = 1500
_COMMON_BYTES = 2
_LAST_LITERALS = 3


class Candidate(NamedTuple):
    """One of the `suffixes` may make the pattern fail."""

    prefix: bytes
    pump: bytes
    suffixes: tuple[bytes, ...]


class Candidates:
    """`required` are endings that hold the byte without which PCRE2 does not start to search."""

    def __init__(self, tree: Choice, speller: Speller, stops_at_match: bool) -> None:
        graph = Automaton(tree, speller.alphabet)
        self.largest_bound = graph.largest_bound
        self._finder = PumpFinder(graph, stops_at_match)
        self._alphabet = speller.alphabet
        self._given = set[tuple[bytes, bytes]]()
        uses = Counter(code for mask in set(graph.masks) for code in _codes(mask))
        self._common = [code for code in _by(uses, -1, speller) if uses[code]][:_COMMON_BYTES]
        # A byte that the pattern seldom names is unlikely to complete a match; one that it often
        # names keeps more ways open.
        rare = _by(uses, 1, speller)
        rarest = _by(uses, 1, speller, prefers_plain=False)
        by_word = (sorted(rarest, key=lambda code: WORD >> code & 1 == bit) for bit in (0, 1))
        self._choosers = [_Chooser(order) for order in (rare, _by(uses, -1, speller), *by_word)]
        self._awaited = [self._spelled(map(mask_of, sample)) for sample in graph.awaited]
        sample = [each for each in shortest_sample(tree) if len(set(bytes(each).lower())) == 1]
        literals = bytes(dict.fromkeys(self._spelled(map(mask_of, reversed(sample)))))
        endings = [*(bytes([code]) for code in literals[:_LAST_LITERALS]), literals]
        # That byte may complete a match, unless something parts it from the rest.
        gaps = dict.fromkeys([b"", *(each.text((self._alphabet,)) for each in self._choosers[2:])])
        self.required = [gap + ending for gap in gaps for ending in endings]

    @property
    def are_all(self) -> bool:
        """Whether the candidates that were given are all that could be found."""
        return not self._finder.is_exhausted and len(self._given) < _MOST_CANDIDATES

    def __iter__(self) -> Iterator[Candidate]:
        """Those of the likeliest bytes are first."""
        common = [Pump((), (1 << code,), 1 << code) for code in self._common]
        pumps = tee(chain(self._finder.pumps(), common), len(self._choosers))
        prefixes = Counter[bytes]()
        for chooser, found in zip(self._choosers, pumps, strict=True):
            for each in takewhile(lambda _: len(self._given) < _MOST_CANDIDATES, found):
                for prefix, pump in self._variants(each, chooser):
                    if (prefix, pump) not in self._given and prefixes[pump] < _MOST_PREFIXES:
                        self._given.add((prefix, pump))
                        prefixes[pump] += 1
                        yield from self._ended(prefix, pump, each.loop_takes)

    def _variants(self, found: Pump, chooser: "_Chooser") -> Iterator[tuple[bytes, bytes]]:
        prefix, pump = self._spelled(found.prefix), chooser.text(found.pump)
        # The shortest text of which it is a repetition.
        pump = pump[: (pump * 2).index(pump, 1)]
        while prefix.endswith(pump):
            prefix = prefix.removesuffix(pump)
        yield prefix, pump
        if (prefix + pump)[:1].isspace():
            # Against trimming.
            yield self._spelled([WORD]) + prefix, pump
        for awaited in filter(None, self._awaited):
            yield awaited + prefix, pump
            yield prefix + awaited, pump

    def _ended(self, prefix: bytes, pump: bytes, loop_takes: int) -> Iterator[Candidate]:
        outside = self._alphabet & ~loop_takes or self._alphabet & ~mask_of(pump) or ALL_BYTES
        stops = [*dict.fromkeys(chooser.text((outside,)) for chooser in self._choosers)]
        suffixes = (stops[0], b"", *stops[1:], stops[0] + pump, stops[0] * 2)
        yield Candidate(prefix, pump, suffixes)
        if awaited := b"".join(self._awaited):
            yield Candidate(prefix, pump, (*(stop + awaited for stop in stops), awaited + stops[0]))

    def _spelled(self, masks: Iterable[int]) -> bytes:
        return self._choosers[0].text(tuple(mask & self._alphabet or mask for mask in masks))


class _Chooser:
    """Takes the first byte of an order that is in a set."""

    def __init__(self, order: list[int]) -> None:
        self._pick = cache(lambda mask: next((code for code in order if mask >> code & 1), 0))

    def text(self, masks: Masks) -> bytes:
        return bytes(map(self._pick, masks))


def _by(uses: Counter[int], sign: int, speller: Speller, prefers_plain: bool = True) -> list[int]:
    def rank(code: int) -> tuple[bool, bool, int]:
        is_odd = prefers_plain and not 32 <= code < 127
        return not speller.repeatable >> code & 1, is_odd, sign * uses[code]

    return sorted(_ORDER, key=rank)


@cache
def _codes(mask: int) -> list[int]:
    return [code for code in range(256) if mask >> code & 1]
