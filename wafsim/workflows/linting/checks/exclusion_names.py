"""Exclusions that name no rule, or whose target is not taken as it is written."""

from collections.abc import Iterator
from dataclasses import replace

from wafsim.seclang.dialect import V2, V3
from wafsim.seclang.effective import EffectiveRule, effective_rules
from wafsim.seclang.syntax import Rule
from wafsim.seclang.vocabulary import VARIABLES
from wafsim.workflows.linting.exclusions import Exclusion, Selections, exclusions_of
from wafsim.workflows.linting.findings import Finding
from wafsim.workflows.linting.source import Source

_ASPECTS = {"ById": "the id {}", "ByTag": "the tag '{}'", "ByMsg": "the message '{}'"}


def exclusions_of_no_rule(source: Source) -> Iterator[Finding]:
    if source.gap:
        return
    scoped = tuple(each for each in source.scoped if isinstance(each, Rule))
    in_sections = effective_rules(replace(source.ruleset, statements=scoped))
    rules = source.rules + [each for each in in_sections if isinstance(each, EffectiveRule)]
    selections = Selections(rules, source.dialect)
    for exclusion in exclusions_of(source):
        for selector in exclusion.selectors():
            # One that works in a single version has its own finding.
            if not any(selections.named(exclusion.by, selector, each) for each in (V3, V2)):
                is_range = exclusion.by == "ById" and "-" in selector
                aspect = ("an id in {}" if is_range else _ASPECTS[exclusion.by]).format(selector)
                message = f"{exclusion.title} does nothing: no loaded rule has {aspect}."
                yield exclusion.finding(selector, "exclusion-no-rule", message)


def misread_targets(source: Source) -> Iterator[Finding]:
    for exclusion in exclusions_of(source):
        if exclusion.directive is None and (cause := _misreading(exclusion)):
            message = f"{exclusion.title}={exclusion.value} {cause}."
            yield exclusion.finding("", "exclusion-target", message)


def _misreading(exclusion: Exclusion) -> str | None:
    target, _, more = exclusion.value.partition(";")[2].partition(";")
    variable, _, key = target.partition(",")[0].partition(":")
    if not target or (exclusion.removes_rules and exclusion.by != "ById"):
        return None
    if exclusion.removes_rules:
        return "takes no target, and removes the whole rule. Use ctl:ruleRemoveTargetById"
    if variable.startswith("!"):
        return "excludes nothing: here a target has no '!'"
    if VARIABLES.find(variable) is None:
        return f"excludes nothing: '{variable}' is no variable"
    if variable.upper() != "XML" and len(key) > 2 and key[0] == key[-1] == "/":
        return "has no effect: neither version takes a pattern as the key here. Name each key"
    if variable.upper() != "XML" and VARIABLES.find(target.partition("|")[2].partition(":")[0]):
        return "has no effect: neither version takes a list here. Give each target its own ctl"
    return f"excludes only {target}. Give each target its own ctl" if more else None
