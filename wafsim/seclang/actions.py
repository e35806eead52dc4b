"""A list of actions from text and to text, and the small languages inside their values."""

import re
from dataclasses import dataclass
from functools import lru_cache

from wafsim.model.errors import WafsimError
from wafsim.seclang.dialect import Dialect
from wafsim.seclang.lexer import quote
from wafsim.seclang.syntax import Action
from wafsim.seclang.vocabulary import (
    ACTIONS,
    CONTROLS,
    FLAG_ACTIONS,
    OPTIONAL_VALUE_ACTIONS,
    PERSISTENT_COLLECTIONS,
    PHASE_NAMES,
    SEVERITIES,
    TRANSFORMATIONS,
)

_ACTION = re.compile(
    r"""
    [\s,]*+(?P<name>[^\s:,]++)\s*+
    (?::\s*+(?:'(?P<quoted>(?:[^'\\]++|\\.)*+)'|(?P<bare>(?!')[^,]*+)))?
    \s*+(?:,[\s,]*+|$)
    """,
    re.VERBOSE | re.DOTALL,
)
_ASSIGNMENT = re.compile(r"(!?)\s*(\w+)[.:]([^=]+)(?:=(.*))?", re.DOTALL)
ID_RANGE = re.compile(r"(\d{1,18})(?:-(\d{1,18}))?", re.ASCII)
# Such as tx.methods='GET POST', which libmodsecurity takes only as it stands.
_QUOTED_INSIDE = re.compile(r"[^,'\\]+'[^,\\]*(?<!\s)")
_REMEMBERED = 1024
_SWITCH = ("On", "Off")
_CONTROL_CHOICES = {
    "auditEngine": (*_SWITCH, "RelevantOnly"),
    "forceRequestBodyVariable": _SWITCH,
    "requestBodyAccess": _SWITCH,
    "requestBodyProcessor": ("URLENCODED", "MULTIPART", "XML", "JSON"),
    "responseBodyAccess": _SWITCH,
    "ruleEngine": (*_SWITCH, "DetectionOnly"),
}
_ALWAYS_QUOTED = ("logdata", "msg", "rev", "tag", "ver", "accuracy", "maturity")


@dataclass(frozen=True, slots=True)
class Assignment:
    """The value of `setvar`, `expirevar` or `deprecatevar`."""

    collection: str
    key: str
    value: str | None
    deletes: bool


def parse_actions(text: str, dialect: Dialect) -> tuple[Action, ...]:
    actions = []
    at = 0
    text = text.strip(" \t\n,")
    while at < len(text):
        found = _ACTION.match(text, at)
        if found is None:
            raise WafsimError(
                f"a comma or a closing quote is missing in the actions at: {text[at : at + 50]}"
            )
        actions.append(_action(found["name"], found["quoted"], found["bare"], dialect))
        at = found.end()
    return tuple(actions)


# A rule set repeats most of its actions hundreds of times.
@lru_cache(maxsize=_REMEMBERED)
def _action(name: str, quoted: str | None, bare: str | None, dialect: Dialect) -> Action:
    value = quoted if bare is None else bare.strip()
    if quoted is not None and dialect.apache_quoting:
        value = re.sub(r"\\(['\\])", r"\1", quoted)
    return _checked(ACTIONS.canonical(name), value, dialect)


def format_actions(actions: tuple[Action, ...], dialect: Dialect) -> str:
    # libmodsecurity reads an expirevar on through the actions after it, up to a space.
    return "".join(
        _format_action(action, dialect) + (", " if action.name == "expirevar" else ",")
        for action in actions
    ).rstrip(", ")


@lru_cache(maxsize=_REMEMBERED)
def _format_action(action: Action, dialect: Dialect) -> str:
    if action.value is None:
        return action.name
    # libmodsecurity accepts quotes around some values only, so they are used where needed.
    needs_quotes = re.search(r"[,'\"\s\\]|%$|^$", action.value)
    if not dialect.apache_quoting and _QUOTED_INSIDE.fullmatch(action.value):
        return f"{action.name}:{action.value}"
    # Apache takes a bar for a comma.
    has_bar = dialect.apache_quoting and "|" in action.value
    if needs_quotes or has_bar or action.name in _ALWAYS_QUOTED:
        return action.name + ":" + quote(action.value, "'", dialect)
    return f"{action.name}:{action.value}"


@lru_cache(maxsize=_REMEMBERED)
def parse_assignment(text: str) -> Assignment:
    found = _ASSIGNMENT.fullmatch(text)
    if found is None or found[2].upper() not in {"TX", *PERSISTENT_COLLECTIONS}:
        raise WafsimError(f"'{text}' is not of the form tx.name=value (or ip, session, ...)")
    return Assignment(found[2].upper(), found[3].rstrip(), found[4], bool(found[1]))


def parse_id_ranges(text: str, dialect: Dialect) -> tuple[range, ...]:
    ranges = []
    for word in filter(None, text.strip().split(dialect.id_separator)):
        found = ID_RANGE.match(word.strip())
        if found is None or int(found[1]) > int(found[2] or found[1]):
            raise WafsimError(f"'{word}' is neither a rule id nor a range such as 100-199")
        ranges.append(range(int(found[1]), int(found[2] or found[1]) + 1))
    if not ranges:
        raise WafsimError("a rule id is missing")
    return tuple(ranges)


def split_control(value: str) -> tuple[str, str]:
    option, _, setting = value.partition("=")
    return option, setting


def engine_mode(action: Action) -> str | None:
    """The mode that a `ctl:ruleEngine` sets."""
    option, setting = split_control(action.value or "")
    return setting if (action.name, option) == ("ctl", "ruleEngine") else None


def choose(value: str, choices: tuple[str, ...], what: str) -> str:
    for choice in choices:
        if choice.lower() == value.lower():
            return choice
    raise WafsimError(f"{what} takes {' or '.join(choices)}, not '{value}'")


def whole_number(value: str, what: str) -> int:
    if not re.fullmatch(r"\d{1,18}", value, re.ASCII):
        raise WafsimError(f"{what} takes a whole number, not '{value}'")
    return int(value)


def _checked(name: str, value: str | None, dialect: Dialect) -> Action:
    if name in FLAG_ACTIONS:
        if value is not None:
            raise WafsimError(f"the action {name} takes no value")
    elif value is None:
        if name not in OPTIONAL_VALUE_ACTIONS:
            raise WafsimError(f"the action {name} needs a value")
    else:
        value = _canonical_value(name, value, dialect)
    return Action(name, value)


def _canonical_value(name: str, value: str, dialect: Dialect) -> str:
    match name:
        case "t":
            return TRANSFORMATIONS.canonical(value)
        case "id" | "skip" | "status":
            return str(whole_number(value, name))
        case "phase" if value == "0" and dialect.has_connection_phase:
            pass
        case "phase":
            value = choose(value, ("1", "2", "3", "4", "5", *PHASE_NAMES), name)
            return str(PHASE_NAMES.get(value, value))
        case "severity":
            choose(value, (*SEVERITIES, *"0123456789"), name)
        case "allow":
            return choose(value, ("phase", "request"), name)
        case "setvar" | "expirevar" | "deprecatevar":
            parse_assignment(value)
        case "initcol":
            collection, equals, key = value.partition("=")
            choices = tuple(sorted(each.lower() for each in PERSISTENT_COLLECTIONS))
            return f"{choose(collection if equals else value, choices, name)}={key}"
        case "xmlns" if "=" not in value:
            raise WafsimError(f"xmlns takes prefix=address, not '{value}'")
        case "ctl":
            return _canonical_control(value, dialect)
    return value


def _canonical_control(value: str, dialect: Dialect) -> str:
    option, setting = split_control(value)
    option, setting = CONTROLS.canonical(option.strip()), setting.strip()
    what = f"ctl:{option}"
    if not setting:
        raise WafsimError(f"{what} needs a value")
    if option in _CONTROL_CHOICES:
        setting = choose(setting, _CONTROL_CHOICES[option], what)
    elif option.endswith("Limit"):
        whole_number(setting, what)
    selector = setting
    if option.startswith("ruleRemoveTarget"):
        selector, _, targets = setting.partition(";")
        if not targets:
            raise WafsimError(f"{what} needs a target after a semicolon, such as ;ARGS:name")
    if option.endswith("ById"):
        parse_id_ranges(selector, dialect)
    return f"{option}={setting}"
