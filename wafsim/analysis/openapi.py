"""What an OpenAPI document costs and rejects, from the figures and hits of its engine."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from wafsim.analysis.excerpts import Masking
from wafsim.analysis.requests import shown_uri
from wafsim.model.cost import ESTIMATED
from wafsim.model.display import printable
from wafsim.runs.run import Run
from wafsim.runs.schema import restored

MAX_GROUPS = 20_000
MAX_OTHER_POINTERS = 10

_PARTS = ("routing", "parameters", "parsing", "validation")
_UNROUTED = {"unknown-path": "path", "unknown-method": "method"}
_ROUTE_SUFFIX = ":route"
_PLACE = re.compile(r"(.*?):([0-9]+)#(.*)", re.DOTALL)
_INDEX = re.compile(r"/[0-9]+(?=/|\Z)")
_PATH = re.compile(r"(?:[A-Za-z][A-Za-z0-9+.-]*://[^/?#]*)?([^?#]*)")
_EXTENSION = re.compile(r"(?:\.[A-Za-z][A-Za-z0-9]{0,4})?\Z")
# A number, or anything with three digits, an address in it, or the length and mixture of a token.
_IDENTIFIER = re.compile(r"[0-9]+\Z|(?:[^0-9]*+[0-9]){3}|.*(?:@|%40)|(?=.{16}).*[0-9]|.{40}")
_LONGEST_PATTERN = 200


@dataclass(frozen=True, slots=True)
class Split:
    """Total times, which add up to that of the requests."""

    routing_ns: int
    parameters_ns: int
    parsing_ns: int
    validation_ns: int

    @property
    def times(self) -> tuple[int, int, int, int]:
        return self.routing_ns, self.parameters_ns, self.parsing_ns, self.validation_ns


@dataclass(frozen=True, slots=True)
class OperationRow:
    """Requests that reach no operation have the rows `unknown-path` and `unknown-method`."""

    id: str
    endpoint: str | None
    file: str
    line: int
    requests: int
    rejected: int
    total_ns: int | None
    mean_ns: int | None
    split: Split | None


@dataclass(frozen=True, slots=True)
class Example:
    id: str
    method: str
    uri: str


@dataclass(slots=True)
class RejectionRow:
    """`pointer` and `value` are the example's; `other_pointers` differ in an array index."""

    rule: str
    subject: str
    pointer: str
    reason: str
    file: str
    line: int
    schema_pointer: str
    example: Example
    value: str | None
    other_pointers: list[str] = field(default_factory=list)
    requests: int = 0
    false_positives: int = 0
    on_assumptions: int = 0


@dataclass(slots=True)
class MissingEndpoint:
    """`lacks` is `path` or `method`. `served` counts recorded answers below 400."""

    method: str
    path: str
    lacks: str
    example: Example
    requests: int = 0
    false_positives: int = 0
    served: int = 0


@dataclass(frozen=True, slots=True)
class OpenApiSummary:
    """Each `_left_out` counts the rejections that its list has no room for."""

    declared_operations: int
    split: Split | None
    operations: list[OperationRow]
    rejections: list[RejectionRow]
    rejections_left_out: int
    missing_endpoints: list[MissingEndpoint]
    missing_endpoints_left_out: int
    not_checked: dict[str, int]


def summarize_openapi(run: Run, limit: int, show_secrets: bool) -> OpenApiSummary | None:
    if run.facts.engine.name != "openapi":
        return None
    operations = sorted(_operations(run), key=lambda row: (-(row.total_ns or 0), -row.requests))
    whole = Split(*(_figures(run, f"{part}_ns").total() for part in _PARTS))
    rejections = sorted(
        _rejections(run, show_secrets), key=lambda row: (-row.false_positives, -row.requests)
    )[:limit]
    missing = sorted(
        _missing_endpoints(run, show_secrets), key=lambda row: (-row.requests, -row.served)
    )[:limit]
    matches = run.totals.matches
    unrouted = sum(matches[rule] for rule in _UNROUTED)
    return OpenApiSummary(
        sum(rule.endswith(_ROUTE_SUFFIX) for rule in run.rules),
        whole if any(row.split for row in operations) else None,
        operations,
        rejections,
        matches.total() - unrouted - sum(row.requests for row in rejections),
        missing,
        unrouted - sum(row.requests for row in missing),
        not_checked(run),
    )


def not_checked(run: Run) -> dict[str, int]:
    """The number of requests, by what could not be checked in them."""
    return dict(sorted(_figures(run, "unchecked").items(), key=lambda item: (-item[1], item[0])))


def _figures(run: Run, kind: str) -> Counter[str]:
    named = ((name.partition(":"), value) for name, value in run.totals.figures.items())
    return Counter({subject: value for (start, _, subject), value in named if start == kind})


def _operations(run: Run) -> Iterator[OperationRow]:
    rejected = _figures(run, "rejected")
    parts = [_figures(run, f"{part}_ns") for part in _PARTS]
    counts = _figures(run, "requests")
    # A sample gives an operation's mean time, but its count only roughly, or not at all.
    costed = _figures(run, ESTIMATED + "requests") if run.facts.sampling else counts
    for route, requests in sorted(counts.items()):
        rule, split = run.rules[route], None
        if run.facts.timed and costed[route]:
            split = Split(*(part[route] * requests // costed[route] for part in parts))
        yield OperationRow(
            route.removesuffix(_ROUTE_SUFFIX),
            None if route in _UNROUTED else rule.message,
            rule.file,
            rule.line,
            requests,
            rejected[route],
            sum(split.times) if split else None,
            round(sum(split.times) / requests) if split else None,
            split,
        )


def _rejections(run: Run, show_secrets: bool) -> list[RejectionRow]:
    rows = run.query(
        "SELECT number, hits.rule, variable, value, label, evidence, id, method, uri FROM hits"
        " JOIN matches USING (request, rule) JOIN requests ON number = request"
        " WHERE hits.rule NOT IN (?, ?) ORDER BY hits.rowid",
        list(_UNROUTED),
    )
    groups: dict[tuple[object, ...], RejectionRow] = {}
    for (_, rule), (sent, broken) in groupby(rows, key=lambda row: row[:2]):
        name, value, label, evidence, *request = sent[2:]
        subject, _, pointer = Masking(show_secrets).name(name).partition("#")
        key = rule, subject, _INDEX.sub("/*", pointer), *broken[2:4]
        if key not in groups and len(groups) < MAX_GROUPS:
            place = _PLACE.fullmatch(printable(broken[2]))
            file, line, schema_pointer = place.groups() if place else ("", "0", "")
            groups[key] = RejectionRow(
                *(rule, subject, pointer, printable(broken[3]), file, int(line), schema_pointer),
                _example(run, request, show_secrets),
                printable(value) if show_secrets else None,
            )
        if row := groups.get(key):
            row.requests += 1
            row.on_assumptions += evidence != "recorded"
            row.false_positives += evidence == "recorded" and label == "benign"
            is_new = pointer != row.pointer and pointer not in row.other_pointers
            if is_new and len(row.other_pointers) < MAX_OTHER_POINTERS:
                row.other_pointers.append(pointer)
    return list(groups.values())


def _missing_endpoints(run: Run, show_secrets: bool) -> list[MissingEndpoint]:
    rows = run.query(
        "SELECT rule, label, evidence, response_status, id, method, uri FROM matches"
        " JOIN requests ON number = request WHERE rule IN (?, ?) ORDER BY number",
        list(_UNROUTED),
    )
    groups: dict[tuple[str, str, str], MissingEndpoint] = {}
    for rule, label, evidence, status, *request in rows:
        _, method, uri = request
        key = printable(method), path_pattern(shown_uri(uri, show_secrets)), _UNROUTED[rule]
        if key not in groups and len(groups) < MAX_GROUPS:
            groups[key] = MissingEndpoint(*key, _example(run, request, show_secrets))
        if row := groups.get(key):
            row.requests += 1
            row.false_positives += evidence == "recorded" and label == "benign"
            row.served += status is not None and status < 400
    return list(groups.values())


def path_pattern(uri: str) -> str:
    """The path, with `{id}` for each segment that looks like one."""
    path = found[1] if (found := _PATH.match(uri)) else uri
    return "/".join(map(_folded, path.split("/")))[:_LONGEST_PATTERN] or "/"


def _folded(segment: str) -> str:
    stem = _EXTENSION.sub("", segment)
    return "{id}" + segment[len(stem) :] if _IDENTIFIER.match(stem) else segment


def _example(run: Run, request: list[Any], show_secrets: bool) -> Example:
    name, method, uri = request
    return Example(restored(name), printable(method), shown_uri(uri, show_secrets, run))
