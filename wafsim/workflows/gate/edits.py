"""The edits between the two sides of a gate: where they are, and which verdicts they changed."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from wafsim.analysis.gate.result import Culprit, Edit, Edits, SettingEdit
from wafsim.analysis.gate.sides import Sides
from wafsim.analysis.verdict_changes import VerdictChange
from wafsim.engines.protocol import EngineOptions
from wafsim.model.display import counted, printable
from wafsim.model.errors import Position
from wafsim.runs.run import Run
from wafsim.seclang.actions import engine_mode
from wafsim.seclang.printer import format_statement
from wafsim.seclang.ruleset import RuleSet
from wafsim.seclang.syntax import NOWHERE
from wafsim.workflows.diffing.rule_changes import SettingChange, changes_between, masked
from wafsim.workflows.diffing.verdict_causes import Cause, Causes
from wafsim.workflows.diffing.verdict_report import with_causes
from wafsim.workflows.gate.baseline import Baseline, spec_of
from wafsim.workflows.gate.directives import Directives
from wafsim.workflows.stored.definitions import (
    Definitions,
    actions_of,
    definitions_of,
    tx_assignments,
)
from wafsim.workflows.stored.files import stored_name

_STRICTNESS = ("off", "detectiononly", "on")
_DEEDS = {"newly_allowed": "lets {} pass", "newly_blocked": "gets {} blocked"}
_LONGEST_DIRECTIVE = 120


class RuleEdits:
    """`options` load the new rules, and `files` were read for them."""

    def __init__(
        self,
        runs: tuple[Run, Run],
        baseline: Baseline,
        options: EngineOptions,
        files: Sequence[Path],
        show_secrets: bool,
    ) -> None:
        self._runs, self._files = runs, files
        old, new = self._definitions = definitions_of(runs[0]), definitions_of(runs[1])
        changes = changes_between(*runs, old, new)
        self._changes = changes = changes if show_secrets else masked(changes)
        self._causes = Causes(*runs, old, new, changes)
        self._directives: dict[Edit, Directives] = {}
        if old and new:
            self._directives = {
                "added": Directives(new, old, partial(spec_of, "native", options)),
                "removed": Directives(old, new, partial(baseline.load, "native"), baseline.shown),
            }
        edits = Edits(changes.added, changes.removed, list(changes.changed))
        self.sides = Sides(*runs, edits, changes.moved, baseline.origin)
        self._settings = {each.name: self._setting(each) for each in changes.settings}
        weakened = [*self._weaker_engine(old, new), *self._weaker_controls(old, new)]
        edits = replace(edits, settings=list(self._settings.values()), enforcement=weakened)
        self.sides = replace(self.sides, edits=edits)

    @property
    def rulesets(self) -> tuple[RuleSet, RuleSet] | None:
        """Of the baseline and of the rules, if they are SecLang."""
        old, new = self._definitions
        return (old.ruleset, new.ruleset) if old and new else None

    def behind(self, changes: Sequence[VerdictChange], are_all: bool) -> list[Culprit]:
        """The edits that `diff` gives as causes. One that accounts for more requests is first."""
        counts = Counter[tuple[Culprit, str]]()
        affected = defaultdict[tuple[Culprit, str], dict[str, None]](dict)
        named: dict[Cause, list[Culprit]] = {}
        for change in with_causes(changes, self._runs, self._causes):
            found: dict[tuple[Culprit, str], None] = {}
            for cause in change.causes:
                if cause not in named:
                    named[cause] = list(self._culprits(cause))
                deed = "possibly " * cause.is_doubtful + _DEEDS[change.change]
                for culprit in named[cause]:
                    found[culprit, deed] = None
                    rules = [cause.subject] if culprit.kind == "directive" else change.rules
                    affected[culprit, deed] |= dict.fromkeys(map(printable, rules))
            counts.update(found.keys())
        culprits = []
        for (culprit, deed), count in counts.most_common():
            reason = deed.format("at least " * (not are_all) + counted(count, "request"))
            reason += f": {culprit.reason}" * bool(culprit.reason)
            affects = tuple(rule for rule in affected[culprit, deed] if rule != culprit.id)
            culprits.append(replace(culprit, reason=reason, requests=count, affects=affects))
        return culprits

    def _culprits(self, cause: Cause) -> Iterator[Culprit]:
        """Their `reason` says what was edited, where their name does not."""
        subject = cause.subject
        if cause.kind == "setting":
            yield _of_setting(self._settings[subject], self._settings[subject].change)
        elif cause.kind == "file":
            file = next((str(f) for f in self._files if stored_name(str(f), [subject])), "")
            yield Culprit(printable(subject), file, 1, "", "changed", "", kind="file")
        elif cause.kind != "engine":
            yield from self._directives_on(subject)
            details = self._changes.details.get(subject, {})
            yield self._rule(subject, "; ".join(f"{k}: {v}" for k, v in details.items()))

    def _directives_on(self, rule: str) -> Iterator[Culprit]:
        for edit, directives in self._directives.items():
            for each in directives.acting_on(rule):
                text = format_statement(each, directives.dialect)
                # Actions can hold a secret, and the place leads to them.
                text = " ".join((each.name, *each.arguments[:1])) if each.actions else text
                place, name = directives.place_of(each), printable(text[:_LONGEST_DIRECTIVE])
                yield Culprit(name, place.file, place.number, "", edit, "", kind="directive")

    def _rule(self, rule: str, reason: str) -> Culprit:
        is_there = rule in self.sides.after.rules and rule not in self._changes.removed
        return (self.sides.culprit if is_there else self.sides.former_culprit)(rule, reason)

    def _setting(self, change: SettingChange) -> SettingEdit:
        if change.name.startswith("tx."):
            place = self._assignment_of(change.name.removeprefix("tx."))
        else:
            place = self._directives["added"].place_of_setting(change.name)
        before, after = (each and printable(each) for each in (change.before, change.after))
        name = printable(change.name)
        return SettingEdit(name, before, after, change.difference, place.file, place.number)

    def _assignment_of(self, key: str) -> Position:
        """In the last edited rule that sets it, or else in the last of all."""
        new = self._definitions[1]
        setters = [
            r for r, e in (new.rules if new else {}).items() if key in dict(tx_assignments(e))
        ]
        setters.sort(key=lambda rule: self.sides.edit_of(rule) != "unchanged")
        if not setters:
            return NOWHERE
        info = self.sides.after.rules[setters[-1]]
        found = re.search(rf"(?i)setvar:\W*tx\.{re.escape(key)}(?![\w-])", info.source)
        # The source lacks any comments between the links of a chain.
        is_exact = found and "chain" not in info.source[: found.start()]
        below = info.source.count("\n", 0, found.start()) if found and is_exact else 0
        return Position(info.file, info.line + below)

    def _weaker_engine(self, old: Definitions | None, new: Definitions | None) -> Iterator[Culprit]:
        if old and new:
            was, now = (each.ruleset.settings.rule_engine for each in (old, new))
            if _STRICTNESS.index(now.lower()) < _STRICTNESS.index(was.lower()):
                reason = f"goes from {was} to {now}, so that no request is stopped"
                yield _of_setting(self._settings["SecRuleEngine"], reason)

    def _weaker_controls(
        self, old: Definitions | None, new: Definitions | None
    ) -> Iterator[Culprit]:
        changes = self._changes
        is_on = new is not None and new.ruleset.settings.rule_engine == "On"
        for rule in (*changes.added, *changes.changed, *changes.removed):
            was, now = _mode_set_by(rule, old), _mode_set_by(rule, new)
            if now and now.lower() != "on":
                how = "was edited, and sets" if now == was else "now sets"
                reason = (
                    f"{how} ctl:ruleEngine={now}, so that no request that it matches is stopped"
                )
                yield self._rule(rule, reason)
            elif not now and (was or "").lower() == "on" and not is_on:
                yield self._rule(rule, "no longer sets ctl:ruleEngine=On")


def _mode_set_by(rule: str, definitions: Definitions | None) -> str | None:
    effective = definitions and definitions.rules.get(rule)
    modes = [*filter(None, map(engine_mode, actions_of(effective)))] if effective else []
    return printable(modes[-1]) if modes else None


def _of_setting(setting: SettingEdit, reason: str) -> Culprit:
    edit: Edit = "changed"
    if None in (setting.before, setting.after):
        edit = "added" if setting.before is None else "removed"
    return Culprit(setting.name, setting.file, setting.line, "", edit, reason, kind="setting")
