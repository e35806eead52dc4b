"""From a rule's trace on one benign request to what could be excluded, and in which ways."""

import json
import re
from dataclasses import dataclass
from typing import Literal

from wafsim.analysis.excerpts import Excerpt, Masking
from wafsim.model.exchange import Exchange
from wafsim.model.rule_trace import RuleTrace, ValueTrace
from wafsim.model.variables import parts_of
from wafsim.seclang.vocabulary import MULTIPART_FLAGS, PERSISTENT_COLLECTIONS
from wafsim.workflows.tuning.escaping import fits_control, literal
from wafsim.workflows.tuning.policies import Change, least_change
from wafsim.workflows.tuning.rulebook import Rulebook
from wafsim.workflows.tuning.scopes import Scope, objection_to

# setting: changes a tx.* value. target: hides one variable from the rule, and tag from all rules
# with a tag. rule: skips a rule that
# has no other variable. guarded: skips the rule unless a copy of its test finds something in
# another variable. pattern: hides one variable by a pattern, which only works on every path.
Form = Literal["setting", "tag", "target", "rule", "guarded", "pattern"]
Parser = Literal["JSON", "XML", "none"]

HOLDS_QUERY = (b"REQUEST_URI", b"REQUEST_URI_RAW", b"REQUEST_LINE", b"QUERY_STRING")
HOLDS_PATH = (*HOLDS_QUERY[:3], b"REQUEST_FILENAME", b"REQUEST_BASENAME", b"PATH_INFO")

_CONTENT_TYPE = b"REQUEST_HEADERS:CONTENT-TYPE"
# These take one of a few values, so an exclusion can hold for the value that was seen alone.
_ENUMERATED = (b"REQUEST_METHOD", b"REQUEST_PROTOCOL")
_FORM_TYPES = (b"application/x-www-form-urlencoded", b"multipart/form-data")
_INSPECTION_FAILED = re.compile(
    "|".join([r"REQBODY_\w*ERROR\w*", r"\w+_DATA_ERROR", r"(?:TX:)?MSC_\w+", *MULTIPART_FLAGS])
)
_LONGEST_NAME = 300
_LONGEST_VALUE = 200


@dataclass(frozen=True, slots=True)
class Condition:
    variable: str
    pattern: str


@dataclass(frozen=True, slots=True)
class Cause:
    """One rule's objection to one variable on one path. `forms` are tried in turn."""

    rule: str
    link: int
    variable: bytes
    scope: Scope
    forms: tuple[Form, ...]
    change: Change | None = None
    condition: Condition | None = None
    tag: str | None = None


@dataclass(frozen=True, slots=True)
class Sighting:
    """A cause in one request. `arguments` are all that the rule objected to there.

    `parser` is what a body needs whose type the exclusion lets in; None if it has one already.
    """

    example: Excerpt | None
    arguments: frozenset[bytes]
    parser: Parser | None


class Diagnosis:
    """Of one request."""

    def __init__(self, book: Rulebook, exchange: Exchange, traces: tuple[RuleTrace, ...]) -> None:
        self._book, self._exchange, self._traces = book, exchange, traces

    def objection(self, trace: RuleTrace, value: ValueTrace) -> str | None:
        """Why this match must not, or cannot, be excluded."""
        rule = self._book.rules[trace.rule]
        if not rule.id:
            return f"the rule at {trace.rule} has no id to name it by"
        name = value.variable.decode("latin-1")
        collection, link = name.partition(":")[0], trace.links[trace.cause_link]
        if _INSPECTION_FAILED.fullmatch(name):
            return (
                f"rule {rule.id} says that the request could not be inspected in full; without "
                "it, an attacker could hide anything there. Fix the client, or raise the limit"
            )
        if collection in PERSISTENT_COLLECTIONS or {"client", "time"} & set(parts_of(name)):
            return f"rule {rule.id} judges the client or the time, not the request"
        if link.operator.startswith("!") and Masking().hides(value.variable) and _is_keyed(trace):
            return f"rule {rule.id} checks a credential"
        if Masking().has_secret_field(value.variable):
            return (
                f"rule {rule.id} objects to a name with a secret in it, as in JSON sent as a form"
            )
        if len(name) > _LONGEST_NAME or "\0" in name:
            return f"no exclusion can name the variable that rule {rule.id} objects to"
        return objection_to(self._exchange.uri)

    def cause(self, trace: RuleTrace, value: ValueTrace) -> Cause:
        setting = self._book.setting_of(trace.rule)
        is_whole = len(trace.links) == len(self._book.rules[trace.rule].links)
        change = least_change(setting, trace.links[-1]) if setting and is_whole else None
        forms: tuple[Form, ...] = ("setting",) if change else ()
        return Cause(
            trace.rule,
            trace.cause_link,
            value.variable,
            Scope.of(self._exchange.uri),
            forms + self._forms(trace, value.variable),
            change,
            _condition(trace, value, change),
            self._book.tag_for(trace.rule, value.variable),
        )

    def sighting(
        self, trace: RuleTrace, value: ValueTrace, arguments: frozenset[bytes]
    ) -> Sighting:
        example = Masking().excerpt(value.variable, value.tested, value.span, 15, 40)
        is_type = value.variable.upper() == _CONTENT_TYPE and _is_choice(trace)
        return Sighting(
            None if example.masked or value.variable.startswith(b"TX:") else example,
            arguments,
            self._missing_parser(value.original) if is_type else None,
        )

    def _forms(self, trace: RuleTrace, variable: bytes) -> tuple[Form, ...]:
        rule, link = trace.rule, trace.cause_link
        name = variable.decode("latin-1")
        collection, has_key, _ = name.partition(":")
        targets = [each for each in self._book.rules[rule].links[link].targets if not each.excludes]
        is_only = [each.name.upper() for each in targets] == [name.upper()]
        is_count = all(each.counts for each in targets if each.variable == collection)
        if not parts_of(name):
            # Another rule stored it. Only a name that stands for one field of the request will do.
            is_field = collection == "TX" and all(each.is_regex for each in targets)
            return ("target",) if is_field and link == 0 and fits_control(variable) else ()
        forms: list[Form] = []
        if link == 0 and not is_count and fits_control(variable):
            forms += ["tag", "target"] if self._book.tag_for(rule, variable) else ["target"]
        if is_only or (is_count and len(targets) == 1):
            return (*forms, "rule")
        if self._book.can_repeat(rule, link):
            forms.append("guarded")
        if link == 0 and has_key and collection != "XML" and not (is_count or "target" in forms):
            forms.append("pattern")
        return tuple(forms)

    def _missing_parser(self, content_type: bytes) -> Parser | None:
        body = self._exchange.body
        if not body or content_type.lower().startswith(_FORM_TYPES):
            return None
        if any(self._book.chooses_parser(trace.rule) for trace in self._traces):
            return None
        try:
            return "JSON" if isinstance(json.loads(body), dict | list) else "none"
        except (ValueError, RecursionError):
            return "XML" if body.startswith(b"<?xml") else "none"


def objected_arguments(trace: RuleTrace) -> frozenset[bytes]:
    names = (each.partition(b":") for each in trace.causes)
    return frozenset(key for name, _, key in names if name in (b"ARGS", b"ARGS_GET"))


def _is_choice(trace: RuleTrace) -> bool:
    """The rule objects to what is not on its list."""
    return trace.links[-1].operator.startswith("!")


def _is_keyed(trace: RuleTrace) -> bool:
    """Its operator asks for certain values; a check of the encoding or the bytes does not."""
    return not trace.links[trace.cause_link].operator.startswith("!@validate")


def _condition(trace: RuleTrace, value: ValueTrace, change: Change | None) -> Condition | None:
    name = value.variable.upper()
    is_listed = name == _CONTENT_TYPE or bool(change and name.startswith(b"REQUEST_HEADERS:"))
    if name in _ENUMERATED:
        return Condition(name.decode(), rf"\A{literal(value.original[:_LONGEST_VALUE])}\z")
    if not (is_listed and _is_choice(trace) and re.fullmatch(rb"[\w:-]+", name)):
        return None
    # What follows the part that the rule looked at, such as a boundary, may differ next time.
    is_aligned = value.span is not None and len(value.tested) == len(value.original)
    seen = value.original[: value.span[1]] if value.span and is_aligned else value.original
    seen = re.split(rb"(?i);\s*boundary=", seen)[0][:_LONGEST_VALUE]
    return Condition(value.variable.decode(), rf"\A{literal(seen)}(?:[;\s\x22]|\z)")
