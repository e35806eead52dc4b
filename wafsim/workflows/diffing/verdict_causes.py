"""Which of the edits between two rule sets can account for a request's new verdict."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from wafsim.analysis.verdict_changes import VerdictChange
from wafsim.runs.run import Run
from wafsim.seclang.effective import EffectiveRule
from wafsim.workflows.diffing.rule_changes import RuleChanges
from wafsim.workflows.stored.definitions import (
    Definitions,
    actions_of,
    reads_severities,
    steers_bodies,
    switches_off,
    tx_assignments,
    tx_read_by,
)

_STEERING_ACTIONS = ("allow", "ctl", "setvar", "skipAfter")
_TAKEN = re.compile(r"ruleRemoveTarget[^;]*;!?(\w+)")
_STATES = ("removed", "new")

Kind = Literal["added", "removed", "changed", "setting", "exclusion", "file", "engine"]


@dataclass(frozen=True, slots=True)
class Cause:
    """`subject` is the rule, setting or file. An `exclusion` is a rule that steers another."""

    kind: Kind
    subject: str
    text: str

    @property
    def is_doubtful(self) -> bool:
        return self.text.startswith("possibly ")


class _Side:
    """One run's side of the change."""

    def __init__(self, run: Run, definitions: Definitions | None, edited: set[str]) -> None:
        self.run, self.definitions, self._edited = run, definitions, edited
        self._steering: dict[str, list[str]] = {}

    def reads(self, rule: str | None) -> set[str]:
        effective = self.definitions and self.definitions.rules.get(rule or "")
        return tx_read_by(effective) if effective else set()

    def reads_severities(self, rule: str) -> bool:
        effective = self.definitions and self.definitions.rules.get(rule)
        return reads_severities(effective) if effective else False

    def guards(self, rule: str) -> frozenset[str]:
        return self.definitions.guards.get(rule, frozenset()) if self.definitions else frozenset()

    def steering(self, rule: str) -> list[str]:
        """The edited rules that can switch this one off, narrow it, or set what it tests."""
        if rule not in self._steering:
            target = self.definitions and self.definitions.rules.get(rule)
            read = self.reads(rule)
            self._steering[rule] = [
                other
                for other, each in self._active.items()
                if target
                and other != rule
                and (
                    other in self.guards(rule)
                    or switches_off(each, target)
                    or any(k in read and _is_constant(k, v) for k, v in tx_assignments(each))
                )
            ]
        return self._steering[rule]

    def collections_taken(self, rule: str) -> set[str]:
        """Empty unless all that the rule does is to take targets from others."""
        effects = [a for a in actions_of(self._active[rule]) if a.name in _STEERING_ACTIONS]
        targets = [_TAKEN.match(each.value or "") for each in effects]
        return {found[1].upper() for found in targets if found} if all(targets) else set()

    @cached_property
    def body_steering(self) -> list[str]:
        return [rule for rule, each in self._active.items() if steers_bodies(each)]

    @cached_property
    def _active(self) -> dict[str, EffectiveRule]:
        """A rule that reads no traffic is a setting, unless it has a `ctl`."""
        rules = self.definitions.rules if self.definitions else {}
        return {
            rule: each
            for rule, each in rules.items()
            if rule in self._edited
            and self.run.totals.matches.get(rule) != 0
            and (
                not self.run.rules[rule].sums_score
                or any(action.name in ("ctl", "allow") for action in actions_of(each))
            )
        }


class Causes:
    def __init__(
        self,
        before: Run,
        after: Run,
        old: Definitions | None,
        new: Definitions | None,
        changes: RuleChanges,
    ) -> None:
        self._changes = changes
        self._added, self._removed = set(changes.added), set(changes.removed)
        self._sides = (
            _Side(before, old, self._removed | set(changes.changed)),
            _Side(after, new, self._added | set(changes.changed)),
        )

    def steering(self, change: VerdictChange, side: int) -> list[str]:
        """The rules of one run that are a cause if they matched the request."""
        return list(
            dict.fromkeys(r for rule in _watched(change) for r in self._sides[side].steering(rule))
        )

    def of(self, change: VerdictChange, matched: tuple[set[str] | None, ...]) -> list[Cause]:
        """`matched` has, for each run, the `steering` rules that matched, if that is known."""
        others = [*self._exclusions(change, matched), *self._settings(change)]
        others += self._severities(change)
        causes = [
            *self._edits(change, skips_actions=bool(others) and _matches_differ(change)),
            *others,
        ]
        return list(dict.fromkeys(causes or self._last_resorts()))

    def _edits(self, change: VerdictChange, skips_actions: bool) -> Iterator[Cause]:
        """Actions, such as a renamed score, seldom decide whether a rule matches."""
        changes, is_blocked = self._changes, change.change == "newly_blocked"
        for rule in _watched(change):
            successor = rule if is_blocked else changes.moved.get(rule, rule)
            if is_blocked and rule in self._added:
                yield Cause("added", rule, f"{rule} is new")
            elif not is_blocked and rule in self._removed:
                how = "is off by SecRuleRemove" if rule in changes.switched_off else "is gone"
                yield Cause("removed", rule, f"{rule} {how}")
            elif (aspects := changes.changed.get(successor)) and not (
                skips_actions and aspects == ["actions"]
            ):
                yield self._changed(successor)

    def _changed(self, rule: str, doubt: str = "") -> Cause:
        aspects = self._changes.changed[rule]
        detail = None if aspects[1:] else self._changes.details.get(rule, {}).get(aspects[0])
        what = f"{aspects[0]}: {detail}" if detail else ", ".join(aspects)
        return Cause("changed", rule, f"{doubt}{rule} changed ({what})")

    def _severities(self, change: VerdictChange) -> Iterator[Cause]:
        if any(side.reads_severities(rule) for side in self._sides for rule in _watched(change)):
            for rule in (*change.before.rules, *change.after.rules):
                if "severity" in self._changes.changed.get(rule, ()):
                    yield self._changed(rule)

    def _exclusions(
        self, change: VerdictChange, matched: tuple[set[str] | None, ...]
    ) -> Iterator[Cause]:
        """Where a rule was edited too, a target that was taken from it need not be the one."""
        is_edited = any(self._edits(change, skips_actions=False))
        seen = {name.partition(":")[0] for name in change.variables}
        for side, known in enumerate(matched):
            for rule in self.steering(change, side):
                taken = self._sides[side].collections_taken(rule) if is_edited else set()
                is_beside = bool(taken) and taken.isdisjoint(seen)
                if (known is None or rule in known) and not (is_beside and seen):
                    state = "changed" if rule in self._changes.changed else _STATES[side]
                    doubt = "possibly " * (known is None or is_beside)
                    if self._changes.changed.get(rule) == ["order"]:
                        yield self._changed(rule, doubt)
                    else:
                        yield Cause("exclusion", rule, f"{doubt}the {state} exclusion {rule}")

    def _settings(self, change: VerdictChange) -> Iterator[Cause]:
        """A setting that only a guard or a sum reads counts only if both rule sets make it."""
        rules = _watched(change)
        direct = {key for rule in rules for key in self._sides[1].reads(rule)}
        distant = {
            key
            for side in self._sides
            for rule in rules
            for other in (side.guards(rule) if _matches_differ(change) else _sums(side))
            for key in side.reads(other)
        }
        for setting in self._changes.settings:
            key = setting.name.removeprefix("tx.")
            is_in_both = None not in (setting.before, setting.after)
            if key in direct or (key in distant and is_in_both):
                yield Cause("setting", setting.name, f"{setting.name}: {setting.difference}")

    def _last_resorts(self) -> Iterator[Cause]:
        for setting in self._changes.settings:
            if not setting.name.startswith("tx."):
                yield Cause(
                    "setting", setting.name, f"possibly {setting.name}: {setting.difference}"
                )
        for rule in dict.fromkeys(rule for side in self._sides for rule in side.body_steering):
            yield Cause("exclusion", rule, f"possibly {rule}, which sets how bodies are read")
        for rule, aspects in self._changes.changed.items():
            if "order" in aspects or "severity" in aspects:
                yield self._changed(rule, "possibly ")
        for file in self._changes.files:
            yield Cause("file", file, f"possibly the change to {file}")
        one, other = (side.run.facts.engine for side in self._sides)
        if (one.name, one.version, one.dialect) != (other.name, other.version, other.dialect):
            yield Cause("engine", other.name, "possibly the other engine or dialect")


def _matches_differ(change: VerdictChange) -> bool:
    return not set(change.rules) <= set(change.before.rules) & set(change.after.rules)


def _watched(change: VerdictChange) -> list[str]:
    """Where the same rules matched in both runs, the one that judged their sum is a suspect too."""
    blocker = change.before.blocking_rule or change.after.blocking_rule
    if blocker is None or blocker in change.rules or _matches_differ(change):
        return change.rules
    return [*change.rules, blocker]


def _sums(side: _Side) -> list[str]:
    return [info.id for info in side.run.rules.values() if info.sums_score]


def _is_constant(key: str, value: str) -> bool:
    return not (value.startswith(("+", "-")) or key.isdecimal())
