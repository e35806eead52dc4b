"""Notes on rules that load, yet do not do in this dialect what their author will have meant."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from wafsim.model.errors import WafsimError
from wafsim.seclang.actions import ID_RANGE, split_control
from wafsim.seclang.dialect import V2, Dialect
from wafsim.seclang.finder import RuleFinder
from wafsim.seclang.lexer import CONTINUATION, Line, has_single_quoted_word, has_trailing_comment
from wafsim.seclang.macros import MACRO
from wafsim.seclang.notes import Fault, Notes
from wafsim.seclang.syntax import Directive, Link, Marker, Rule, Statement, Target
from wafsim.seclang.vocabulary import VARIABLES, XML_VALIDATORS

_QUOTED_KEY = re.compile(r"[\s\"|!&](?:ARGS|REQUEST_|RESPONSE_|FILES|TX)\w*:'(?!/)")
_QUOTED_IDS = re.compile(r'SecRuleRemoveById\s[^"#]*"\s*([\d-]*)', re.IGNORECASE)
# The others take a comment for more items of their list.
_TAKES_NO_LIST = re.compile(r"(?i)Sec(?!RuleRemoveBy|ResponseBodyMimeType\s|RuleUpdateTarget)")
_NEW_QUANTIFIER = re.compile(r"(?<!\\)\{(?:,\d+|\d+, +\d+| +\d+(?:, *\d*)? *)\}")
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
    directives = [statement for statement in statements if isinstance(statement, Directive)]
    links = [link for rule in rules for link in rule.links]
    landings = {statement.name for statement in statements if isinstance(statement, Marker)}
    if dialect.skips_after_rule_ids:
        landings |= {rule.id for rule in rules}
    loads_files = any(
        (each.name, " ".join(each.arguments).lower()) == ("SecXmlExternalEntity", "on")
        for each in directives
    )
    for link in links:
        remarks = [*_operator_traps(link, dialect), *_action_traps(link, dialect)]
        remarks += _target_traps(link.targets)
        if validates_xml(link) and not loads_files:
            remarks.append(
                "without SecXmlExternalEntity On, a real server cannot load this schema, and "
                "the rule matches every XML body."
            )
        if (marker := link.value("skipAfter")) is not None and marker not in landings:
            remarks.append(f"no marker {marker} exists, so skipAfter skips every later rule.")
        for remark in remarks:
            notes.add(remark, link.position)
    chains = {rule.id for rule in rules if len(rule.links) > 1}
    for directive in directives:
        for remark in _directive_traps(directive, chains, dialect):
            notes.add(remark, directive.position)
    if not dialect.selects_rules_by_regex:
        _note_selections_by_pattern(links, directives, notes)
    if _lacks_crs_setup(links):
        notes.add("crs-setup.conf is not loaded, so CRS refuses every request. Load it first.")


def has_misread_quotes(text: str) -> bool:
    """Single quotes that ModSecurity 3 takes for a part of an argument or a key."""
    return "'" in text and bool(has_single_quoted_word(text) or _QUOTED_KEY.search(text))


def noting_spellings(lines: Iterable[Line], dialect: Dialect, notes: Notes) -> Iterator[Line]:
    """Passes the lines on. Their quotes and comments are gone once they are parsed."""
    for line in lines:
        if not dialect.apache_quoting and has_misread_quotes(line.text):
            notes.add(
                "ModSecurity 3 does not take single quotes around an argument or a plain key. The "
                "replay reads them as Apache does; a version 3 server would miss what it finds.",
                line.position,
            )
        if quoted := _QUOTED_IDS.match(line.text):
            cause = "ModSecurity 3 refuses to load SecRuleRemoveById with its ids in quotes"
            is_refused = not dialect.apache_quoting
            if is_refused or notes.is_tolerant:
                fault = Fault("exclusion-dialect", cause, line.position, quoted[1], is_refused)
                notes.tell(fault, f"{cause}. The replay takes them.", line.position)
        if notes.is_tolerant and dialect.apache_quoting and _has_refused_comment(line.text):
            cause = "Apache refuses to load a comment that follows a directive on its line"
            notes.refuse(Fault("does-not-load", cause, line.position))
        yield line


def _has_refused_comment(text: str) -> bool:
    return "#" in text and bool(_TAKES_NO_LIST.match(text)) and has_trailing_comment(text)


def _note_selections_by_pattern(
    links: list[Link], directives: list[Directive], notes: Notes
) -> None:
    selections = [(d.name, d.arguments[0], d.position) for d in directives if d.arguments]
    for link in links:
        for option, setting in map(split_control, link.values("ctl")):
            selections.append((option, setting.partition(";")[0], link.position))
    known = {(a.name, a.value) for link in links for a in link.actions if a.name in ("tag", "msg")}
    as_patterns = RuleFinder(V2)
    for number, link in enumerate(links):
        as_patterns.describe(number, link.values("tag"), link.value("msg") or "")
    for name, text, position in selections:
        with suppress(WafsimError):
            is_by_text = name.endswith(("ByTag", "ByMsg"))
            if (
                is_by_text
                and (name[-3:].lower(), text) not in known
                and as_patterns.find(name, text)
            ):
                notes.add(
                    f"ModSecurity 3 takes '{text}' as exact text, so {name} selects no rule. "
                    "Version 2 takes it as a pattern, and finds some.",
                    position,
                )


def _lacks_crs_setup(links: list[Link]) -> bool:
    marker = "crs_setup_version"
    asks = any(t.counts and (t.key or "").lower() == marker for link in links for t in link.targets)
    return asks and not any(
        marker in each.lower() for link in links for each in link.values("setvar")
    )


def _directive_traps(directive: Directive, chains: set[str], dialect: Dialect) -> Iterator[str]:
    yield from _target_traps(directive.targets)
    if directive.name == "SecRuleRemoveById":
        yield from _id_list_traps(dialect.id_separator.join(directive.arguments), dialect)
    elif directive.name == "SecRuleUpdateActionById" and dialect.directives_apply_in_order:
        keeps_chain = any(action.name == "chain" for action in directive.actions)
        if directive.arguments[0] in chains and not keeps_chain:
            yield (
                "an update without 'chain' breaks this chain in Apache, where each link then acts "
                "alone. The replay keeps the chain: add 'chain' to the update."
            )


def _target_traps(targets: tuple[Target, ...]) -> Iterator[str]:
    if any(target.is_regex and ":'/" in (target.key or "") for target in targets):
        yield (
            "ModSecurity 3 reads everything from the first quoted pattern key to the last as one "
            "pattern. Keep one such key to a list."
        )


def _id_list_traps(text: str, dialect: Dialect) -> Iterator[str]:
    for word in text.split(dialect.id_separator):
        if (ids := ID_RANGE.match(word.strip())) and ids[0] != word.strip():
            yield f"ModSecurity reads '{word}' as {ids[0]}, and ignores the rest."


def validates_xml(link: Link) -> bool:
    return link.operator is not None and link.operator.name in XML_VALIDATORS


def _operator_traps(link: Link, dialect: Dialect) -> Iterator[str]:
    if link.operator is None:
        if link.has("chain") and not dialect.secaction_is_ordinary_rule:
            yield "ModSecurity 3 never tries the rules chained to a SecAction."
        return
    if link.operator.name == "rx" and (found := _NEW_QUANTIFIER.search(link.operator.argument)):
        yield (
            f"{found[0]} repeats in the native engine and from PCRE2 10.43 on, but is literal text "
            "before that, as on Debian 12. Write {m,n} in full, without spaces."
        )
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
        if option == "ruleRemoveById":
            yield from _id_list_traps(setting, dialect)
        elif option.startswith("ruleRemoveTarget"):
            variable = setting.partition(";")[2].partition(":")[0]
            if VARIABLES.find(variable) is None:
                yield f"'{variable}' is no variable, so this ctl excludes nothing."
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
