"""A link's whole list of targets: what it selects, less what is excluded now or at run time."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from wafsim.engines.native.fields import Entry
from wafsim.engines.native.transaction import Transaction
from wafsim.engines.native.variables import (
    Collector,
    compile_key_test,
    compile_variable,
    reported_name,
)
from wafsim.seclang.dialect import Dialect
from wafsim.seclang.syntax import Target, to_bytes
from wafsim.seclang.vocabulary import COLLECTIONS

NameTest = Callable[[bytes], bool]


@dataclass(frozen=True, slots=True)
class RuntimeExclusion:
    """`covers` tests the name of a value; `target` drops a target that is spelled the same."""

    target: str
    covers: NameTest


@dataclass(frozen=True, slots=True)
class _Selection:
    """`name` is what a `ctl` must spell to drop the whole target, if it can."""

    name: str | None
    collect: Collector


class TargetList:
    """`targets` ends with those that `updates` added."""

    def __init__(
        self,
        targets: Sequence[Target],
        updates: Sequence[Target],
        dialect: Dialect,
        namespaces: Mapping[str, str],
    ) -> None:
        self._selections: list[_Selection] = []
        self.count_names: set[bytes] = set()
        excluded = [target for target in updates if target.excludes]
        first_added = len(targets) - (len(updates) - len(excluded))
        for index, target in enumerate(targets):
            # Apache works through the list in order, so an exclusion reaches only backwards.
            reach = targets[index:] if dialect.directives_apply_in_order else targets
            own = [each for each in reach if each.excludes and each.variable == target.variable]
            if is_added := index >= first_added:
                own = []
            elif target.excludes or any(each.name == target.name for each in own + excluded):
                continue
            tests = [
                _key_exclusion(each, dialect) for each in own if _applies(each, target, dialect)
            ]
            collect = _without(compile_target(target, dialect, namespaces), tests)
            if target.counts:
                self.count_names.add(reported_name(target, dialect))
            collect = _without(collect, [_updated_exclusion(e, target, dialect) for e in excluded])
            name = None if is_added or target.is_regex else target.name
            self._selections.append(_Selection(name, collect))

    def collect(self, transaction: Transaction, rule: int | None) -> list[Entry]:
        """`rule` is the index under which `ctl` exclusions reach this link, if they do."""
        return _collect(self._selections, transaction, rule)

    def collect_in_turn(self, transaction: Transaction, rule: int | None) -> Iterator[Entry]:
        """Reads each target only once the values of those before it have been taken."""
        for selection in self._selections:
            yield from _collect([selection], transaction, rule)


def compile_target(target: Target, dialect: Dialect, namespaces: Mapping[str, str]) -> Collector:
    collect = compile_variable(target, dialect, namespaces)
    if not target.counts:
        return collect
    name = reported_name(target, dialect)
    return lambda transaction: [(name, b"%d" % len(collect(transaction)))]


def _collect(
    selections: list[_Selection], transaction: Transaction, rule: int | None
) -> list[Entry]:
    exclusions = transaction.exclusions.get(rule, ())
    values: list[Entry] = []
    for selection in selections:
        if not (exclusions and any(each.target == selection.name for each in exclusions)):
            values += selection.collect(transaction)
    for exclusion in exclusions:
        values = [entry for entry in values if not exclusion.covers(entry[0])]
    return values


def runtime_exclusions(text: str, dialect: Dialect) -> Iterable[RuntimeExclusion]:
    """The targets of a `ctl:ruleRemoveTarget...`. Neither version takes a pattern here."""
    text = text.partition(";")[0]
    if not dialect.loose_target_exclusions:
        yield RuntimeExclusion(text, to_bytes(text).__eq__)
        return
    for name in text.split(","):
        variable, _, key = name.partition(":")
        yield RuntimeExclusion("", _key_exclusion(Target(variable.upper(), key or None), dialect))


def _applies(exclusion: Target, target: Target, dialect: Dialect) -> bool:
    """libmodsecurity ignores `!ARGS` beside `ARGS:x`, and any exclusion beside a key outside TX."""
    if dialect.loose_target_exclusions:
        return not target.counts
    is_open = target.key is None or target.is_regex or target.variable == "TX"
    return exclusion.key is not None and not target.counts and is_open


def _key_exclusion(target: Target, dialect: Dialect) -> NameTest:
    variable = target.variable.encode()
    excludes_key = compile_key_test(target, dialect)

    def covers(name: bytes) -> bool:
        collection, _, key = name.partition(b":")
        return collection == variable and excludes_key(key)

    return covers


def _updated_exclusion(exclusion: Target, target: Target, dialect: Dialect) -> NameTest:
    """In libmodsecurity, a name must be exact, and a pattern reaches keys of any collection."""
    if not exclusion.is_regex:
        return to_bytes(exclusion.name).__eq__
    excludes_key = compile_key_test(exclusion, dialect)
    if target.counts or target.variable not in COLLECTIONS - {"XML"}:
        return excludes_key
    return lambda name: excludes_key(name.partition(b":")[2])


def _without(collect: Collector, tests: list[NameTest]) -> Collector:
    if not tests:
        return collect
    return lambda transaction: [
        entry for entry in collect(transaction) if not any(test(entry[0]) for test in tests)
    ]
