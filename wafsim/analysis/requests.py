"""Lists of single requests: verdicts, blocks, failures, limits and expectations."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from json.encoder import encode_basestring_ascii as quoted
from typing import NamedTuple, NotRequired, TypedDict

from wafsim.model.display import mask_uri, printable
from wafsim.runs.run import Run
from wafsim.runs.schema import restored

_PAGE = 4096
_PLAIN_IDS = re.compile(rb"[\w .:-]+")
_UNUSUAL = """number IN (
    SELECT request FROM matches UNION SELECT request FROM answers
    UNION SELECT number FROM requests WHERE blocked OR status != 'finished'
)"""


class Verdict(TypedDict):
    """`status` is there only if the request did not finish, and so has no real verdict.

    `http_status` is there only if the firewall answered, and the engine knows with what.
    """

    id: str
    blocked: bool
    rules: list[str]
    status: NotRequired[str]
    http_status: NotRequired[int]


@dataclass(frozen=True, slots=True)
class BlockedRequest:
    """`on_assumptions` are those of `rules` that matched a part which was not recorded."""

    id: str
    label: str | None
    method: str
    uri: str
    blocking_rule: str | None
    score: int | None
    rules: list[str]
    on_assumptions: list[str]


@dataclass(frozen=True, slots=True)
class UnfinishedRequest:
    id: str
    status: str
    cause: str
    rule: str | None


@dataclass(frozen=True, slots=True)
class LimitRow:
    kind: str
    rule: str | None
    requests: int
    first_request: str
    variable: str | None


@dataclass(frozen=True, slots=True)
class FailedExpectation:
    id: str
    missing: list[str]
    unexpected: list[str]


@dataclass(frozen=True, slots=True)
class Expectations:
    passed: int
    failed: int
    failures: list[FailedExpectation]


class Counts(NamedTuple):
    requests: int
    matched: int
    blocked: int
    unfinished: int


def count_requests(run: Run) -> Counts:
    requests, blocked = next(run.query("SELECT count(*), total(blocked) FROM requests"))
    matched = run.value("SELECT count(DISTINCT request) FROM matches WHERE logs")
    return Counts(requests, matched, int(blocked), run.value("SELECT count(*) FROM failures"))


def shown_uri(uri: bytes, show_secrets: bool, *runs: Run) -> str:
    secret_names = [name for run in runs for name in run.facts.secret_names]
    return printable(uri) if show_secrets else mask_uri(printable(uri), secret_names)


def name_request(run: Run, number: int, show_secrets: bool, *others: Run) -> tuple[str, str, str]:
    """Its id, method and URI. What `others` hold to be secret is masked too."""
    sql = "SELECT id, method, uri FROM requests WHERE number = ?"
    request, method, uri = next(run.query(sql, (number,)))
    return restored(request), printable(method), shown_uri(uri, show_secrets, run, *others)


def verdicts(run: Run) -> Iterator[Verdict]:
    return (verdict for _, verdict in _verdicts(run, "TRUE"))


def unusual_verdicts(run: Run) -> Iterator[tuple[int, Verdict]]:
    """By request number. Every other request has finished, and passed without a match."""
    return _verdicts(run, _UNUSUAL)


def verdict_lines(run: Run) -> Iterator[str]:
    """`verdicts` as JSON Lines, many at a time. Most differ only in their ids."""
    unusual = unusual_verdicts(run)
    coming = next(unusual, None)
    last = run.value("SELECT ifnull(max(number), 0) FROM requests")
    for first in range(1, last + 1, _PAGE):
        ids = _escaped_ids(run, first, min(_PAGE, last + 1 - first))
        lines = [f'{{"id": "{each}", "blocked": false, "rules": []}}\n' for each in ids]
        while coming and coming[0] < first + _PAGE:
            lines[coming[0] - first] = json.dumps(coming[1]) + "\n"
            coming = next(unusual, None)
        yield "".join(lines)


def _escaped_ids(run: Run, first: int, count: int) -> list[str]:
    page = "SELECT id FROM requests WHERE number >= ? ORDER BY number LIMIT ?"
    joined = run.value(f"SELECT CAST(group_concat(id, ' ') AS BLOB) FROM ({page})", (first, count))
    ids: list[str] = joined.decode().split(" ") if _PLAIN_IDS.fullmatch(joined or b"") else []
    if len(ids) == count:
        return ids
    return [quoted(restored(each))[1:-1] for (each,) in run.query(page, (first, count))]


def _verdicts(run: Run, condition: str) -> Iterator[tuple[int, Verdict]]:
    rows = run.query(
        "SELECT number, id, blocked, requests.status, answers.status, rule FROM requests"
        " LEFT JOIN answers ON answers.request = number"
        " LEFT JOIN matches ON matches.request = number AND logs"
        f" WHERE {condition} ORDER BY number, matches.rowid"
    )
    for (number, request, blocked, status, answer), matches in groupby(
        rows, key=lambda row: row[:5]
    ):
        rules = [row[5] for row in matches if row[5] is not None]
        verdict = Verdict(id=restored(request), blocked=bool(blocked), rules=rules)
        if status != "finished":
            verdict["status"] = status
        if answer is not None:
            verdict["http_status"] = answer
        yield number, verdict


def blocked_requests(run: Run, limit: int, show_secrets: bool) -> Iterator[BlockedRequest]:
    rows = run.query(
        "SELECT number, id, label, method, uri, blocking_rule, inbound_score FROM requests"
        " WHERE blocked ORDER BY number LIMIT ?",
        (limit,),
    )
    for number, request, label, method, uri, blocking_rule, score in rows:
        sql = "SELECT rule, evidence FROM matches WHERE request = ? ORDER BY rowid"
        evidence = dict(run.query(sql, (number,)))
        yield BlockedRequest(
            restored(request),
            label,
            printable(method),
            shown_uri(uri, show_secrets, run),
            blocking_rule,
            score,
            list(evidence),
            [rule for rule, mark in evidence.items() if mark != "recorded"],
        )


def unfinished_requests(run: Run, limit: int) -> list[UnfinishedRequest]:
    rows = run.query(
        "SELECT id, status, cause, rule FROM failures CROSS JOIN requests ON number = request"
        " ORDER BY number LIMIT ?",
        (limit,),
    )
    return [
        UnfinishedRequest(restored(i), status, restored(cause), rule)
        for i, status, cause, rule in rows
    ]


def error_of_every_request(run: Run) -> tuple[str, str] | None:
    """The rule and cause of the first error, if a script raised one on each request."""
    if run.value("SELECT 1 FROM requests WHERE status != 'error'"):
        return None
    rows = run.query("SELECT rule, cause FROM failures ORDER BY request")
    return next(((rule, restored(cause)) for rule, cause in rows), None)


def limits_hit(run: Run) -> list[LimitRow]:
    # With min(), SQLite takes the other columns from the row that has the minimum.
    rows = run.query(
        "SELECT kind, rule, count(DISTINCT request), id, variable, min(request) FROM limits"
        " JOIN requests ON number = request GROUP BY kind, rule ORDER BY 3 DESC, 1, 2"
    )
    return [
        LimitRow(kind, rule, count, restored(request), variable and printable(variable))
        for kind, rule, count, request, variable, _ in rows
    ]


def expectations(run: Run, limit: int) -> Expectations:
    count, passed = next(run.query("SELECT count(*), total(passed) FROM expectations"))
    rows = run.query(
        "SELECT id, missing, unexpected FROM expectations CROSS JOIN requests ON number = request"
        " WHERE NOT passed ORDER BY number LIMIT ?",
        (limit,),
    )
    failures = [FailedExpectation(restored(i), json.loads(a), json.loads(b)) for i, a, b in rows]
    return Expectations(int(passed), count - int(passed), failures)
