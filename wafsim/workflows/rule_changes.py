"""How the rules of two runs differ in behaviour, whatever their language."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field

from wafsim.model.display import printable
from wafsim.runs.run import Run
from wafsim.seclang.actions import split_control
from wafsim.workflows.definitions import Definitions, actions_of, definitions_of


@dataclass(frozen=True, slots=True)
class SettingChange:
    """`name` is a directive, or starts with `tx.`. None is a setting that is not made."""

    name: str
    before: str | None
    after: str | None


@dataclass(frozen=True, slots=True)
class RuleChanges:
    """`changed` names the aspects that differ. `reworded` rules differ only in their text.

    `switched_off` are those of `removed` that are still written, but taken out by a directive.
    `moved` has the new id of a script's rule whose line changed, and `files` are the scripts or
    documents that differ.
    """

    added: list[str]
    removed: list[str]
    changed: dict[str, list[str]]
    reworded: list[str] = field(default_factory=list)
    switched_off: list[str] = field(default_factory=list)
    settings: list[SettingChange] = field(default_factory=list)
    moved: dict[str, str] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)


def rule_changes(before: Run, after: Run) -> RuleChanges:
    return changes_between(before, after, definitions_of(before), definitions_of(after))


def changes_between(
    before: Run, after: Run, old: Definitions | None, new: Definitions | None
) -> RuleChanges:
    if old is None or new is None:
        return _other_changes(before, after)
    shared = [rule for rule in new.rules if rule in old.rules]
    guards = _guards(old) & _guards(new)
    tags = _selected_tags(old) & _selected_tags(new)
    changed = {}
    for rule in shared:
        watched = set() if after.rules[rule].sums_score else tags
        one, other = (_aspects(each, rule, guards, watched) for each in (old, new))
        aspects = [name for name in one if one[name] != other[name]]
        if "phase" in aspects and "position" in aspects:
            aspects.remove("position")
        if aspects:
            changed[rule] = aspects
    removed = [rule for rule in old.rules if rule not in new.rules]
    return RuleChanges(
        [rule for rule in new.rules if rule not in old.rules],
        removed,
        changed,
        [r for r in shared if r not in changed and old.rules[r].rule != new.rules[r].rule],
        [rule for rule in removed if rule in new.switched_off],
        list(_setting_changes(_settings(old), _settings(new))),
    )


def _other_changes(before: Run, after: Run) -> RuleChanges:
    old, new = before.rules, after.rules
    return RuleChanges(
        [rule for rule in new if rule not in old],
        [rule for rule in old if rule not in new],
        {rule: ["source"] for rule in new if rule in old and old[rule].source != new[rule].source},
    )


def _aspects(
    definitions: Definitions, rule: str, guards: set[str], tags: set[str]
) -> dict[str, Hashable]:
    """A place counts where it decides who skips the rule, and a tag where a `ctl` selects by it."""
    return definitions.aspects(rule) | {
        "position": definitions.guards[rule] & guards,
        "tags": frozenset(tags.intersection(definitions.rules[rule].tags)),
    }


def _guards(definitions: Definitions) -> set[str]:
    return set().union(*definitions.guards.values())


def _selected_tags(definitions: Definitions) -> set[str]:
    controls = (
        split_control(action.value or "")
        for rule in definitions.rules.values()
        for action in actions_of(rule)
        if action.name == "ctl"
    )
    return {setting.partition(";")[0] for option, setting in controls if option.endswith("ByTag")}


def _settings(definitions: Definitions) -> dict[str, object]:
    constants = {f"tx.{key}": value for key, value in definitions.tx_settings().items()}
    return definitions.engine_settings() | constants


def _setting_changes(
    old: Mapping[str, object], new: Mapping[str, object]
) -> Iterator[SettingChange]:
    for name in {**new, **old}:
        if old.get(name) != new.get(name):
            yield SettingChange(name, _shown(old.get(name)), _shown(new.get(name)))


def _shown(value: object) -> str | None:
    if isinstance(value, bytes):
        return f"a file of {len(value):,} bytes"
    return None if value is None else printable(str(value))
