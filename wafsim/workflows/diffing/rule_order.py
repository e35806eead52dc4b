"""Finds the SecLang rules that were moved past a rule that they act on, or that acts on them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from wafsim.engines.seclang_rules import assignments
from wafsim.model.errors import WafsimError
from wafsim.seclang.actions import split_control
from wafsim.seclang.effective import EffectiveRule
from wafsim.seclang.finder import RuleFinder
from wafsim.seclang.syntax import Target
from wafsim.workflows.stored.definitions import (
    Definitions,
    actions_of,
    tx_read_by,
    variables_read_by,
)

_SHOWN = 3
_OPENS = {"setsid": "SESSION", "setuid": "USER", "setrsc": "RESOURCE"}

# A variable and its key, in lower case. The empty key stands for all of them.
_Place = tuple[str, str]


def order_changes(old: Definitions, new: Definitions) -> dict[str, str]:
    """Such as `now before 5`. Of two rules that crossed, the one that went further has moved."""
    phases = defaultdict[int, list[str]](list)
    for rule, each in old.rules.items():
        if rule in new.rules and new.rules[rule].phase == each.phase:
            phases[each.phase].append(rule)
    passed = defaultdict[str, dict[str, str]](dict)
    for rules in phases.values():
        was = {rule: place for place, rule in enumerate(rules)}
        now = {rule: place for place, rule in enumerate(r for r in new.rules if r in was)}
        if was == now:
            continue
        for side in (old, new):
            read = set[str]().union(*map(tx_read_by, side.rules.values()))
            for actor, other in _influences([side.rules[rule] for rule in rules], read):
                pair = rules[actor], rules[other]
                if (actor < other) != (now[pair[0]] < now[pair[1]]):
                    moved, fixed = sorted(pair, key=lambda rule: -abs(now[rule] - was[rule]))
                    if moved not in passed.get(fixed, ()):
                        passed[moved][fixed] = "before" if now[moved] < now[fixed] else "after"
    return {rule: _in_words(others) for rule, others in passed.items()}


def _in_words(passed: dict[str, str]) -> str:
    phrases = []
    for way in ("before", "after"):
        if rules := [rule for rule in passed if passed[rule] == way]:
            more = f" and {len(rules) - _SHOWN:,} more" * (len(rules) > _SHOWN)
            phrases.append(f"now {way} {', '.join(rules[:_SHOWN])}{more}")
    return "; ".join(phrases)


def _influences(rules: Sequence[EffectiveRule], read: set[str]) -> Iterator[tuple[int, int]]:
    """The places of a rule and of another that it can act on, if it runs first."""
    finder = RuleFinder(rules[0].dialect)
    writers = defaultdict[str, dict[str, list[int]]](lambda: defaultdict(list))
    for place, rule in enumerate(rules):
        finder.add(rule.id, rule.tags, rule.message)
        for variable, key in _written_by(rule):
            writers[variable][key].append(place)
    for place, rule in enumerate(rules):
        yield from ((place, other) for other in _steered_by(rule, finder, len(rules)))
        for target in (*_read_from_others(rule), *_overwritten_by(rule, read)):
            written = writers.get(target.variable, {})
            for key in _keys_of(target, written):
                yield from ((writer, place) for writer in written.get(key, ()))


def _steered_by(rule: EffectiveRule, finder: RuleFinder, count: int) -> Iterable[int]:
    if rule.disruptive.name == "allow" or any(link.script for link in rule.links):
        return range(count)
    steered = set[int]()
    for action in actions_of(rule):
        option, setting = split_control((action.value or "") if action.name == "ctl" else "")
        if action.name in ("skip", "exec") or option == "ruleEngine":
            return range(count)
        if option.startswith("ruleRemove"):
            with suppress(WafsimError):
                steered |= finder.find(option, setting.partition(";")[0])
    return sorted(steered)


def _written_by(rule: EffectiveRule) -> Iterator[_Place]:
    yield from ((each.collection, each.key.lower()) for each in assignments(rule))
    yield from ((each.variable, each.key or "") for each in _body_controls(rule))
    for action in actions_of(rule):
        name = (action.value or "").partition("=")[0]
        if action.name == "severity":
            yield "HIGHEST_SEVERITY", ""
        elif action.name == "capture":
            yield from (("TX", str(group)) for group in range(10))
        elif action.name == "setenv":
            yield "ENV", name.lstrip("!").lower()
        elif action.name == "initcol" or action.name in _OPENS:
            yield _OPENS.get(action.name, name.upper()), ""


def _read_from_others(rule: EffectiveRule) -> Iterator[Target]:
    captures = any(link.has("capture") for link in rule.links)
    for target in variables_read_by(rule):
        if not (captures and target.variable == "TX" and (target.key or "").isdecimal()):
            yield target


def _overwritten_by(rule: EffectiveRule, read: set[str]) -> Iterator[Target]:
    """Additions give the same sum in any order. Of `TX`, only the keys that are `read` count."""
    yield from _body_controls(rule)
    for each in assignments(rule):
        is_read = each.collection != "TX" or each.key.lower() in read
        if is_read and not (each.value or "").startswith(("+", "-")):
            yield Target(each.collection, each.key)


def _body_controls(rule: EffectiveRule) -> Iterator[Target]:
    options = (split_control(a.value or "")[0] for a in actions_of(rule) if a.name == "ctl")
    return (Target("ctl", option.lower()) for option in options if "Body" in option)


def _keys_of(target: Target, written: Iterable[str]) -> Iterable[str]:
    if not target.key:
        return written
    if not target.is_regex:
        return "", target.key.lower()
    try:
        return ["", *filter(re.compile(target.key, re.IGNORECASE).search, written)]
    except re.error:
        return written
