"""A link's whole list of targets: what it selects, less what is excluded now or at run time."""

from collections.abc import Callable, Iterable, Mapping, Sequence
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

NameTest = Callable[[bytes], bool]


@dataclass(frozen=True, slots=True)
class RuntimeExclusion:
    """`covers` tests the name of a value; `target` drops a target that is spelled the same."""

    target: str
    covers: NameTest


@dataclass(frozen=True, slots=True)
class _Selection:
    name: str
    collect: Collector
    count_name: bytes | None


class TargetList:
    def __init__(
        self,
        targets: Sequence[Target],
        updated_exclusions: Sequence[Target],
        dialect: Dialect,
        namespaces: Mapping[str, str],
    ) -> None:
        self._selections: list[_Selection] = []
        dropped = {target.name for target in updated_exclusions}
        updated = [_updated_exclusion(target, dialect) for target in updated_exclusions]
        for index, target in enumerate(targets):
            if target.excludes or target.name in dropped:
                continue
            # Apache works through the list in order, so an exclusion reaches only backwards.
            reach = targets[index:] if dialect.directives_apply_in_order else targets
            own = [each for each in reach if each.excludes and each.variable == target.variable]
            if any(each.name == target.name for each in own):
                continue
            tests = [
                _key_exclusion(each, dialect) for each in own if _applies(each, target, dialect)
            ]
            collect = _without(compile_variable(target, dialect, namespaces), tests + updated)
            count_name = reported_name(target, dialect) if target.counts else None
            self._selections.append(_Selection(target.name, collect, count_name))
        self.count_names = {each.count_name for each in self._selections if each.count_name}

    def collect(self, transaction: Transaction, rule: int | None) -> list[Entry]:
        """`rule` is the index under which `ctl` exclusions reach this link, if they do."""
        exclusions = transaction.exclusions.get(rule, ())
        values: list[Entry] = []
        for selection in self._selections:
            if exclusions and any(each.target == selection.name for each in exclusions):
                continue
            found = selection.collect(transaction)
            if selection.count_name:
                values.append((selection.count_name, b"%d" % len(found)))
            else:
                values += found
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
    """libmodsecurity ignores `!ARGS` beside `ARGS:x`, and any exclusion beside a plain key."""
    if dialect.loose_target_exclusions:
        return not target.counts
    return (
        exclusion.key is not None and not target.counts and (target.key is None or target.is_regex)
    )


def _key_exclusion(target: Target, dialect: Dialect) -> NameTest:
    variable = target.variable.encode()
    excludes_key = compile_key_test(target, dialect)

    def covers(name: bytes) -> bool:
        collection, _, key = name.partition(b":")
        return collection == variable and excludes_key(key)

    return covers


def _updated_exclusion(target: Target, dialect: Dialect) -> NameTest:
    """In libmodsecurity, a name must be exact, and a pattern reaches keys of any collection."""
    if not target.is_regex:
        return to_bytes(target.name).__eq__
    excludes_key = compile_key_test(target, dialect)
    return lambda name: excludes_key(name.partition(b":")[2] or name)


def _without(collect: Collector, tests: list[NameTest]) -> Collector:
    if not tests:
        return collect
    return lambda transaction: [
        entry for entry in collect(transaction) if not any(test(entry[0]) for test in tests)
    ]
