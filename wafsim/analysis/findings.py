"""What each flagged request is held to have done: the detection rules, on which variables, and
with what effect on its verdict. A match on a part that was not recorded gives no finding.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal, NamedTuple

from wafsim.analysis.sums import is_inbound, terms_of_sums
from wafsim.model.outcome import Hit, Match
from wafsim.model.rules import RuleInfo
from wafsim.runs.run import Run
from wafsim.runs.schema import restored

# `doubtful` is part of a sum of which another term rests on what was not recorded.
Effect = Literal["alone", "in_sum", "doubtful", "none"]
# By request number: matches that name exactly the variables to blame, to use in place of the run's.
Traced = Mapping[int, Sequence[Match]]

_LINK = re.compile(r"^\s*SecRule\s", re.MULTILINE | re.IGNORECASE)
_PASSED_ON = re.compile(rb"\A(?:MATCHED_VARS:)+(?=[A-Z_]{3})")


class Finding(NamedTuple):
    """`variable` is empty if the engine names none. `reason` is a validator's complaint."""

    rule: str
    variable: bytes
    effect: Effect
    hit: Hit | None
    score: int | None
    reason: bytes = b""


@dataclass(slots=True)
class Flagged:
    number: int
    id: str
    label: str | None
    client: str | None
    method: bytes
    uri: bytes
    status: int | None
    blocked: bool
    findings: list[Finding]


class Findings:
    def __init__(self, run: Run, traced: Traced | None = None) -> None:
        self._run = run
        self._rules = run.rules
        self._traced = traced or {}
        engine = run.facts.engine
        self._has_reasons = engine.name == "openapi"
        # An nginx script's matches are the patterns that led to its block between them.
        self._blocks_jointly = engine.name == "luajit" and engine.dialect not in ("v2", "v3")
        self._chains = {id for id, rule in run.rules.items() if len(_LINK.findall(rule.source)) > 1}

    def __iter__(self) -> Iterator[Flagged]:
        """In input order."""
        return self._where("1")

    def of(self, number: int) -> Flagged:
        return next(self._where(f"matches.request = {number:d}"))

    def _where(self, condition: str) -> Iterator[Flagged]:
        rows = self._run.query(
            "SELECT matches.request, matches.rule, logs, score, evidence,"
            " variable, value, span_start, span_end, id, label, client, method, uri,"
            " response_status, blocked, blocking_rule, inbound_score"
            " FROM matches JOIN requests ON number = matches.request"
            " LEFT JOIN hits ON hits.request = matches.request AND hits.rule = matches.rule"
            f" WHERE status = 'finished' AND {condition}"
            " ORDER BY matches.request, matches.rowid, hits.rowid"
        )
        for number, group in groupby(rows, key=lambda row: row[0]):
            own = list(group)
            request, label, client, method, uri, status, blocked, blocker, score = own[0][9:]
            matches = self._traced.get(number) or self._stored_matches(own)
            if findings := list(self._findings(matches, blocker, score)):
                who = restored(request), label, client and restored(client)
                yield Flagged(number, *who, method, uri, status, bool(blocked), findings)

    def _stored_matches(self, rows: Sequence[tuple[Any, ...]]) -> list[Match]:
        matches = []
        for (rule, logs, score, evidence), found in groupby(rows, key=lambda row: row[1:5]):
            hits = [
                Hit(variable, value or b"", None if start is None else (start, end))
                for variable, value, start, end in (row[5:9] for row in found)
                if variable is not None
            ]
            if rule in self._chains and len({hit.variable for hit in hits}) > 1:
                # These passed the first link. Which of them the others objected to is unknown.
                collections = {hit.variable.partition(b":")[0] + b":*" for hit in hits}
                hits = [Hit(b"|".join(sorted(collections)))]
            matches.append(Match(rule, bool(logs), tuple(hits), score, evidence))
        return matches

    def _findings(
        self, matches: Sequence[Match], blocking_rule: str | None, total: int | None
    ) -> Iterator[Finding]:
        detections = [match for match in matches if not self._rules[match.rule].sums_score]
        terms = terms_of_sums(self._rules, matches, total) if blocking_rule else []
        for match in detections or matches:
            if match.evidence != "recorded":
                continue
            rule, hits = self._rules[match.rule], self._by_variable(match)
            effect: Effect = "none"
            if blocking_rule and (rule.blocks or rule.id == blocking_rule):
                effect = "in_sum" if self._blocks_jointly and len(detections) > 1 else "alone"
            elif rule.id in (term.rule for term in terms):
                others = [
                    term for term in terms if is_inbound(self._rules[term.rule]) == is_inbound(rule)
                ]
                effect = "alone" if len(others) == len(hits) == 1 else "in_sum"
                if any(term.evidence != "recorded" for term in others):
                    effect = "doubtful"
            reason = match.hits[1].value if self._has_reasons and match.hits[1:] else b""
            for variable, hit in hits.items():
                yield Finding(rule.id, variable, effect, hit, match.score, reason)

    def _by_variable(self, match: Match) -> dict[bytes, Hit | None]:
        found: dict[bytes, Hit | None] = {}
        for hit in match.hits[: 1 if self._has_reasons else None]:
            name = _plain_name(hit.variable)
            is_count = hit.value.isdigit() and _counts(self._rules[match.rule], name)
            found.setdefault(b"&" * is_count + name, hit)
        return found or {b"": None}


def _counts(rule: RuleInfo, variable: bytes) -> bool:
    """Engines give `&ARGS:id`, the number of such values, the same name as the value itself."""
    target = re.escape(variable.decode("utf-8", "surrogateescape"))
    return re.search(rf'[\s"|]&{target}[\s"|]', rule.source, re.IGNORECASE) is not None


def _plain_name(variable: bytes) -> bytes:
    """HTTP/2 spells headers in lower case, and a chain's later links see a variable second-hand."""
    collection, colon, key = _PASSED_ON.sub(b"", variable).partition(b":")
    return collection + colon + (key.title() if b"_HEADERS" in collection else key)
