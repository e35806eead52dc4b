"""From the causes of all cases to the exclusions to write."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from wafsim.analysis.excerpts import Excerpt
from wafsim.model.paths import split_uri
from wafsim.workflows.tuning.cases import Case, Casebook, Reach
from wafsim.workflows.tuning.causes import (
    HOLDS_PATH,
    HOLDS_QUERY,
    Cause,
    Condition,
    Form,
    Parser,
    Sighting,
)
from wafsim.workflows.tuning.escaping import comment_word, key_literal
from wafsim.workflows.tuning.policies import Change
from wafsim.workflows.tuning.queries import query_pattern
from wafsim.workflows.tuning.scopes import ANY_QUERY, EVERYWHERE, Scope
from wafsim.workflows.tuning.widening import widened

# So many names that differ only in their numbers are taken for the items of a list.
NUMBERED_NAMES = 3

_NUMBER = re.compile(rb"[0-9]+")
_SENT_EVERYWHERE = (b"REQUEST_COOKIES", b"REQUEST_HEADERS")


class Field(NamedTuple):
    """A variable. With `any_number`, other numbers may stand for those in its key."""

    name: bytes
    any_number: bool = False

    @property
    def title(self) -> str:
        return "{n}".join(map(comment_word, self._pieces(self.name)))

    @property
    def key_pattern(self) -> str:
        pieces = self._pieces(self.name.partition(b":")[2])
        return rf"\A{'[0-9]+'.join(map(key_literal, pieces))}\z"

    def _pieces(self, text: bytes) -> list[bytes]:
        return _NUMBER.split(text) if self.any_number else [text]


@dataclass(frozen=True)
class Exclusion:
    """In the form `tag`, `rule` is that tag."""

    form: Form
    rule: str
    link: int
    scope: Scope
    condition: Condition | None
    fields: tuple[Field, ...]
    causes: dict[Cause, list[Case]]

    @cached_property
    def cases(self) -> list[Case]:
        return list(dict.fromkeys(case for cases in self.causes.values() for case in cases))

    @cached_property
    def query(self) -> str:
        if self.form == "setting" or not any(each.name in HOLDS_QUERY for each in self.fields):
            return ANY_QUERY
        return query_pattern(
            (split_uri(case.uri)[2], sighting.arguments) for case, sighting in self.sightings()
        )

    @property
    def changes(self) -> list[Change]:
        if self.form != "setting":
            return []
        changes = {cause.change for cause in self.causes if cause.change}
        limits = [change for change in changes if change.kind == "raise"]
        return [max(limits, key=lambda each: int(each.value))] if limits else sorted(changes)

    @property
    def parser(self) -> Parser | None:
        """For the bodies that it lets in."""
        parsers = {sighting.parser for _, sighting in self.sightings()} - {None}
        if not parsers or self.condition is None:
            return None
        return parsers.pop() if len(parsers) == 1 else "none"

    @property
    def suspected(self) -> int:
        return sum(case.suspected for case in self.cases)

    @property
    def clients(self) -> int:
        return len({case.client for case in self.cases} - {None})

    @property
    def example(self) -> Excerpt | None:
        return next((each.example for _, each in self.sightings() if each.example), None)

    @property
    def paths(self) -> int:
        return len({cause.scope for cause in self.causes})

    @property
    def is_widened(self) -> bool:
        """Beyond what its form demands."""
        is_wider = self.form != "pattern" and any(c.scope != self.scope for c in self.causes)
        return is_wider or any(each.any_number for each in self.fields)

    def admits(self, uri: bytes) -> bool:
        return self._uris.match(uri) is not None

    @cached_property
    def _uris(self) -> re.Pattern[bytes]:
        return re.compile(self.scope.pattern(self.query).replace(r"\z", r"\Z").encode())

    def sightings(self) -> Iterator[tuple[Case, Sighting]]:
        for cause, cases in self.causes.items():
            yield from ((case, case.sightings[cause]) for case in cases)


class _Family(NamedTuple):
    """What causes on different paths must share to be joined."""

    form: Form
    rule: str
    link: int
    condition: Condition | None
    field: Field
    change: Change | None
    reach: Reach


def exclusions_for(casebook: Casebook) -> list[Exclusion]:
    """The widest come first, because of two changes to one setting the later holds."""
    wanted = casebook.wanted()
    merged: dict[tuple[object, ...], Exclusion] = {}
    for family, causes in _families(casebook, list(wanted)).items():
        scopes = _scopes(family, {cause.scope for cause in causes})
        for cause in causes:
            form, rule, link, condition, field, change, _ = family
            scope = scopes[cause.scope]
            # One guard, or one value of a setting, serves all the variables of its rule and path.
            own = {"guarded": None, "setting": change and change.current}.get(form, field)
            key = (form, rule, link, scope, condition, own)
            known = merged.setdefault(key, Exclusion(form, rule, link, scope, condition, (), {}))
            known.causes[cause] = wanted[cause]
            if field not in known.fields:
                merged[key] = replace(known, fields=tuple(sorted((*known.fields, field))))
    ordered = sorted(merged.values(), key=lambda each: (each.scope.title, each.fields, each.rule))
    return sorted(ordered, key=lambda each: each.scope.breadth, reverse=True)


def _families(casebook: Casebook, causes: list[Cause]) -> dict[_Family, list[Cause]]:
    names: dict[tuple[str, bytes], set[bytes]] = defaultdict(set)
    for cause in causes:
        names[cause.rule, _numbered(cause)].add(cause.variable)
    families = defaultdict(list)
    for cause in causes:
        attempt, field = casebook.attempts[cause], Field(cause.variable)
        form = attempt.untried[0]
        may_number = (
            attempt.reach and form not in ("setting", "tag") and "guarded" in attempt.untried
        )
        if may_number and len(names[cause.rule, _numbered(cause)]) >= NUMBERED_NAMES:
            form, field = "guarded", Field(_numbered(cause), any_number=True)
        change = cause.change if form == "setting" else None
        rule = cause.tag if form == "tag" and cause.tag else cause.rule
        family = _Family(form, rule, cause.link, cause.condition, field, change, attempt.reach)
        families[family].append(cause)
    return families


def _numbered(cause: Cause) -> bytes:
    return _NUMBER.sub(b"0", cause.variable)


def _scopes(family: _Family, scopes: set[Scope]) -> dict[Scope, Scope]:
    if family.form == "pattern":
        return dict.fromkeys(scopes, EVERYWHERE)
    name = family.field.name
    # A placeholder in the path would let through whatever the rule looks for there.
    reach = Reach.AS_SEEN if name in HOLDS_PATH else family.reach
    return widened(scopes, reach, name.startswith(_SENT_EVERYWHERE) and not family.condition)
