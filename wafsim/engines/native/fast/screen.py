"""Tests a transaction's traffic ahead of the rules, for all the watched links at once."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from wafsim.engines.native.fast.memory import Memory
from wafsim.engines.native.fast.reads import Reads
from wafsim.engines.native.fast.sieve import Beat, Hits, Sieve, Sieves, Watch
from wafsim.engines.native.fields import Entry
from wafsim.engines.native.plan import PlannedLink
from wafsim.engines.native.targets import compile_target
from wafsim.engines.native.transaction import Transaction
from wafsim.engines.native.variables import KeyTest, compile_key_test
from wafsim.seclang.dialect import Dialect
from wafsim.seclang.syntax import Target
from wafsim.seclang.vocabulary import COLLECTIONS

MOST_BYTES = 96 * 2**20

_MANY_VALUES = 24

_Sighting = tuple[Entry, Hits]
# Gives the values of one variable that hit a watch; if asked, in the order that the rules see.
_Look = Callable[[Transaction, bool], list[_Sighting]]


@dataclass(slots=True)
class Sight:
    """The watches that are hit: in all, by each variable, and by each value."""

    watches: int = 0
    by_variable: dict[str, int] = field(default_factory=dict)
    by_entry: dict[Entry, int] = field(default_factory=dict)


class Screen:
    """It overlooks exclusions, so a hit can be on a value that the link will not get."""

    def __init__(
        self,
        watches: list[Watch],
        reads: Mapping[PlannedLink, Reads],
        blank: Transaction,
        beat: Beat,
    ) -> None:
        self.watches = {watch.link: watch for watch in watches}
        self.memory = Memory(MOST_BYTES)
        self._dialect = blank.dialect
        self._sieves = Sieves(watches, blank, self.memory, beat)
        sources: dict[Target, dict[Target, int]] = {}
        phases: dict[Target, set[int | None]] = {}
        for watch in watches:
            for target in reads[watch.link].targets:
                takers = sources.setdefault(source := _source_of(target), {})
                takers[target] = takers.get(target, 0) | watch.bit
                phases.setdefault(source, set()).add(reads[watch.link].rule.info.phase)
        self._by_variable: dict[str, list[_Look]] = {}
        self._by_phase: dict[int | None, list[tuple[str, _Look]]] = {}
        for source, takers in sources.items():
            look = self._look_at(source, takers)
            self._by_variable.setdefault(source.variable, []).append(look)
            for phase in phases[source]:
                self._by_phase.setdefault(phase, []).append((source.variable, look))

    def before_phase(self, transaction: Transaction, phase: int) -> Sight:
        sight = Sight()
        for variable, look in self._by_phase.get(phase, ()):
            for entry, (watches, _) in look(transaction, False):
                sight.watches |= watches
                sight.by_variable[variable] = sight.by_variable.get(variable, 0) | watches
                sight.by_entry[entry] = sight.by_entry.get(entry, 0) | watches
        return sight

    def of_loaded(self, transaction: Transaction) -> list[object] | None:
        """All that the watches can tell of the variables that are set. None if that is in doubt."""
        seen: list[object] = []
        for variable in (*transaction.scalars, *transaction.collections):
            for look in self._by_variable.get(variable, ()):
                seen.append(variable)
                for (name, _), hits in look(transaction, True):
                    if hits.captures is None:
                        return None
                    seen += name, hits
        return seen

    def _look_at(self, source: Target, takers: Mapping[Target, int]) -> _Look:
        if _is_plain_collection(source):
            return self._look_at_collection(source.variable, takers)
        collect = compile_target(source, self._dialect, {})
        sieve = self._sieves.sieve(_union(takers.values()))

        def look(transaction: Transaction, _: bool) -> list[_Sighting]:
            found = []
            for entry in collect(transaction):
                if hits := sieve[entry[1]]:
                    found.append((entry, hits))
            return found

        return look

    def _look_at_collection(self, variable: str, takers: Mapping[Target, int]) -> _Look:
        of_all = takers.get(Target(variable), 0)
        keyed = _key_tests(takers, self._dialect)
        common, key_start = self._sieves.sieve(of_all), len(variable) + 1

        def sieve_for(name: bytes) -> Sieve:
            key = name[key_start:]
            return self._sieves.sieve(of_all | _union(bits for test, bits in keyed if test(key)))

        sieves = self.memory.cache(sieve_for, len)

        def prepare_for(entries: list[Entry]) -> None:
            common.prepare_for([v for name, v in entries if not keyed or sieves[name] is common])

        def sightings(entries: list[Entry]) -> list[_Sighting]:
            if keyed:
                return [(each, hits) for each in entries if (hits := sieves[each[0]][each[1]])]
            return [(each, hits) for each in entries if (hits := common[each[1]])]

        def look(transaction: Transaction, in_order: bool) -> list[_Sighting]:
            fields = transaction.collections.get(variable)
            if fields is None:
                return []
            if len(fields.entries) >= _MANY_VALUES:
                prepare_for(fields.entries)
            found = sightings(fields.entries)
            return sightings(fields.walk()) if in_order and found[1:] else found

        return look


def _source_of(target: Target) -> Target:
    return replace(target, key=None, is_regex=False) if _is_plain_collection(target) else target


def _is_plain_collection(target: Target) -> bool:
    return target.variable in COLLECTIONS and target.variable != "XML" and not target.counts


def _key_tests(takers: Mapping[Target, int], dialect: Dialect) -> list[tuple[KeyTest, int]]:
    return [
        (compile_key_test(target, dialect), bits)
        for target, bits in takers.items()
        if target.key is not None
    ]


def _union(masks: Iterable[int]) -> int:
    union = 0
    for mask in masks:
        union |= mask
    return union
