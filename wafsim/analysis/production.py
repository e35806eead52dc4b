"""Where the replay differs from what a production WAF logged, and whether the log explains it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from wafsim.analysis.requests import shown_uri
from wafsim.model.display import printable
from wafsim.runs.run import Run
from wafsim.runs.schema import restored

Cause = Literal["differs", "not_loaded", "not_recorded", "not_logged", "after_block"]
_REAL: tuple[Cause, ...] = ("differs", "not_loaded")
_DIALECTS = {"modsecurity2": "v2", "modsecurity3": "v3"}
_LOGGING_PHASE = 5


@dataclass(frozen=True, slots=True)
class RuleDifference:
    rule: str
    cause: Cause


@dataclass(frozen=True, slots=True)
class Difference:
    """`explained` if all of it may come from what the log left out, and none from the rules."""

    id: str
    method: str
    uri: str
    change: Literal["newly blocked", "newly allowed"] | None
    explained: bool
    only_in_production: list[RuleDifference]
    only_in_replay: list[RuleDifference]


@dataclass(frozen=True, slots=True)
class ProductionRule:
    """Counts of requests. The last two leave out what the log explains."""

    id: str
    message: str
    alerts: int
    only_in_production: int
    only_in_replay: int


@dataclass(frozen=True, slots=True)
class ProductionSummary:
    """`same`, `explained` and `differ` sum to `compared`; the changes are among `differ`."""

    engines: list[str]
    rule_sets: list[str]
    compared: int
    same: int
    explained: int
    differ: int
    newly_blocked: int
    newly_allowed: int
    rules: list[ProductionRule]
    differences: list[Difference]


def compare_with_production(run: Run, limit: int, show_secrets: bool) -> ProductionSummary | None:
    compared = run.value(
        "SELECT count(*) FROM production CROSS JOIN requests ON number = request"
        " WHERE status = 'finished'"
    )
    if not compared:
        return None
    counts: Counter[object] = Counter()
    missing: Counter[str] = Counter()
    extra: Counter[str] = Counter()
    listed: dict[bool, list[Difference]] = {False: [], True: []}
    for each in _Comparer(run).differences(show_secrets):
        counts.update([each.explained, None if each.explained else each.change])
        missing.update(found.rule for found in each.only_in_production if found.cause in _REAL)
        extra.update(found.rule for found in each.only_in_replay if found.cause in _REAL)
        if len(listed[each.explained]) < limit:
            listed[each.explained].append(each)
    return ProductionSummary(
        _distinct(run, "engine"),
        _distinct(run, "rule_set"),
        compared,
        compared - counts[True] - counts[False],
        counts[True],
        counts[False],
        counts["newly blocked"],
        counts["newly allowed"],
        _rules(run, missing, extra)[:limit],
        [*listed[False], *listed[True]][:limit],
    )


def dialect_warnings(run: Run) -> Iterator[str]:
    used = run.facts.engine.dialect
    logged = {_DIALECTS.get(engine) for engine in _distinct(run, "engine")} - {None}
    if used and logged and used not in logged:
        dialect = logged.pop()
        yield (
            f"Production ran ModSecurity {dialect}, but this replay follows {used}, which treats "
            f"some requests differently. Use --dialect {dialect}."
        )


def _distinct(run: Run, column: str) -> list[str]:
    sql = f"SELECT {column} FROM production WHERE {column} != '' GROUP BY 1 ORDER BY count(*) DESC"
    return [printable(restored(name)) for (name,) in run.query(f"{sql} LIMIT 10")]


def _rules(run: Run, missing: Counter[str], extra: Counter[str]) -> list[ProductionRule]:
    """A logged message can quote traffic, so only a loaded rule's own is shown."""
    sql = "SELECT rule, count(DISTINCT request) FROM alerts GROUP BY rule"
    alerts = Counter({restored(rule): count for rule, count in run.query(sql)})
    rows = [
        ProductionRule(
            rule,
            run.rules[rule].message if rule in run.rules else "",
            alerts[rule],
            missing[rule],
            extra[rule],
        )
        for rule in dict.fromkeys([*alerts, *extra])
    ]
    return sorted(rows, key=lambda r: (-r.only_in_production - r.only_in_replay, -r.alerts))


class _Comparer:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._order = {rule.id: (rule.phase, n) for n, rule in enumerate(run.rules.values())}

    def differences(self, show_secrets: bool) -> Iterator[Difference]:
        rows = self._run.query(
            "SELECT number, id, method, uri, requests.blocked, blocking_rule, production.blocked,"
            " complete FROM production CROSS JOIN requests ON number = request"
            " WHERE status = 'finished' AND (requests.blocked OR production.blocked"
            " OR number IN (SELECT request FROM alerts UNION SELECT request FROM matches))"
            " ORDER BY number"
        )
        for number, request, method, uri, blocked, blocker, was_blocked, complete in rows:
            alerts, matches = self._alerts(number), self._matches(number)
            missing = {
                rule: self._why_missing(rule, is_recorded)
                for rule, is_recorded in alerts.items()
                if rule not in matches
            }
            stop = blocker if was_blocked and blocker in alerts else None
            extra = {
                rule: self._why_extra(rule, evidence, complete, stop)
                for rule, (logs, evidence) in matches.items()
                if (logs or rule == blocker) and rule not in alerts
            }
            self._follow_terms(missing)
            self._follow_terms(extra)
            # Under DetectionOnly, an alert of the blocking rule is all that a block leaves.
            is_allowed = was_blocked and not blocked
            is_blocked = blocked and not was_blocked and blocker not in alerts
            if missing or extra or is_allowed or is_blocked:
                causes = [*missing.values(), *extra.values()]
                yield Difference(
                    restored(request),
                    printable(method),
                    shown_uri(uri, show_secrets, self._run),
                    "newly allowed" if is_allowed else "newly blocked" if is_blocked else None,
                    not any(cause in _REAL for cause in causes) and bool(causes or not complete),
                    [RuleDifference(*each) for each in missing.items()],
                    [RuleDifference(*each) for each in extra.items()],
                )

    def _alerts(self, number: int) -> dict[str, bool]:
        """For each rule, whether the recording holds something that it matched."""
        sql = (
            "SELECT rule, max(evidence = 'recorded') FROM alerts WHERE request = ?"
            " GROUP BY rule ORDER BY min(rowid)"
        )
        return {restored(rule): bool(held) for rule, held in self._run.query(sql, (number,))}

    def _matches(self, number: int) -> dict[str, tuple[bool, str]]:
        sql = "SELECT rule, logs, evidence FROM matches WHERE request = ? ORDER BY rowid"
        return {rule: (logs, evidence) for rule, logs, evidence in self._run.query(sql, (number,))}

    def _why_missing(self, rule: str, is_recorded: bool) -> Cause:
        info = self._run.rules.get(rule)
        if info is None:
            return "not_loaded"
        if not info.logs:
            return "not_logged"
        return "differs" if is_recorded else "not_recorded"

    def _why_extra(self, rule: str, evidence: str, complete: bool, stop: str | None) -> Cause:
        if evidence != "recorded":
            return "not_recorded"
        if not complete or not self._run.rules[rule].logs:
            return "not_logged"
        place = self._order[rule]
        if stop is not None and self._order[stop] < place and place[0] != _LOGGING_PHASE:
            return "after_block"
        return "differs"

    def _follow_terms(self, causes: dict[str, Cause]) -> None:
        """A rule that sums scores differs for the reason that its terms do."""
        rules = self._run.rules
        sums = [rule for rule in causes if rule in rules and rules[rule].sums_score]
        terms = [cause for rule, cause in causes.items() if rule not in sums]
        if terms and not any(cause in _REAL for cause in terms):
            causes.update(dict.fromkeys(sums, terms[0]))
