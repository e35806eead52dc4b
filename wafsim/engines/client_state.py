"""Proves, where it can, that SecLang rules keep each client's state apart.

That holds if each collection that they write is only ever opened under a key that tells the
client's address. libmodsecurity also lets rules write to a collection that nobody has opened, which
all clients share. So the rules are followed in their order, with what is sure at each of them.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from wafsim.model.addresses import ADDRESS_CHARACTER
from wafsim.seclang.actions import Assignment, parse_assignment, split_control
from wafsim.seclang.effective import EffectiveRule, effective_rules
from wafsim.seclang.finder import RuleFinder
from wafsim.seclang.macros import MACRO
from wafsim.seclang.ruleset import RuleSet
from wafsim.seclang.syntax import Action, Link, Marker

_WRITES = ("setvar", "expirevar", "deprecatevar")
_OPENS = {"setsid": "SESSION", "setuid": "USER", "setrsc": "RESOURCE"}
_ALWAYS_THERE = ("REMOTE_ADDR", "REQUEST_METHOD", "REQUEST_URI")
_LOGGING = 5
# In a value, these stand for the client's address and for any text. `_UNSURE` may also be unset.
_CLIENT, _ANY, _UNSURE = "\ud800", "\ud801", "\ud802"
_SIGNS = _CLIENT + _ANY + _UNSURE
# Fixed text, the address, and then nothing that could pass for more of it.
_KEY = re.compile(f"([^{_SIGNS}]*){_CLIENT}(?!{ADDRESS_CHARACTER}|[{_SIGNS}])")
_NUMBER = re.compile("[0-9]{1,9}")
# Captures, and the flags that an engine sets.
_SET_BY_ENGINE = r"\d+|msc_.*"


@dataclass(frozen=True, slots=True)
class _Known:
    """What holds for every request that gets to some place. A variable not in `tx` is unset."""

    opened: frozenset[str] = frozenset()
    tx: Mapping[str, str] = field(default_factory=dict)

    def merged(self, other: "_Known | None") -> "_Known":
        if other is None or other is self:
            return self
        tx = {
            name: value if (value := self.tx.get(name)) and value == other.tx.get(name) else _UNSURE
            for name in self.tx.keys() | other.tx.keys()
        }
        return _Known(self.opened & other.opened, tx)


def state_is_by_client(ruleset: RuleSet) -> bool:
    entries = effective_rules(ruleset)
    rules = [each for each in entries if isinstance(each, EffectiveRule) and not each.removed]
    if any(_runs_script(rule) for rule in rules):
        return False
    walk = _Walk(ruleset, rules)
    walk.through([each for each in entries if isinstance(each, Marker) or not each.removed])
    if not ruleset.dialect.collections_need_initcol:
        # libmodsecurity looks for the matches of a pattern among the records of all clients.
        targets = (target for rule in rules for link in rule.links for target in link.targets)
        searched = {target.variable for target in targets if target.is_regex or not target.key}
        if walk.written_unopened or searched & walk.written:
            return False
    return all(
        len(walk.starts[name]) < 2 and None not in walk.starts[name] for name in walk.written
    )


class _Walk:
    """`starts` has the texts before the address in a collection's keys; None for any other key."""

    def __init__(self, ruleset: RuleSet, rules: Sequence[EffectiveRule]) -> None:
        self.written: set[str] = set()
        self.written_unopened = False
        self.starts: defaultdict[str, set[str | None]] = defaultdict(set)
        self._rules, self._finder = rules, RuleFinder(ruleset.dialect)
        for rule in rules:
            self._finder.add(rule.id, rule.tags, rule.message)
        keys = (each.key for rule in rules for each in _writes(_actions(rule)))
        patterns = [_any_expansion(key) for key in keys if MACRO.search(key)]
        self._untracked = re.compile("|".join([_SET_BY_ENGINE, *patterns]), re.DOTALL)
        self._removable: set[int] = set()
        # What is known of requests that jump: to a marker, anywhere, out of a phase, to the log.
        self._landing: dict[str, _Known] = {}
        self._adrift: _Known | None = None
        self._left: _Known | None = None
        self._blocked: _Known | None = None

    def through(self, entries: Sequence[EffectiveRule | Marker]) -> None:
        known = _Known()
        for phase in range(_LOGGING + 1):
            known = entering = known.merged(self._blocked) if phase == _LOGGING else known
            for entry in entries:
                if isinstance(entry, Marker):
                    known = known.merged(self._landing.pop(entry.name, None))
                elif entry.phase == phase:
                    known = self._after(entry, known.merged(self._adrift))
                    # Apache lets skipAfter name a rule.
                    known = known.merged(self._landing.get(entry.id))
            for unlanded in self._landing.values():
                known = known.merged(unlanded)
            # From the second on, a phase may be left out.
            known = known.merged(self._left).merged(entering if phase > 1 else None)

    def _after(self, rule: EffectiveRule, before: _Known) -> _Known:
        is_sure, known = id(rule) not in self._removable, before
        opens: list[tuple[str, str]] = []
        for index, link in enumerate(rule.links):
            # Dialects differ in whether a link sees what those before it have set.
            sees = known.merged(before) if rule.dialect.collections_need_initcol else known
            matches = self._matches(link, bool(rule.transformations_of(index)), sees)
            if matches is False:
                return known.merged(before)
            is_sure = is_sure and bool(matches)
            actions = rule.actions_of(index)
            for assignment in _writes(actions):
                known = self._written(assignment, known, before)
            opens += _opens(actions)
            self._note_removals(actions)
        for name, key in opens:
            found = _KEY.match(self._expanded(key, known.merged(before)).lower())
            self.starts[name].add(found[1] if found else None)
        if is_sure and rule.disruptive.name == "pass":
            known = replace(known, opened=known.opened | {name for name, _ in opens})
        else:
            known = known.merged(before)
        self._note_jumps(rule, known)
        return known

    def _matches(self, link: Link, transforms: bool, known: _Known) -> bool | None:
        """None if that depends on the request."""
        operator = link.operator
        if operator is None:
            return True
        if len(link.targets) != 1 or (target := link.targets[0]).is_regex or target.excludes:
            return None
        if target.variable == "TX" and target.key:
            value = self._value(target.key, known)
        else:
            value = _ANY if target.variable in _ALWAYS_THERE else _UNSURE
        if value is not None and _UNSURE in value:
            return None
        if target.counts:
            value = "0" if value is None else "1"
        if value is None:
            return False
        if operator.name == "unconditionalMatch":
            return not operator.negated
        are_numbers = _NUMBER.fullmatch(value) and _NUMBER.fullmatch(operator.argument)
        if operator.name == "eq" and are_numbers and not transforms:
            return (int(value) == int(operator.argument)) != operator.negated
        return None

    def _written(self, assignment: Assignment, known: _Known, before: _Known) -> _Known:
        if assignment.collection != "TX":
            self.written.add(assignment.collection)
            self.written_unopened |= assignment.collection not in known.opened
            return known
        text = self._expanded(assignment.value or "", known.merged(before))
        is_plain = text and not text.startswith(("+", "-"))
        value = _UNSURE if assignment.deletes else text.replace(_UNSURE, _ANY) if is_plain else _ANY
        return replace(known, tx={**known.tx, assignment.key.lower(): value})

    def _value(self, name: str, known: _Known) -> str | None:
        return _UNSURE if self._untracked.fullmatch(name.lower()) else known.tx.get(name.lower())

    def _expanded(self, text: str, known: _Known) -> str:
        def value(macro: re.Match[str]) -> str:
            variable, key = macro["variable"].upper(), macro["key"]
            if variable == "TX" and key:
                return self._value(key, known) or _ANY
            return _CLIENT if variable == "REMOTE_ADDR" and key is None else _ANY

        return MACRO.sub(value, text)

    def _note_removals(self, actions: Sequence[Action]) -> None:
        for option, value in (split_control(a.value or "") for a in actions if a.name == "ctl"):
            if option.startswith("ruleRemove"):
                selection = value.partition(";")[0] if "Target" in option else value
                self._removable |= {
                    id(self._rules[n]) for n in self._finder.find(option, selection)
                }

    def _note_jumps(self, rule: EffectiveRule, known: _Known) -> None:
        if rule.disruptive.name != "pass":
            self._blocked = known.merged(self._blocked)
        for action in _actions(rule):
            if action.name == "skipAfter":
                marker = action.value or ""
                self._landing[marker] = known.merged(self._landing.get(marker))
            if action.name == "skip" or (
                action.name == "skipAfter" and "%" in (action.value or "")
            ):
                self._adrift = known.merged(self._adrift)
            if action.name == "allow" or action.value == "ruleEngine=Off":
                self._left = known.merged(self._left)


def _actions(rule: EffectiveRule) -> list[Action]:
    return [action for index in range(len(rule.links)) for action in rule.actions_of(index)]


def _runs_script(rule: EffectiveRule) -> bool:
    has_script = any(link.script is not None or link.inspects_files for link in rule.links)
    return has_script or any(action.name == "exec" for action in _actions(rule))


def _writes(actions: Sequence[Action]) -> Iterator[Assignment]:
    for action in actions:
        if action.name in _WRITES:
            assignment = parse_assignment(action.value or "")
            # What the others make of a variable is not known.
            yield assignment if action.name == "setvar" else replace(assignment, deletes=True)


def _opens(actions: Sequence[Action]) -> Iterator[tuple[str, str]]:
    for action in actions:
        if action.name == "initcol":
            name, _, key = (action.value or "").partition("=")
            yield name.upper(), key
        elif action.name in _OPENS:
            yield _OPENS[action.name], action.value or ""


def _any_expansion(key: str) -> str:
    return ".*".join(map(re.escape, MACRO.sub(_ANY, key).lower().split(_ANY)))
