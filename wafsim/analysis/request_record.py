"""What a run recorded of one request, and which of its matches led to a block."""

from dataclasses import dataclass

from wafsim.analysis.sums import terms_of_sums
from wafsim.model.outcome import Match
from wafsim.model.rules import RuleInfo
from wafsim.runs.run import Run
from wafsim.runs.schema import restored


@dataclass(frozen=True, slots=True)
class RequestRecord:
    """`evidence` and `scores` have every rule that matched, in order. `detections` leaves out
    those that only sum scores, and `causes` also those that had no part in the block.
    """

    number: int
    label: str | None
    status: str
    blocked: bool
    blocking_rule: str | None
    inbound_score: int | None
    outbound_score: int | None
    evidence: dict[str, str]
    scores: dict[str, int | None]
    detections: list[str]
    causes: list[str]


def record_of(run: Run, number: int) -> RequestRecord:
    sql = (
        "SELECT label, status, blocked, blocking_rule, inbound_score, outbound_score FROM requests"
        " WHERE number = ?"
    )
    label, status, blocked, blocking_rule, inbound, outbound = next(run.query(sql, (number,)))
    sql = "SELECT rule, evidence, score FROM matches WHERE request = ? ORDER BY rowid"
    matches = list(run.query(sql, (number,)))
    scores = {restored(rule): score for rule, _, score in matches}
    detections = [info for rule in scores if not (info := rule_info(run, rule)).sums_score]
    return RequestRecord(
        number,
        label,
        status,
        bool(blocked),
        blocking_rule,
        inbound,
        outbound,
        {restored(rule): evidence for rule, evidence, _ in matches},
        scores,
        [info.id for info in detections],
        _causes(run, blocking_rule, scores, inbound) if blocking_rule else [],
    )


def rule_info(run: Run, rule: str) -> RuleInfo:
    """A script's rule that failed before it was described has nothing but its id."""
    return run.rules.get(rule) or RuleInfo(rule)


def _causes(run: Run, blocker: str, scores: dict[str, int | None], total: int | None) -> list[str]:
    rules = {rule: rule_info(run, rule) for rule in (*scores, blocker)}
    blocking = [rule for rule in scores if rules[rule].blocks and not rules[rule].sums_score]
    if not rules[blocker].sums_score:
        return list(dict.fromkeys([blocker, *blocking]))
    matches = [Match(rule, score=score) for rule, score in scores.items()]
    terms = {match.rule for match in terms_of_sums(rules, matches, total)}
    return [rule for rule in scores if rule in terms or rule in blocking] or [blocker]
