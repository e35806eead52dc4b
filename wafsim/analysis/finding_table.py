"""A run's findings in a temporary database, so that any number can be grouped in bounded memory."""

import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from ipaddress import IPv6Address

from wafsim.analysis.findings import Finding, Findings, Flagged, Traced
from wafsim.model.addresses import parsed_address
from wafsim.model.paths import path_pattern
from wafsim.runs.run import Run
from wafsim.runs.schema import stored

GROUP = "rule, variable, path"
BLOCKED = "effect IN ('alone', 'in_sum')"
# The arguments of `Blocks`.
BLOCKS = ", ".join(
    f"sum(effect = '{effect}')" for effect in ("alone", "in_sum", "doubtful", "none")
)

# `kinds` counts the findings of the whole request, and `digest` stands for the value.
_CREATE = """
CREATE TABLE findings (
    request INTEGER, rule, variable BLOB, path BLOB, label TEXT, client, status INTEGER,
    blocked INTEGER, effect TEXT, kinds INTEGER, digest INTEGER, usage BLOB
)
"""
# What a site allows of these is a list, so that each value is a matter of its own.
_CHOICES = (
    *(b"REQUEST_METHOD", b"REQUEST_PROTOCOL", b"REQUEST_HEADERS:Content-", b"REQBODY_"),
    *(b"TX:", b"MATCHED_VAR"),
)


@dataclass(frozen=True, slots=True)
class Blocks:
    """What became of a group's requests; each is counted once.

    `alone`: the rule denies by itself, or this match is the only term of the sum that did.
    `on_assumptions`: another term of that sum rests on what was not recorded.
    `score_only`: the match only added score or logged, and had no part in a block.
    """

    alone: int
    in_sum: int
    on_assumptions: int
    score_only: int


class FindingTable:
    def __init__(self, run: Run, traced: Traced | None = None) -> None:
        self.run = run
        self.findings = Findings(run, traced)
        self.database = sqlite3.connect("")
        self.database.execute(_CREATE)
        rows = (row for flagged in self.findings for row in _rows(flagged))
        self.database.executemany(f"INSERT INTO findings VALUES ({', '.join('?' * 12)})", rows)
        self.database.execute(
            "CREATE TABLE attacked AS"
            f" SELECT {GROUP}, count(*) AS attacks FROM findings WHERE label = 'attack'"
            f" GROUP BY {GROUP}"
        )
        self.database.execute(f"CREATE INDEX attacked_by_group ON attacked ({GROUP})")

    def close(self) -> None:
        self.database.close()


def holder(client: str | None) -> str | bytes | None:
    """Who is behind an address: one subscriber has all of an IPv6 /64."""
    address = parsed_address(client) if client and ":" in client else None
    if isinstance(address, IPv6Address):
        return address.packed[:8].hex()
    return str(address) if address else stored(client or None)


def _rows(flagged: Flagged) -> Iterator[Sequence[object]]:
    facts = path_pattern(flagged.uri), flagged.label, holder(flagged.client), flagged.status
    for finding in flagged.findings:
        yield (
            *(flagged.number, finding.rule, finding.variable, *facts, flagged.blocked),
            *(finding.effect, len(flagged.findings), hash(finding.hit and finding.hit.value)),
            _usage(flagged, finding),
        )


def _usage(flagged: Flagged, finding: Finding) -> bytes:
    """What an exclusion for this request would allow, beyond its rule, variable and path."""
    if finding.hit is None or not finding.variable.startswith(_CHOICES):
        return flagged.method
    fields = finding.hit.value.lower().split(b";")
    return b";".join([flagged.method, *(each for each in fields if b"boundary=" not in each)])
