"""Finds the rules that evaluate a score, by what they read and write."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from wafsim.engines.seclang_rules import assignments
from wafsim.seclang.effective import EffectiveRule
from wafsim.seclang.macros import MACRO
from wafsim.seclang.thresholds import score_limit


@dataclass(frozen=True, slots=True)
class Scoring:
    """Numbers of rules. `judges` test a score or add scores up; `detectors` feed it."""

    judges: frozenset[int]
    summing: frozenset[int]
    detectors: frozenset[int]


def find_scoring(rules: list[EffectiveRule]) -> Scoring:
    adders: dict[str, set[int]] = defaultdict(set)
    copies: dict[str, list[tuple[str, int]]] = defaultdict(list)
    for number, rule in enumerate(rules):
        for assignment in assignments(rule):
            key, value = assignment.key.lower(), assignment.value or ""
            if assignment.collection == "TX":
                adders[key].update([number] * value.startswith("+"))
                for read in _tx_macros(value):
                    copies[read].append((key, number))
    # A counter of one rule's own, such as of failed logins, is no score.
    scores = {key for key, fed in adders.items() if len(fed) > ("score" not in key)}
    summing: set[int] = set()
    waiting = list(scores)
    while waiting:
        for key, number in copies[waiting.pop()]:
            summing.add(number)
            if key not in scores:
                scores.add(key)
                waiting.append(key)
    summing = {number for number in summing if _reads_only_tx(rules[number])}
    detectors = {number for key in scores for number in adders[key]} - summing
    testing = {number for number, rule in enumerate(rules) if _tests(rule, scores)}
    judges = summing | (testing - detectors)
    return Scoring(frozenset(judges), frozenset(summing), frozenset(detectors))


def _tx_macros(text: str) -> Iterator[str]:
    for macro in MACRO.finditer(text):
        if macro["variable"].upper() == "TX" and macro["key"]:
            yield macro["key"].lower()


def _reads_only_tx(rule: EffectiveRule) -> bool:
    return all(target.variable == "TX" for link in rule.rule.links for target in link.targets)


def _tests(rule: EffectiveRule, scores: set[str]) -> bool:
    """By its name, a score is known even where the rules that add to it are not loaded."""
    return any(
        score_limit(link) is not None
        or any(
            each.variable == "TX" and (each.key or "").lower() in scores
            for each in link.targets
            if not (each.counts or each.excludes)
        )
        for link in rule.rule.links
    )
