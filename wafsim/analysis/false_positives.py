"""How verdicts compare with labels. A match on what the recording did not hold never counts."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby

from wafsim.runs.run import Run


@dataclass(frozen=True, slots=True)
class LabelSummary:
    """`benign_blocked_on_assumptions` may owe their block to a part that was not recorded."""

    benign: int
    benign_blocked: int
    benign_blocked_on_assumptions: int
    attacks: int
    attacks_blocked: int


@dataclass(frozen=True, slots=True)
class _Blame:
    """The rules to blame for flagging one request."""

    rules: list[str]
    block_is_doubtful: bool


def judge_labels(run: Run) -> tuple[LabelSummary | None, Counter[str]]:
    """The summary, and the false positives of each rule."""
    by_rule: Counter[str] = Counter()
    doubtful = 0
    for blame in _blames(run, "label = 'benign'"):
        by_rule.update(blame.rules)
        doubtful += blame.block_is_doubtful
    return _summarize_labels(run, doubtful), by_rule


def count_doubtful_blocks(run: Run) -> int:
    """The blocked requests, of any label, that may owe it to a part that was not recorded."""
    doubtful = "number IN (SELECT request FROM matches WHERE evidence != 'recorded')"
    return sum(blame.block_is_doubtful for blame in _blames(run, f"blocked AND {doubtful}"))


def _summarize_labels(run: Run, doubtful: int) -> LabelSummary | None:
    sql = "SELECT count(*), total(blocked) FROM requests WHERE label = ? AND status = 'finished'"
    benign, benign_blocked = next(run.query(sql, ("benign",)))
    attacks, attacks_blocked = next(run.query(sql, ("attack",)))
    if not benign and not attacks:
        return None
    return LabelSummary(
        benign, int(benign_blocked) - doubtful, doubtful, attacks, int(attacks_blocked)
    )


def _blames(run: Run, condition: str) -> Iterator[_Blame]:
    """Detection rules are to blame; the rule that sums their scores only if none is in sight."""
    rows = run.query(
        "SELECT number, blocking_rule, rule, evidence FROM requests"
        f" JOIN matches ON request = number WHERE {condition} ORDER BY number"
    )
    for (_, blocking_rule), matches in groupby(rows, key=lambda row: row[:2]):
        is_sound = {rule: evidence == "recorded" for _, _, rule, evidence in matches}
        detections = [rule for rule in is_sound if not run.rules[rule].sums_score]
        yield _Blame(
            [rule for rule in detections or is_sound if is_sound[rule]],
            is_doubtful_block(blocking_rule, {rule: is_sound[rule] for rule in detections}),
        )


def is_doubtful_block(blocking_rule: str | None, is_sound: Mapping[str, bool]) -> bool:
    """`is_sound` tells for each detection rule that matched whether its evidence was recorded."""
    if blocking_rule is None:
        return False
    # A sum may have reached its threshold through any of its terms.
    return not is_sound.get(blocking_rule, all(is_sound.values()))
