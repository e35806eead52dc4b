"""Refuses text that a server may read otherwise than wafsim does. Nothing can be proven of it."""

import re
from collections.abc import Iterator, Sequence

from wafsim.model.errors import Position, WafsimError
from wafsim.seclang.dialect import Dialect
from wafsim.seclang.flatten import DEFINED
from wafsim.seclang.lexer import Line, joined
from wafsim.seclang.portability import has_misread_quotes
from wafsim.seclang.syntax import Directive, Rule, Statement
from wafsim.seclang.vocabulary import REMOVE_DIRECTIVES

_ABOUT_RULES = re.compile(r"(?i)Sec(?:Rule|Action|DefaultAction|Marker)")
_BLANK_BY_NAME = re.compile(r"!?\s*\w+[.:](?:\s|[^=]*(?:\s=|=\s|\s$))")
# libmodsecurity reads these on, into the next action or the next rule.
_RUNS_ON = re.compile(r"""[",\s](?:(expirevar):[^\s,"]+,(?!\s)|(rev):[^'\s,"]+"\s*$)""")


def refuse_doubts(lines: Sequence[Line], statements: Sequence[Statement], dialect: Dialect) -> None:
    for cause, position in (*_in_text(lines, dialect), *_in_statements(statements, dialect)):
        raise WafsimError(f"optimize cannot be sure what this does: {cause}", position)


def _in_text(lines: Sequence[Line], dialect: Dialect) -> Iterator[tuple[str, Position]]:
    for line in (each for each in lines if _ABOUT_RULES.match(each.text)):
        if dialect.apache_quoting:
            if found := DEFINED.search(line.text):
                cause = f"Apache takes {found[0]} from its environment. Write it out, or Define it"
                yield cause, line.position
        elif has_misread_quotes(line.text):
            cause = "libmodsecurity keeps single quotes around an argument or a key. Take them off"
            yield cause, line.position
        elif found := _RUNS_ON.search(joined(line.text)):
            remedy = "a blank after its comma" if found[1] else "its value in quotes"
            cause = f"libmodsecurity reads on past {found[1] or found[2]}. Put {remedy}"
            yield cause, line.position


def _in_statements(
    statements: Sequence[Statement], dialect: Dialect
) -> Iterator[tuple[str, Position]]:
    for statement in statements:
        if isinstance(statement, Rule):
            for link in statement.links:
                if any(map(_BLANK_BY_NAME.match, link.values("setvar"))):
                    yield "a setvar has a blank beside its name or its '='", link.position
        elif isinstance(statement, Directive) and statement.name == "SecRemoteRules":
            cause = "remote rules can change the others. Download them, and include the file"
            yield cause, statement.position
        elif isinstance(statement, Directive) and statement.name in REMOVE_DIRECTIVES:
            is_by_text = not statement.name.endswith("ById")
            if is_by_text and statement.arguments[1:] and not dialect.apache_quoting:
                cause = f"libmodsecurity takes one text in {statement.name}. Give each its own line"
                yield cause, statement.position
