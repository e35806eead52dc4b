"""How the rules of two runs differ in behaviour, whatever their language."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from wafsim.engines.native.actions import severity_number
from wafsim.model.display import MASK, printable
from wafsim.model.errors import WafsimError
from wafsim.model.secrets import sounds_secret
from wafsim.runs.run import Run
from wafsim.seclang.actions import split_control
from wafsim.seclang.effective import EffectiveRule
from wafsim.seclang.finder import RuleFinder
from wafsim.workflows.diffing.rule_order import order_changes
from wafsim.workflows.diffing.script_changes import succession
from wafsim.workflows.stored.definitions import (
    Aspects,
    Definitions,
    actions_of,
    reads_severities,
    skips_to,
    variables_read_by,
)

_CONSTANT = re.compile(r"setvar:[^=]*=(?![+-])")
_WORDS_SHOWN = 6
_WORD_LENGTH = 60
# What a run calls a file that a SecLang statement names.
_DATA_FILE = re.compile(r"\d+-[\w.-]*|rules\.conf")


@dataclass(frozen=True, slots=True)
class SettingChange:
    """`name` is a directive, or starts with `tx.`. None is a setting that is not made."""

    name: str
    before: str | None
    after: str | None

    @property
    def difference(self) -> str:
        if self.before == self.after:
            return "another value"  # Both are masked.
        if self.before is None or self.after is None:
            return difference([self.before or "not set"], [self.after or "not set"])
        return difference(self.before.split(), self.after.split())


@dataclass(frozen=True, slots=True)
class RuleChanges:
    """`changed` names the aspects that differ, and `details` says how, in short. `reworded` rules
    differ only in how they are written or described.

    `switched_off` are those of `removed` that are still written, but taken out by a directive.
    `moved` has the new id of a script's rule whose line changed, and `files` are the scripts or
    documents that differ.
    """

    added: list[str]
    removed: list[str]
    changed: dict[str, list[str]]
    details: dict[str, dict[str, str]] = field(default_factory=dict)
    reworded: list[str] = field(default_factory=list)
    switched_off: list[str] = field(default_factory=list)
    settings: list[SettingChange] = field(default_factory=list)
    moved: dict[str, str] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)


def changes_between(
    before: Run, after: Run, old: Definitions | None, new: Definitions | None
) -> RuleChanges:
    """`old` and `new` are the runs' definitions."""
    files = _changed_files(before, after)
    if old and new:
        return _in_seclang(after, old, new, [f for f in files if not _DATA_FILE.fullmatch(f)])
    engines = {run.facts.engine.name for run in (before, after)}
    if engines == {"luajit"} and not (old or new):
        return _in_scripts(before, after, files)
    demands = [_demands(run, engines == {"openapi"} and bool(files)) for run in (before, after)]
    return RuleChanges(
        [rule for rule in after.rules if rule not in before.rules],
        [rule for rule in before.rules if rule not in after.rules],
        {
            rule: aspects
            for rule, one in demands[1].items()
            if rule in before.rules
            and (aspects := [name for name in one if one[name] != demands[0][rule][name]])
        },
        files=files,
    )


def masked(changes: RuleChanges) -> RuleChanges:
    """A rule set can hold a shared secret, as a setting such as tx.api_key."""
    settings = [
        SettingChange(each.name, each.before and MASK, each.after and MASK)
        if each.name.startswith("tx.") and sounds_secret(each.name)
        else each
        for each in changes.settings
    ]
    return replace(changes, settings=settings)


def difference(old: list[str], new: list[str]) -> str:
    """Such as `1 → 2`, or `+PUT -TRACE`."""
    if len(old) == len(new) == 1:
        return " → ".join(_from_first_difference(old[0], new[0]))
    words = [
        sign + _short(word)
        for sign, one, other in (("+", new, old), ("-", old, new))
        for word in Counter(one) - Counter(other)
    ]
    if len(words) > _WORDS_SHOWN:
        added = sum(word[0] == "+" for word in words)
        return f"{added:,} added, {len(words) - added:,} removed"
    return " ".join(words) or "another order"


def _from_first_difference(old: str, new: str) -> tuple[str, str]:
    same = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), None)
    same = min(len(old), len(new)) if same is None else same
    start = 0 if same < _WORD_LENGTH // 2 else same - _WORD_LENGTH // 4
    return _short("..." * bool(start) + old[start:]), _short("..." * bool(start) + new[start:])


def _short(word: str) -> str:
    if (constant := _CONSTANT.match(word)) and sounds_secret(constant[0]):
        word = constant[0] + MASK
    return printable(word[:_WORD_LENGTH]) + "..." * (len(word) > _WORD_LENGTH)


def _in_seclang(after: Run, old: Definitions, new: Definitions, files: list[str]) -> RuleChanges:
    shared = [rule for rule in new.rules if rule in old.rules]
    guards = _guards(old) & _guards(new)
    tags = _selected(old, "ByTag") & _selected(new, "ByTag")
    messages = _selected(old, "ByMsg") & _selected(new, "ByMsg")
    severities = any(reads_severities(r) for each in (old, new) for r in each.rules.values())
    moves = order_changes(old, new)
    details = {}
    for rule in shared:
        watched = set() if after.rules[rule].sums_score else tags
        one, other = (
            _aspects(each, rule, guards, watched)
            | _descriptions_in_use(each.rules[rule], messages, severities)
            for each in (old, new)
        )
        if one["phase"] != other["phase"]:
            del one["position"]
        found = {k: difference(one[k], other[k]) for k in one if one[k] != other[k]}
        if rule in moves:
            found["order"] = moves[rule]
        if found:
            details[rule] = found
    removed = [rule for rule in old.rules if rule not in new.rules]
    return RuleChanges(
        [rule for rule in new.rules if rule not in old.rules],
        removed,
        {rule: list(found) for rule, found in details.items()},
        details,
        [r for r in shared if r not in details and old.rules[r].rule != new.rules[r].rule],
        [rule for rule in removed if rule in new.switched_off],
        _setting_changes(_settings(old), _settings(new)),
        files=files,
    )


def _in_scripts(before: Run, after: Run, files: list[str]) -> RuleChanges:
    forward = succession(before, after)
    sources = {
        new: (before.rules[old].source, after.rules[new].source)
        for old, new in forward.successors.items()
    }
    details = {
        rule: {"source": difference([old], [new])}
        for rule, (old, new) in sources.items()
        if old.split() != new.split()
    }
    return RuleChanges(
        succession(after, before).gone,
        forward.gone,
        {rule: list(found) for rule, found in details.items()},
        details,
        moved={old: new for old, new in forward.successors.items() if old != new},
        files=files,
    )


def _demands(run: Run, reads_document: bool) -> dict[str, dict[str, str | None]]:
    if not reads_document:
        return {rule.id: {"source": rule.source} for rule in run.rules.values()}
    from wafsim.workflows.diffing.document_checks import demands_of

    demands = demands_of(run)
    return {
        rule.id: {"route": rule.message.partition(": ")[0], "schema": demands.get(rule.id)}
        for rule in run.rules.values()
    }


def _changed_files(before: Run, after: Run) -> list[str]:
    old, new = before.rule_files(), after.rule_files()
    return [name for name in {**old, **new} if old.get(name) != new.get(name)]


def _aspects(definitions: Definitions, rule: str, guards: set[str], tags: set[str]) -> Aspects:
    """A place counts where it decides who skips the rule, and a tag where a `ctl` selects by it."""
    return definitions.aspects(rule) | {
        "position": [f"skipped by {each}" for each in sorted(definitions.guards[rule] & guards)],
        "tags": sorted(tags.intersection(definitions.rules[rule].tags)),
    }


def _descriptions_in_use(rule: EffectiveRule, messages: set[str], severities: bool) -> Aspects:
    """A severity counts where a rule reads it, and a message where a `ctl` selects by it."""
    own = (f"{each.variable}:{each.key}".lower() for each in variables_read_by(rule))
    is_read = severities or "rule:severity" in own
    levels = [each.value or "" for each in actions_of(rule) if each.name == "severity"]
    return {
        "severity": [str(severity_number(each)) for each in levels[-1:] if is_read],
        "message": [each for each in sorted(messages) if _selects(each, rule)],
    }


def _selects(message: str, rule: EffectiveRule) -> bool:
    finder = RuleFinder(rule.dialect)
    finder.add(rule.id, (), rule.message)
    try:
        return bool(finder.find("ByMsg", message))
    except WafsimError:
        return False


def _guards(definitions: Definitions) -> set[str]:
    return {rule for rule, each in definitions.rules.items() if skips_to(each)}


def _selected(definitions: Definitions, by: str) -> set[str]:
    controls = (
        split_control(action.value or "")
        for rule in definitions.rules.values()
        for action in actions_of(rule)
        if action.name == "ctl"
    )
    return {setting.partition(";")[0] for option, setting in controls if option.endswith(by)}


def _settings(definitions: Definitions) -> dict[str, str]:
    constants = {f"tx.{key}": value for key, value in definitions.tx_settings().items()}
    return definitions.engine_settings() | constants


def _setting_changes(old: Mapping[str, str], new: Mapping[str, str]) -> list[SettingChange]:
    return [
        SettingChange(name, old.get(name), new.get(name))
        for name in {**new, **old}
        if old.get(name) != new.get(name)
    ]
