"""Finds and changes the score at which a rule set blocks a request. That of responses is left."""

import re
from dataclasses import dataclass, replace

from wafsim.seclang.effective import EffectiveRule, effective_rules
from wafsim.seclang.presets import setting_of, with_setting
from wafsim.seclang.ruleset import RuleSet
from wafsim.seclang.syntax import Link, Rule, Statement

_NUMBER_OR_SETTING = re.compile(r"([0-9]{1,18})|%\{tx[.:]([\w.-]+)\}")
_LAST_REQUEST_PHASE = 2


@dataclass(frozen=True, slots=True)
class Threshold:
    """`rules` compare a score with it. `key` is its `TX` variable, unless they spell it out."""

    value: int
    key: str | None
    rules: frozenset[str]

    def changed(self, statements: list[Statement], value: str) -> list[Statement]:
        """`value` is a number or a macro."""
        if self.key is not None:
            return with_setting(statements, (self.key,), value)
        return [
            replace(each, links=tuple(_compared_with(link, value) for link in each.links))
            if isinstance(each, Rule) and each.id in self.rules
            else each
            for each in statements
        ]


def find_threshold(ruleset: RuleSet) -> Threshold | None:
    """None unless the rules that block for a score agree on one number."""
    limits = {
        (rule.id, limit)
        for rule in effective_rules(ruleset)
        if isinstance(rule, EffectiveRule) and not rule.removed
        if rule.blocks and rule.phase <= _LAST_REQUEST_PHASE
        for limit in filter(None, map(score_limit, rule.links))
    }
    texts = {limit for _, limit in limits}
    found = _NUMBER_OR_SETTING.fullmatch(texts.pop()) if len(texts) == 1 else None
    if found is None:
        return None
    number, key = found.groups()
    value = int(number) if number else setting_of(ruleset.statements, (key,))
    return None if value is None else Threshold(value, key, frozenset(rule for rule, _ in limits))


def score_limit(link: Link) -> str | None:
    """What the link holds a score against."""
    operator = link.operator
    if operator is None or operator.negated or operator.name not in ("ge", "gt"):
        return None
    reads_score = all(
        each.variable == "TX" and not each.counts and "score" in (each.key or "").lower()
        for each in link.targets
    )
    return operator.argument.strip().lower() if reads_score else None


def _compared_with(link: Link, value: str) -> Link:
    if link.operator is None or score_limit(link) is None:
        return link
    return replace(link, operator=replace(link.operator, argument=value))
