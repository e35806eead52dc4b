"""Makes a production configuration safe to load, and notes what that took away.

What is left writes no file, opens no socket and runs no program. It keeps the Lua scripts that
`find` knows, for an engine that confines them.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from wafsim.model.errors import Position, WafsimError
from wafsim.seclang.actions import split_control
from wafsim.seclang.dialect import V3, Dialect
from wafsim.seclang.notes import LEFT_OUT, Notes
from wafsim.seclang.scripts import ScriptFinder, is_lua, with_script_found
from wafsim.seclang.syntax import Action, Directive, Link, Operator, Rule, Statement, Target
from wafsim.seclang.vocabulary import (
    APACHE_DIRECTIVES,
    OUTSIDE_WORLD_DIRECTIVES,
    SERVER_DIRECTIVES,
    SERVER_VARIABLES,
    V2_ONLY_ACTIONS,
    V2_ONLY_CONTROLS,
    V2_ONLY_VARIABLES,
)

_SWITCHED_OFF = "Switched off, to keep the replay offline"
_V2_ONLY = "Left out, because ModSecurity 3 lacks them (--dialect v2 has them)"
_UNAVAILABLE_OPERATORS = {
    "rbl": "@rbl asks a DNS server",
    "gsbLookup": "@gsbLookup needs a service that no longer exists",
    "inspectFile": "@inspectFile runs a program",
    "rsub": "@rsub rewrites live traffic",
    "validateHash": "@validateHash needs the live server's key",
}
# Negated, it matches nothing, in every version.
_NEVER = Operator("unconditionalMatch", negated=True)


def make_offline(
    statements: Iterable[Statement], dialect: Dialect, notes: Notes, find: ScriptFinder
) -> Iterator[Statement]:
    for statement in statements:
        if isinstance(statement, Rule):
            yield _offline_rule(statement, dialect, notes, find)
        elif not isinstance(statement, Directive):
            yield statement
        elif statement.name in OUTSIDE_WORLD_DIRECTIVES:
            _note_switched_off(statement, notes)
        elif statement.name in SERVER_DIRECTIVES | APACHE_DIRECTIVES:
            _note_left_out(statement, notes)
        elif statement.targets:
            yield from _offline_update(statement, dialect, notes)
        else:
            actions = _offline_actions(statement.actions, statement.position, dialect, notes, find)
            if actions or not statement.actions:
                yield replace(statement, actions=actions)


def switched_off(rule: Rule, reason: str) -> Rule:
    """A stand-in that never matches. It keeps the rule's place, which `skip` counts."""
    head = rule.links[0]
    kept = tuple(each for each in head.actions if each.name in ("id", "phase", "msg", "tag"))
    link = Link((Target("REQUEST_METHOD"),), _NEVER, (*kept, Action("pass")), None, head.position)
    return Rule((link,), rule.source, reason)


def _note_switched_off(directive: Directive, notes: Notes) -> None:
    if directive.name == "SecRemoteRules":
        notes.add(
            "SecRemoteRules is not fetched, so its rules are missing from this replay. "
            "Download them and add them with --rules.",
            directive.position,
        )
    elif " ".join(directive.arguments).lower() not in ("off", "0"):
        notes.add_name(_SWITCHED_OFF, directive.name)


def _note_left_out(directive: Directive, notes: Notes) -> None:
    is_off = " ".join(directive.arguments).lower() == "off"
    if directive.name == "SecParseXmlIntoArgs" and not is_off:
        notes.add(
            "SecParseXmlIntoArgs is newer than the versions modeled, so XML stays out of ARGS.",
            directive.position,
        )
    elif directive.name != "SecComponentSignature" and not is_off:
        notes.add_name(LEFT_OUT, directive.name)


def _missing_variables(dialect: Dialect) -> frozenset[str]:
    return V2_ONLY_VARIABLES if dialect == V3 else SERVER_VARIABLES


def _offline_update(update: Directive, dialect: Dialect, notes: Notes) -> Iterator[Directive]:
    missing = _missing_variables(dialect)
    if lost := [target.variable for target in update.targets if target.variable in missing]:
        notes.add(f"{lost[0]} exists only in a live Apache; left out.", update.position)
    if dialect == V3 and update.arguments[1:]:
        notes.add_name(_V2_ONLY, f"the third argument of {update.name}")
        update = replace(update, arguments=update.arguments[:1])
    if targets := tuple(target for target in update.targets if target.variable not in missing):
        yield replace(update, targets=targets)


def _offline_rule(rule: Rule, dialect: Dialect, notes: Notes, find: ScriptFinder) -> Rule:
    missing = _missing_variables(dialect)
    if reason := next(filter(None, map(_why_unavailable, rule.links)), None):
        return switched_off(rule, reason)
    try:
        scripted = [with_script_found(link, find, notes) for link in rule.links]
    except WafsimError as error:
        return switched_off(rule, str(error))
    links = []
    for link in scripted:
        targets = tuple(target for target in link.targets if target.variable not in missing)
        if lost := [target.variable for target in link.targets if target.variable in missing]:
            if not targets:
                return switched_off(rule, f"{lost[0]} exists only in a live Apache")
            notes.add(f"{lost[0]} exists only in a live Apache; left out.", link.position)
        actions = _offline_actions(link.actions, link.position, dialect, notes, find)
        links.append(replace(link, targets=targets, actions=actions))
    return replace(rule, links=tuple(links))


def _why_unavailable(link: Link) -> str | None:
    if link.operator is None or (link.inspects_files and is_lua(link.operator.argument)):
        return None
    if link.operator.name.endswith("FromFile") and "://" in link.operator.argument:
        return f"@{link.operator.name} downloads its list"
    return _UNAVAILABLE_OPERATORS.get(link.operator.name)


def _offline_actions(
    actions: tuple[Action, ...],
    position: Position,
    dialect: Dialect,
    notes: Notes,
    find: ScriptFinder,
) -> tuple[Action, ...]:
    kept: list[Action] = []
    for action in actions:
        option = split_control(action.value or "")[0] if action.name == "ctl" else None
        if action.name == "exec":
            kept += _offline_exec(action.value or "", position, notes, find)
        elif option == "auditEngine":
            continue
        elif dialect == V3 and (action.name in V2_ONLY_ACTIONS or option in V2_ONLY_CONTROLS):
            notes.add_name(_V2_ONLY, f"ctl:{option}" if option else action.name)
        else:
            kept.append(action)
    return tuple(kept)


def _offline_exec(path: str, position: Position, notes: Notes, find: ScriptFinder) -> list[Action]:
    if not is_lua(path):
        notes.add("exec is switched off; it runs a program.", position)
        return []
    try:
        return [Action("exec", find(path, "exec", position, notes))]
    except WafsimError as error:
        notes.add(f"exec is switched off; what its script sets is missing: {error}.", position)
        return []
