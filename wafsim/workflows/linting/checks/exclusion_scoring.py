"""Exclusions aimed at the rule that acts on the score, and not at the rule that raised it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from wafsim.seclang.effective import EffectiveRule
from wafsim.seclang.vocabulary import BLOCKING_ACTIONS
from wafsim.workflows.linting.exclusions import Exclusion, Selections, exclusions_of
from wafsim.workflows.linting.findings import Finding, Severity
from wafsim.workflows.linting.scoring import find_scoring
from wafsim.workflows.linting.source import Source

_REMEDY = "Exclude the rule that added to the score"


def exclusions_of_scoring_rules(source: Source) -> Iterator[Finding]:
    rules, selections = source.rules, Selections(source.rules, source.dialect)
    scoring = find_scoring(rules)
    blocking = frozenset(number for number in scoring.judges if _as_written(rules[number]).blocks)

    @cache
    def removal(named: frozenset[int]) -> tuple[str, Severity] | None:
        if 2 * len(named & scoring.detectors) > len(scoring.detectors):
            # To remove the detection as well is to switch the rules off on purpose.
            return None
        if lost := named & blocking:
            what = selections.in_words(lost)
            return f"removes {what}, and so the block for whatever other rules score", "error"
        if lost := named & scoring.summing:
            what = selections.in_words(lost)
            return f"removes {what}, and so a sum of what other rules score", "warning"
        if named <= scoring.judges:
            what = selections.in_words(named)
            return f"removes {what}, and so a test of the score, but no detection", "warning"
        return None

    def harm(exclusion: Exclusion, named: frozenset[int]) -> tuple[str, Severity] | None:
        directive = exclusion.directive
        if exclusion.removes_rules:
            return removal(named)
        if directive and directive.actions:
            still_blocks = any(action.name in BLOCKING_ACTIONS for action in directive.actions)
            disarmed = [number for number in named & blocking if not rules[number].blocks]
            if still_blocks or not disarmed:
                return None
            return f"keeps {selections.in_words(disarmed)} from blocking on any score", "error"
        excludes = directive is None or any(target.excludes for target in directive.targets)
        if excludes and named <= scoring.judges:
            what = selections.in_words(named)
            return f"aims at {what}, where the score is read and not what raised it", "error"
        return None

    for exclusion in exclusions_of(source):
        for selector in exclusion.selectors():
            named = selections.named(exclusion.by, selector)
            if named and (found := harm(exclusion, named)):
                message = f"{exclusion.title} {found[0]}. {_REMEDY}."
                yield exclusion.finding(selector, "exclusion-scoring-rule", message, found[1])


def _as_written(rule: EffectiveRule) -> EffectiveRule:
    return replace(rule, links=list(rule.rule.links), updated_actions=())
