"""What wafsim adds to or changes in a rule set: missing engine settings and the paranoia level."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import count

from wafsim.model.errors import WafsimError
from wafsim.seclang.actions import Assignment, parse_assignment
from wafsim.seclang.dialect import Dialect
from wafsim.seclang.notes import Notes
from wafsim.seclang.parser import parse_text
from wafsim.seclang.syntax import Action, Directive, Link, Rule, Statement

_ORIGIN = "(recommended settings)"
_RECOMMENDED = """\
SecRuleEngine DetectionOnly
SecRequestBodyAccess On
SecResponseBodyAccess On
SecResponseBodyMimeType text/plain text/html text/xml
SecPcreMatchLimit 500000
SecPcreMatchLimitRecursion 500000
SecRule REQUEST_HEADERS:Content-Type "@rx (?i)^(?:application|text)/(?:[^;+]*[+])?xml" \\
    "id:{},phase:1,pass,nolog,t:none,msg:'Parse XML bodies',ctl:requestBodyProcessor=XML"
SecRule REQUEST_HEADERS:Content-Type "@rx (?i)^application/(?:[^;+]*[+])?json" \\
    "id:{},phase:1,pass,nolog,t:none,msg:'Parse JSON bodies',ctl:requestBodyProcessor=JSON"
"""
# CRS 4's names, then CRS 3's.
_BLOCKING_LEVEL_KEYS = ("blocking_paranoia_level", "paranoia_level")
_PARANOIA_KEYS = (*_BLOCKING_LEVEL_KEYS, "detection_paranoia_level", "executing_paranoia_level")
_NUMBER = re.compile("[0-9]{1,18}")


def with_engine_settings(
    statements: list[Statement], dialect: Dialect, notes: Notes
) -> list[Statement]:
    given = {statement.name for statement in statements if isinstance(statement, Directive)}
    if "SecRuleEngine" in given:
        return statements
    if "SecRequestBodyAccess" in given:
        notes.add("The rules do not set SecRuleEngine, so it is DetectionOnly.")
        return [*parse_text("SecRuleEngine DetectionOnly", dialect, _ORIGIN), *statements]
    notes.add(
        "The rules come with no engine settings, so the recommended ones were added: "
        "DetectionOnly, request and response body access, JSON and XML parsing."
    )
    taken = {statement.id for statement in statements if isinstance(statement, Rule)}
    free = (number for number in count(200_000) if str(number) not in taken)
    return [*parse_text(_RECOMMENDED.format(next(free), next(free)), dialect, _ORIGIN), *statements]


def is_preset(statement: Statement) -> bool:
    return statement.position.file == _ORIGIN


def with_paranoia(statements: list[Statement], level: int) -> list[Statement]:
    """Rewrites the level where the rules set it for every request, which adds no rule and no cost.

    A rule that changes the level for some requests keeps doing so.
    """
    if not 1 <= level <= 4:
        raise WafsimError(f"the paranoia level is 1 to 4, not {level}")
    if setting_of(statements, _PARANOIA_KEYS) is None:
        raise WafsimError("--paranoia needs the Core Rule Set 3 or 4, and these rules set no level")
    return with_setting(statements, _PARANOIA_KEYS, str(level))


def paranoia_of(statements: Sequence[Statement]) -> int | None:
    """The level whose rules block."""
    return setting_of(statements, _BLOCKING_LEVEL_KEYS)


def setting_of(statements: Sequence[Statement], keys: Collection[str]) -> int | None:
    """The number that every request starts with in a `TX` variable. `keys` are in lower case."""
    number = None
    for link in filter(None, map(_setup_link, statements)):
        for setting in filter(None, (_setting(action, keys) for action in link.actions)):
            is_default = bool(link.targets)
            if number is None or not is_default:
                number = int(setting.value or "")
    return number


def with_setting(
    statements: Sequence[Statement], keys: Collection[str], value: str
) -> list[Statement]:
    changed = list(statements)
    for index, rule in enumerate(statements):
        if isinstance(rule, Rule) and (link := _setup_link(rule)):
            actions = tuple(
                Action("setvar", f"tx.{old.key}={value}") if (old := _setting(each, keys)) else each
                for each in link.actions
            )
            changed[index] = replace(rule, links=(replace(link, actions=actions),))
    return changed


def _setup_link(statement: Statement) -> Link | None:
    """That of a SecAction, or of a default: a rule that only asks whether a setting exists."""
    if not isinstance(statement, Rule) or len(statement.links) > 1:
        return None
    link = statement.links[0]
    return link if all(each.counts and each.variable == "TX" for each in link.targets) else None


def _setting(action: Action, keys: Collection[str]) -> Assignment | None:
    if action.name != "setvar":
        return None
    assignment = parse_assignment(action.value or "")
    is_wanted = assignment.collection == "TX" and assignment.key.lower() in keys
    return assignment if is_wanted and _NUMBER.fullmatch(assignment.value or "") else None
