"""From a rule's trace on one benign request to what could be excluded, and in which ways."""

import json
import re
from dataclasses import dataclass
from typing import Literal

from wafsim.analysis.excerpts import Excerpt, Masking
from wafsim.model.exchange import Exchange
from wafsim.model.rule_trace import LinkTrace, RuleTrace, ValueTrace
from wafsim.model.secrets import secret_spans
from wafsim.model.variables import parts_of
from wafsim.seclang.syntax import Link
from wafsim.seclang.vocabulary import COLLECTIONS
from wafsim.workflows.tuning.escaping import fits_control, literal
from wafsim.workflows.tuning.policies import Change, least_change, raised_limit
from wafsim.workflows.tuning.rulebook import Rulebook
from wafsim.workflows.tuning.scopes import Scope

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
_LONGEST_VALUE = 200


@dataclass(frozen=True, slots=True)
class Condition:
    """`test` is an operator with its argument."""

    variable: str
    test: str

    @property
    def is_bound(self) -> bool:
        return self.test.startswith("@le")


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

    def cause(self, trace: RuleTrace, value: ValueTrace) -> Cause:
        links, last = self._book.rules[trace.rule].links, trace.links[-1]
        setting = self._book.setting_of(trace.rule) if len(trace.links) == len(links) else None
        ceiling = self._book.most_inspected(links[-1])
        change = least_change(setting, last, ceiling) if setting else None
        forms: tuple[Form, ...] = ("setting",) if change else ()
        # Where the rule may have objected to a number in the path, no other stands for it.
        is_in_query = value.variable in HOLDS_QUERY and any(map(_is_argument, trace.causes))
        is_literal = value.variable in HOLDS_PATH and not is_in_query
        return Cause(
            trace.rule,
            trace.cause_link,
            value.variable,
            Scope.of(self._exchange.uri, is_literal),
            forms + self._forms(trace, value.variable),
            change,
            _condition(trace, value, change)
            or (None if change else _bound(links[-1], last, ceiling)),
            self._book.tag_for(trace.rule, value.variable),
        )

    def sighting(
        self, trace: RuleTrace, value: ValueTrace, arguments: frozenset[bytes]
    ) -> Sighting:
        is_type = value.variable.upper() == _CONTENT_TYPE and _is_choice(trace)
        parser = self._missing_parser(value.original) if is_type else None
        return Sighting(self._example(value), arguments, parser)

    def _example(self, value: ValueTrace) -> Excerpt | None:
        """A transformation, or the XML parser, can part a secret from the name it is known by."""
        source = self._exchange.body if value.variable.startswith(b"XML") else value.original
        if (
            value.variable.startswith(b"TX:")
            or Masking().hides(value.variable)
            or secret_spans(source)
        ):
            return None
        return Masking().excerpt(value.variable, value.tested, value.span, 15, 40)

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
        elif link == 0 and has_key and collection != "XML" and not (is_count or "target" in forms):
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
    return frozenset(each.partition(b":")[2] for each in filter(_is_argument, trace.causes))


def _is_argument(variable: bytes) -> bool:
    return variable.startswith((b"ARGS:", b"ARGS_GET:"))


def _is_choice(trace: RuleTrace) -> bool:
    """The rule objects to what is not on its list."""
    return trace.links[-1].operator.startswith("!")


def _condition(trace: RuleTrace, value: ValueTrace, change: Change | None) -> Condition | None:
    name = value.variable.upper()
    is_listed = name == _CONTENT_TYPE or bool(change and name.startswith(b"REQUEST_HEADERS:"))
    if name in _ENUMERATED:
        return Condition(name.decode(), rf"@rx \A{literal(value.original[:_LONGEST_VALUE])}\z")
    if not (is_listed and _is_choice(trace) and re.fullmatch(rb"[\w:-]+", name)):
        return None
    # What follows the part that the rule looked at, such as a boundary, may differ next time.
    end = value.span[1] if value.span and len(value.tested) == len(value.original) else None
    is_clean_cut = end is not None and value.original[end : end + 1] in (b";", b" ", b'"')
    seen = value.original[:end] if is_clean_cut else value.original
    seen = re.split(rb"(?i);\s*boundary=", seen)[0][:_LONGEST_VALUE]
    return Condition(value.variable.decode(), rf"@rx \A{literal(seen)}(?:[;\s\x22]|\z)")


def _bound(link: Link, found: LinkTrace, ceiling: int | None) -> Condition | None:
    """A rule that holds one count or size to a fixed limit is skipped only up to a higher one."""
    limit, (target, *others) = raised_limit(found, ceiling), link.targets or (None,)
    if limit is None or target is None or others or set(link.values("t")) - {"none"}:
        return None
    is_single = target.counts or (target.key is None and target.variable not in COLLECTIONS)
    if not is_single or not fits_control(target.name.encode()):
        return None
    return Condition("&" * target.counts + target.name, f"@le {limit}")
