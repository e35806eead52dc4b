"""Logical lines to statements. It opens no file: `Include` is a directive like any other."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from wafsim.model.errors import Position, WafsimError
from wafsim.seclang.actions import parse_actions, parse_id_ranges
from wafsim.seclang.dialect import Dialect
from wafsim.seclang.lexer import Line, joined, logical_lines, split_words
from wafsim.seclang.notes import Fault, Notes
from wafsim.seclang.syntax import Directive, Link, Marker, Operator, Rule, Statement
from wafsim.seclang.targets import parse_targets
from wafsim.seclang.vocabulary import (
    DIRECTIVES,
    DISRUPTIVE_ACTIONS,
    OPERATORS,
    REMOVE_DIRECTIVES,
    UPDATE_TARGET_DIRECTIVES,
)

MAX_CHAIN_LINKS = 200

_OPERATOR = re.compile(r"(!\s*|)(?:@(\w+)(?:\s|(?=\\\n)|$))?(.*)", re.DOTALL)
_LEADING_CONTINUATIONS = re.compile(r"\A(?:[ \t]*\\\n[ \t]*)+")


@contextmanager
def located(position: Position) -> Iterator[None]:
    """Gives errors that have no position yet this one."""
    try:
        yield
    except WafsimError as error:
        raise WafsimError(error.cause, error.position or position) from None


def parse_text(text: str, dialect: Dialect, file: str = "(text)") -> list[Statement]:
    return list(parse_lines(logical_lines(text, file, dialect, Notes()), dialect))


def parse_lines(
    lines: Iterable[Line], dialect: Dialect, notes: Notes | None = None
) -> Iterator[Statement]:
    """With tolerant `notes`, a broken chain ends in a link that still has `chain`."""
    refuse = (notes or Notes()).refuse
    chain: list[tuple[Link, Line]] = []
    for line in lines:
        with located(line.position):
            parsed = _parse_line(line, dialect)
        if chain and (cause := _why_not_chained(parsed)):
            refuse(Fault("broken-chain", cause, line.position, _rule(chain).id))
            yield _rule(chain)
            chain = []
        if not isinstance(parsed, Link):
            yield parsed
            continue
        if len(chain) >= MAX_CHAIN_LINKS:
            cause = f"the chain is longer than the limit of {MAX_CHAIN_LINKS} rules"
            raise WafsimError(cause, line.position)
        if not chain and parsed.value("id") in (None, "0") and parsed.script is None:
            cause = "the rule has no id (or the rule before it lacks 'chain')"
            refuse(Fault("missing-id", cause, line.position))
        chain.append((parsed, line))
        if not parsed.has("chain"):
            yield _rule(chain)
            chain = []
    if chain:
        cause = "this rule has 'chain', but no rule follows it"
        refuse(Fault("broken-chain", cause, chain[-1][1].position, _rule(chain).id))
        yield _rule(chain)


def _rule(chain: list[tuple[Link, Line]]) -> Rule:
    return Rule(tuple(link for link, _ in chain), "\n".join(line.text for _, line in chain))


def _why_not_chained(parsed: Link | Marker | Directive) -> str | None:
    if isinstance(parsed, Marker):
        return "a marker cannot stand inside a chain"
    for action in parsed.actions if isinstance(parsed, Link) else ():
        if action.name in DISRUPTIVE_ACTIONS - {"block"}:
            return (
                f"'{action.name}' belongs on the first rule of a chain, and this rule "
                "continues the one before it"
            )
    return None


def _parse_line(line: Line, dialect: Dialect) -> Link | Marker | Directive:
    written_name, *raw = split_words(line.text, dialect) or [""]
    name = DIRECTIVES.canonical(written_name)
    words = [joined(word) for word in raw]
    position = line.position

    def expect(least: int, most: int, usage: str) -> None:
        if not least <= len(words) <= most:
            raise WafsimError(f"{name} takes {usage}, but is given {len(words)}")

    match name:
        case "SecRule":
            expect(2, 3, "variables, an operator and actions")
            actions = parse_actions(words[2], dialect) if words[2:] else ()
            operator = parse_operator(raw[1], dialect)
            targets = parse_targets(words[0], dialect.quoted_keys_are_greedy)
            return Link(targets, operator, actions, position=position)
        case "SecAction":
            expect(1, 1, "one list of actions")
            return Link(actions=parse_actions(words[0], dialect), position=position)
        case "SecRuleScript":
            expect(1, 2, "a script and actions")
            actions = parse_actions(words[1], dialect) if words[1:] else ()
            return Link(actions=actions, script=words[0], position=position)
        case "SecMarker":
            expect(1, 1, "one name")
            return Marker(words[0], position)
        case "SecDefaultAction":
            expect(1, 1, "one list of actions")
            return Directive(name, actions=parse_actions(words[0], dialect), position=position)
        case "SecRuleUpdateActionById":
            expect(2, 2, "a rule id and actions")
            parse_id_ranges(words[0], dialect)
            return Directive(
                name, (words[0],), actions=parse_actions(words[1], dialect), position=position
            )
        case _ if name in UPDATE_TARGET_DIRECTIVES:
            expect(2, 3, "a rule, variables and, optionally, the variable that they replace")
            if name.endswith("ById"):
                parse_id_ranges(words[0], dialect)
            if words[2:]:
                parse_targets(words[2])
            targets = parse_targets(words[1], dialect.quoted_keys_are_greedy)
            return Directive(name, (words[0], *words[2:]), targets, (), position)
        case "SecRuleRemoveById":
            parse_id_ranges(dialect.id_separator.join(words), dialect)
        case _ if name in REMOVE_DIRECTIVES:
            expect(1, len(words) or 1, "a tag or a message")
    return Directive(name, tuple(words), position=position)


def parse_operator(text: str, dialect: Dialect) -> Operator:
    found = _OPERATOR.fullmatch(_LEADING_CONTINUATIONS.sub("", text))
    assert found is not None
    negation, name, argument = found.groups()
    if name is None:
        # Apache keeps a bare pattern's leading spaces.
        return Operator("rx", argument if negation else text, bool(negation))
    name = OPERATORS.canonical(name)
    argument = _LEADING_CONTINUATIONS.sub("", argument)
    if dialect.apache_quoting:
        argument = argument.lstrip(" \t")
    elif name.startswith(("ipMatch", "validate")) or name.endswith("FromFile"):
        argument = joined(argument).strip()
    return Operator(name, argument, bool(negation))
