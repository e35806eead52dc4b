"""The matches on requests that are labelled benign, by rule, variable and path pattern."""

from dataclasses import dataclass

from wafsim.analysis.examples import Describer, Subject
from wafsim.analysis.finding_table import BLOCKED, BLOCKS, GROUP, Blocks, FindingTable


@dataclass(frozen=True, slots=True)
class BenignGroup(Subject):
    """`clients` is None if none was recorded. `attacks` are labelled attacks in the same group."""

    requests: int
    clients: int | None
    blocks: Blocks
    attacks: int


@dataclass(frozen=True, slots=True)
class BenignGroups:
    """Each list holds the first of so many groups. One that is `blocking` blocked some request."""

    blocking_total: int
    blocking: list[BenignGroup]
    score_only_total: int
    score_only: list[BenignGroup]


def group_benign(table: FindingTable, limit: int, show_secrets: bool) -> BenignGroups:
    describer = Describer(table, show_secrets)

    def listed(blocking: bool) -> tuple[int, list[BenignGroup]]:
        rows = table.database.execute(
            f"SELECT {GROUP}, count(*) OVER (),"
            f" coalesce(min(CASE WHEN {BLOCKED} THEN request END), min(request)),"
            f" count(*) AS size, nullif(count(DISTINCT client), 0), coalesce(attacks, 0), {BLOCKS}"
            f" FROM findings LEFT JOIN attacked USING ({GROUP}) WHERE label = 'benign'"
            f" GROUP BY {GROUP} HAVING max({BLOCKED}) = ?"
            f" ORDER BY sum({BLOCKED}) DESC, size DESC, path, variable, rule"
            " LIMIT ?",
            (blocking, limit),
        ).fetchall()
        return rows[0][3] if rows else 0, [
            BenignGroup(
                *describer.subject(rule, variable, path, example),
                *(requests, clients, Blocks(*blocks), attacks),
            )
            for rule, variable, path, _, example, requests, clients, attacks, *blocks in rows
        ]

    return BenignGroups(*listed(True), *listed(False))
