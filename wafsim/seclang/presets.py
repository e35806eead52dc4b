"""What wafsim adds to or changes in a rule set: missing engine settings and the paranoia level."""

from dataclasses import replace
from itertools import count

from wafsim.model.errors import WafsimError
from wafsim.seclang.actions import parse_assignment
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
_PARANOIA_KEYS = (
    "blocking_paranoia_level",
    "detection_paranoia_level",
    "paranoia_level",
    "executing_paranoia_level",
)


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


def with_paranoia(statements: list[Statement], level: int) -> list[Statement]:
    """Rewrites the level where the rules set it for every request, which adds no rule and no cost.

    A rule that changes the level for some requests keeps doing so.
    """
    if not 1 <= level <= 4:
        raise WafsimError(f"the paranoia level is 1 to 4, not {level}")
    setters = {
        index: statement
        for index, statement in enumerate(statements)
        if isinstance(statement, Rule) and _sets_level_for_all(statement)
    }
    if not setters:
        raise WafsimError("--paranoia needs the Core Rule Set 3 or 4, and these rules set no level")
    changed = list(statements)
    for index, rule in setters.items():
        link = rule.links[0]
        actions = tuple(
            Action("setvar", f"tx.{key}={level}") if (key := _level_key(action)) else action
            for action in link.actions
        )
        changed[index] = replace(rule, links=(replace(link, actions=actions),))
    return changed


def _sets_level_for_all(rule: Rule) -> bool:
    link = rule.links[0]
    return len(rule.links) == 1 and _is_setup(link) and any(map(_level_key, link.actions))


def _is_setup(link: Link) -> bool:
    """A SecAction, or a default: a rule that only asks whether a setting exists."""
    return all(target.counts and target.variable == "TX" for target in link.targets)


def _level_key(action: Action) -> str | None:
    if action.name != "setvar":
        return None
    assignment = parse_assignment(action.value or "")
    is_level = assignment.collection == "TX" and assignment.key.lower() in _PARANOIA_KEYS
    return assignment.key if is_level and (assignment.value or "").isdigit() else None
