"""Statements to text that parses back to the same statements in the same dialect."""

import re
from collections.abc import Iterable

from wafsim.seclang.actions import format_actions
from wafsim.seclang.dialect import Dialect
from wafsim.seclang.lexer import quote
from wafsim.seclang.syntax import Directive, Link, Marker, Operator, Rule, Statement
from wafsim.seclang.targets import format_targets

_PLAIN = re.compile(r"[^\s\"'\\#][^\s\"\\]*")


def format_statements(statements: Iterable[Statement], dialect: Dialect) -> str:
    return "".join(format_statement(statement, dialect) + "\n" for statement in statements)


def format_statement(statement: Statement, dialect: Dialect) -> str:
    match statement:
        case Rule(links):
            # After a rule with no actions, libmodsecurity needs an empty line.
            end = "" if links[-1].actions else "\n"
            return "\n    ".join(_format_link(link, dialect) for link in links) + end
        case Marker(name):
            return f"SecMarker {_quoted(name, dialect)}"
        case Directive():
            return _format_directive(statement, dialect)


def _format_link(link: Link, dialect: Dialect) -> str:
    if link.script is not None:
        words = ["SecRuleScript", _word(link.script, dialect)]
    elif link.operator is None:
        words = ["SecAction"]
    else:
        targets = format_targets(link.targets, dialect.quoted_keys_are_greedy)
        # libmodsecurity takes backslashes in a list of variables only outside quotes.
        bare = not dialect.apache_quoting and not re.search(r"\s", targets)
        operator = _quoted(_format_operator(link.operator, dialect), dialect)
        words = ["SecRule", targets if bare else _word(targets, dialect), operator]
    if link.actions or words == ["SecAction"]:
        words.append(_quoted(format_actions(link.actions, dialect), dialect))
    return " ".join(words)


def _format_operator(operator: Operator, dialect: Dialect) -> str:
    sign = "!" if operator.negated else ""
    # Apache refuses an operator that is empty.
    is_bare = operator.argument[:1].isspace() or not (operator.argument or dialect.apache_quoting)
    if operator.name == "rx" and is_bare and not sign:
        return operator.argument
    return f"{sign}@{operator.name}" + (f" {operator.argument}" if operator.argument else "")


def _format_directive(directive: Directive, dialect: Dialect) -> str:
    by_text = directive.name.endswith(("ByTag", "ByMsg"))
    words = [(_quoted if by_text else _word)(word, dialect) for word in directive.arguments]
    if directive.targets:
        targets = format_targets(directive.targets, dialect.quoted_keys_are_greedy)
        words.insert(1, _quoted(targets, dialect))
    if directive.actions:
        words.append(_quoted(format_actions(directive.actions, dialect), dialect))
    return " ".join([directive.name, *words])


def _word(text: str, dialect: Dialect) -> str:
    return text if _PLAIN.fullmatch(text) else _quoted(text, dialect)


def _quoted(text: str, dialect: Dialect) -> str:
    return quote(text, '"', dialect)
