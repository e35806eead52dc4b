"""Uses `@pm` for a pattern that is nothing but a choice of words."""

import re
from dataclasses import replace

from wafsim.engines.native.operators.phrases import Phrases
from wafsim.seclang.effective import EffectiveRule
from wafsim.seclang.syntax import Operator, Statement
from wafsim.workflows.optimizing.compiler.program import Program, Rewritten, with_link

_FEWEST_WORDS = 4
# Without what @pm reads as a gap, a quote, a comment, an escape or a macro.
_WORD = r"(?:[\w/<>=@~!&,-]|\\[-./$()*+?\[\]^])+"
_CHOICE = re.compile(
    rf"(?P<flag>\(\?i\))?(?P<open>\((?P<inner_flag>\?i:)?(?:\?:)?)?"
    rf"(?P<words>{_WORD}(?:\|{_WORD})+)(?(open)\))",
    re.ASCII,
)


def use_phrases(program: Program) -> Rewritten | None:
    changes: dict[int, list[Statement]] = {}
    rules, details = [], []
    for place, effective in enumerate(program.rules):
        rule = effective.rule
        for number, link in enumerate(rule.links):
            if link.operator and (words := _words(effective, number)):
                operator = Operator("pm", " ".join(words), link.operator.negated)
                rule = with_link(rule, number, replace(link, operator=operator))
                details.append(f"Rule {rule.id} is a choice of {len(words):,} words.")
        if rule != effective.rule:
            changes[program.indexes[place]] = [rule]
            rules.append(rule.id)
    return Rewritten(program.edited(changes), tuple(rules), tuple(details)) if rules else None


def _words(rule: EffectiveRule, number: int) -> list[str] | None:
    link = rule.links[number]
    # The two capture different text.
    if not link.operator or link.operator.name != "rx" or link.has("capture"):
        return None
    if not (found := _CHOICE.fullmatch(link.operator.argument)):
        return None
    text = found["words"].replace("\\", "")
    is_lowered = rule.transformations_of(number)[-1:] == ["lowercase"] and not link.has(
        "multiMatch"
    )
    ignores_case = found["flag"] or found["inner_flag"] or text.lower() == text.upper()
    words = list(dict.fromkeys(text.lower().split("|")))
    if not (ignores_case or (is_lowered and text == text.lower())) or len(words) < _FEWEST_WORDS:
        return None
    return words if Phrases([word.encode() for word in words]).misses_none() else None
