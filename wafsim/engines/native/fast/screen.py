"""Tests a transaction's traffic ahead of the rules, for all the watched links at once."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_

from wafsim.engines.native.fast.memory import Memory
from wafsim.engines.native.fast.reads import Reads
from wafsim.engines.native.fast.sieve import Beat, Hits, Sieve, Sieves, Watch
from wafsim.engines.native.fields import Entry
from wafsim.engines.native.plan import PlannedLink
from wafsim.engines.native.targets import compile_target
from wafsim.engines.native.transaction import Transaction
from wafsim.engines.native.variables import compile_key_test
from wafsim.seclang.dialect import Dialect
from wafsim.seclang.syntax import Target
from wafsim.seclang.vocabulary import COLLECTIONS

MOST_BYTES = 96 * 2**20

_MANY_VALUES = 8

_Sighting = tuple[Entry, Hits]


@dataclass(slots=True)
class Sight:
    """The watches that are hit: in all, by each variable, and by each value."""

    watches: int = 0
    by_variable: dict[str, int] = field(default_factory=dict)
    by_entry: dict[Entry, int] = field(default_factory=dict)


class _Source:
    """A single variable, a count or an XPath expression."""

    def __init__(self, target: Target, watches: int, sieves: Sieves, dialect: Dialect) -> None:
        self.sieve = sieves.sieve(watches)
        self._collect = compile_target(target, dialect, {})

    def look(self, transaction: Transaction, in_order: bool) -> list[_Sighting]:
        found = []
        for entry in self._collect(transaction):
            if hits := self.sieve[entry[1]]:
                found.append((entry, hits))
        return found


class _Collection:
    """`takers` has the watches of each target on it."""

    def __init__(
        self, variable: str, takers: Mapping[Target, int], sieves: Sieves, dialect: Dialect
    ) -> None:
        self._variable, self._sieves = variable, sieves
        self._of_all = takers.get(Target(variable), 0)
        self._common = sieves.sieve(self._of_all)
        self._keyed = [
            (compile_key_test(target, dialect), watches)
            for target, watches in takers.items()
            if target.key is not None
        ]
        self._by_name = sieves.memory.cache(self._sieve_for, len)

    def look(self, transaction: Transaction, in_order: bool) -> list[_Sighting]:
        """The values that hit a watch; if asked, in the order in which the rules get them."""
        fields = transaction.collections.get(self._variable)
        if fields is None:
            return []
        if len(fields.entries) >= _MANY_VALUES and not in_order:
            self.expect(fields.entries)
            self._sieves.sift_expected()
        found = self._sightings(fields.entries)
        return self._sightings(fields.walk()) if in_order and found[1:] else found

    def expect(self, entries: list[Entry]) -> None:
        if self._keyed:
            for name, value in entries:
                self._by_name[name].expected.append(value)
        else:
            self._common.expected += [value for _, value in entries]

    def _sightings(self, entries: list[Entry]) -> list[_Sighting]:
        by_name, common = self._by_name, self._common
        if self._keyed:
            return [(each, hits) for each in entries if (hits := by_name[each[0]][each[1]])]
        return [(each, hits) for each in entries if (hits := common[each[1]])]

    def _sieve_for(self, name: bytes) -> Sieve:
        key = name[len(self._variable) + 1 :]
        own = _union(watches for is_named, watches in self._keyed if is_named(key))
        return self._sieves.sieve(self._of_all | own)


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
        self._sieves = Sieves(watches, blank, self.memory, beat)
        self.sift_expected = self._sieves.sift_expected
        takers: dict[Target, dict[Target, int]] = {}
        phases: dict[Target, set[int | None]] = {}
        for watch in watches:
            for target in reads[watch.link].targets:
                known = takers.setdefault(whole := _whole_of(target), {})
                known[target] = known.get(target, 0) | watch.bit
                phases.setdefault(whole, set()).add(reads[watch.link].rule.info.phase)
        self._scalars: dict[str, Sieve] = {}
        self._collections: dict[str, _Collection] = {}
        self._beyond_scalars: dict[str, list[_Source | _Collection]] = {}
        self._by_phase: dict[int | None, list[tuple[str, _Source | _Collection]]] = {}
        for whole in takers:
            source = self._add_source(whole, takers[whole], blank.dialect)
            for phase in phases[whole]:
                self._by_phase.setdefault(phase, []).append((whole.variable, source))

    def before_phase(self, transaction: Transaction, phase: int) -> Sight:
        sight = Sight()
        for variable, source in self._by_phase.get(phase, ()):
            for entry, (watches, _) in source.look(transaction, False):
                sight.watches |= watches
                sight.by_variable[variable] = sight.by_variable.get(variable, 0) | watches
                sight.by_entry[entry] = sight.by_entry.get(entry, 0) | watches
        return sight

    def expect(self, transaction: Transaction) -> None:
        """Notes its values for `sift_expected`, which only saves time."""
        for variable in self._scalars.keys() & transaction.scalars.keys():
            self._scalars[variable].expected.append(transaction.scalars[variable])
        for variable, fields in transaction.collections.items():
            if collection := self._collections.get(variable):
                collection.expect(fields.entries)

    def of_loaded(self, transaction: Transaction) -> list[object] | None:
        """All that the watches can tell of the variables that are set. None if that is in doubt."""
        seen: list[object] = []
        for variable, value in transaction.scalars.items():
            if variable in self._scalars:
                if (hits := self._scalars[variable][value]) and hits.captures is None:
                    return None
                seen += variable, hits
        document = () if transaction.xml is None else ("XML",)
        for variable in (*transaction.scalars, *transaction.collections, *document):
            for source in self._beyond_scalars.get(variable, ()):
                seen.append(variable)
                for (name, _), hits in source.look(transaction, True):
                    if hits.captures is None:
                        return None
                    seen += name, hits
        return seen

    def _add_source(
        self, whole: Target, takers: Mapping[Target, int], dialect: Dialect
    ) -> _Source | _Collection:
        source: _Source | _Collection
        if _is_plain_collection(whole):
            source = _Collection(whole.variable, takers, self._sieves, dialect)
            self._collections[whole.variable] = source
        else:
            source = _Source(whole, takers[whole], self._sieves, dialect)
            if not (whole.counts or whole.variable == "XML"):
                self._scalars[whole.variable] = source.sieve
                return source
        self._beyond_scalars.setdefault(whole.variable, []).append(source)
        return source


def _whole_of(target: Target) -> Target:
    return replace(target, key=None, is_regex=False) if _is_plain_collection(target) else target


def _is_plain_collection(target: Target) -> bool:
    return target.variable in COLLECTIONS and target.variable != "XML" and not target.counts


def _union(masks: Iterable[int]) -> int:
    return reduce(or_, masks, 0)
