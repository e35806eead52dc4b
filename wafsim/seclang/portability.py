"""Notes on rules that load, yet do not do in this dialect what their author will have meant."""

from collections.abc import Iterator

from wafsim.seclang.actions import split_control
from wafsim.seclang.dialect import Dialect
from wafsim.seclang.lexer import CONTINUATION
from wafsim.seclang.macros import MACRO
from wafsim.seclang.notes import Notes
from wafsim.seclang.syntax import Directive, Link, Marker, Rule, Statement
from wafsim.seclang.vocabulary import VARIABLES

_LITERAL_OPERATORS = (
    "beginsWith",
    "contains",
    "containsWord",
    "endsWith",
    "streq",
    "strmatch",
    "within",
)


def note_traps(statements: list[Statement], dialect: Dialect, notes: Notes) -> None:
    rules = [statement for statement in statements if isinstance(statement, Rule)]
    landings = {statement.name for statement in statements if isinstance(statement, Marker)}
    if dialect.skips_after_rule_ids:
        landings |= {rule.id for rule in rules}
    loads_files = any(
        isinstance(each, Directive)
        and (each.name, " ".join(each.arguments).lower()) == ("SecXmlExternalEntity", "on")
        for each in statements
    )
    for rule in rules:
        for link in rule.links:
            if validates_xml(link) and not loads_files:
                notes.add(
                    "without SecXmlExternalEntity On, a real server cannot load this schema, and "
                    "the rule matches every XML body.",
                    link.position,
                )
            for remark in (*_operator_traps(link, dialect), *_action_traps(link, dialect)):
                notes.add(remark, link.position)
            if (marker := link.value("skipAfter")) is not None and marker not in landings:
                notes.add(
                    f"no marker {marker} exists, so skipAfter skips every later rule.",
                    link.position,
                )


def validates_xml(link: Link) -> bool:
    return link.operator is not None and link.operator.name in ("validateDTD", "validateSchema")


def _operator_traps(link: Link, dialect: Dialect) -> Iterator[str]:
    if link.operator is None:
        if link.has("chain") and not dialect.secaction_is_ordinary_rule:
            yield "ModSecurity 3 never tries the rules chained to a SecAction."
        return
    if dialect.apache_quoting:
        return
    if link.operator.name in _LITERAL_OPERATORS and '\\"' in link.operator.argument:
        yield (
            'ModSecurity 3 keeps the backslash of \\", so this rule does not match a plain quote. '
            "Use @rx with \\x22."
        )
    if CONTINUATION in link.operator.argument:
        yield (
            "ModSecurity 3 keeps the backslash and line break inside an operator's argument. "
            "Write it on one line."
        )


def _action_traps(link: Link, dialect: Dialect) -> Iterator[str]:
    for option, setting in map(split_control, link.values("ctl")):
        is_range = option == "ruleRemoveTargetById" and "-" in setting.partition(";")[0]
        if is_range and not dialect.loose_target_exclusions:
            yield (
                "ModSecurity 3 applies ctl:ruleRemoveTargetById only to the first id of a range, "
                "so this form is not portable. List each id."
            )
        if link.has("chain") and option.startswith("rule"):
            yield (
                "ModSecurity 2 runs this ctl as soon as its own link matches, and 3 only if the "
                "whole chain does. Move it to the last link."
            )
    texts = [action.value or "" for action in link.actions]
    for text in [*texts, link.operator.argument if link.operator else ""]:
        for macro in MACRO.finditer(text):
            if VARIABLES.find(macro["variable"]) is None:
                yield f"{macro[0]} names no variable, so it expands to nothing."
