"""The cost of each endpoint: a method, and a path with its identifiers and tokens folded.

The grouping is exact. It runs in temporary files, so memory stays bounded if no path repeats.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache

from wafsim.analysis.path_tokens import without_tokens
from wafsim.analysis.requests import shown_uri
from wafsim.model.display import printable
from wafsim.model.paths import path_pattern
from wafsim.runs.run import Run

TOKEN = "{token}"
_PATTERNS_REMEMBERED = 4096

# With max(), SQLite takes `number` from the row that has the maximum.
_BY_PATH = """
SELECT method, host, CASE WHEN instr(uri, x'3f') THEN substr(uri, 1, instr(uri, x'3f') - 1)
    ELSE uri END AS path, count(*), count(cost_ns), sum(cost_ns), sum(blocked), max(cost_ns), number
"""
_OF_ALL = ", NULL FROM requests GROUP BY path, method, host"
_OF_A_SAMPLE = """, stratum FROM requests LEFT JOIN strata ON request = number
GROUP BY path, method, host, stratum
"""
_CREATE = """
CREATE TABLE paths (method, host, path, requests, timed, total, blocked, worst, number, stratum)
"""
# In each stratum, an endpoint's untimed requests cost what its timed ones did, with the stratum's
# mean counted as one more of those. They are then scaled, so that the stratum keeps its total.
_ESTIMATE = """
CREATE TABLE cells AS SELECT method, host, path, sum(requests) AS requests, sum(timed) AS timed,
    total(total) AS total, sum(blocked) AS blocked, max(worst) AS worst, number, stratum
FROM paths GROUP BY path, method, host, stratum;
CREATE TABLE means AS SELECT stratum, sum(total) / sum(timed) AS mean,
    sum(requests - timed) AS untimed FROM cells WHERE stratum NOT NULL GROUP BY stratum;
CREATE TABLE guesses AS SELECT *, (requests - timed) * (total + mean) / (timed + 1) AS guess
FROM cells LEFT JOIN means USING (stratum);
DROP TABLE paths;
CREATE TABLE paths AS SELECT method, host, path, requests, requests * (mean NOT NULL) AS timed,
    total + ifnull(guess * untimed * mean / sum(guess) OVER (PARTITION BY stratum), 0) AS total,
    blocked, worst, number, timed AS sampled
FROM guesses;
"""
_BY_ENDPOINT = """
CREATE TABLE endpoints AS SELECT method, {host} AS site, path, sum(requests) AS requests,
    sum(timed) AS timed, CAST(round(sum(total)) AS INTEGER) AS total, sum(blocked) AS blocked,
    max(worst), number, {sampled}
FROM paths GROUP BY path, method, site
"""


@dataclass(frozen=True, slots=True)
class Endpoint:
    """`host` is None unless the run has several. `slowest` is the number of its slowest request.

    The times are None if none of its requests has a cost. In a sampled run, `sampled` of its
    requests were timed. `max_ns` and `slowest` are of those, and the other times are estimates.
    """

    method: str
    host: str | None
    path: str
    requests: int
    blocked: int
    total_ns: int | None = None
    share: float | None = None
    mean_ns: int | None = None
    max_ns: int | None = None
    slowest: int | None = None
    sampled: int | None = None

    @property
    def name(self) -> str:
        return f"{self.method} {self.host or ''}{self.path}"


@dataclass(frozen=True, slots=True)
class Endpoints:
    """`others` counts the endpoints that are not listed; their requests and cost are pooled."""

    listed: list[Endpoint]
    others: int
    other_requests: int
    other_ns: int


def costliest_endpoints(run: Run, most: int, show_secrets: bool) -> Endpoints:
    """Costliest first; without costs, most requested first."""
    with closing(sqlite3.connect("")) as database:
        database.execute(_CREATE)
        insert = f"INSERT INTO paths VALUES ({', '.join('?' * 10)})"
        database.executemany(insert, _folded_paths(run, show_secrets))
        if is_sampled := bool(run.facts.sampling):
            database.executescript(_ESTIMATE)
        hosts = database.execute("SELECT DISTINCT host FROM paths WHERE host != '' LIMIT 2")
        host = "host" if hosts.fetchall()[1:] else "NULL"
        sampled = "sum(sampled)" if is_sampled else "NULL"
        database.execute(_BY_ENDPOINT.format(host=host, sampled=sampled))
        count, requests, total_ns = database.execute(
            "SELECT count(*), ifnull(sum(requests), 0), ifnull(sum(total), 0) FROM endpoints"
        ).fetchone()
        rows = database.execute(
            "SELECT * FROM endpoints ORDER BY total DESC, requests DESC, path, method, site"
            " LIMIT ?",
            (most,),
        )
        listed = [
            Endpoint(printable(method), host, path, size, blocked)
            if not timed
            else Endpoint(
                *(printable(method), host, path, size, blocked),
                *(ns, ns / (total_ns or 1), round(ns / timed)),
                *(worst, None if worst is None else number, sampled),
            )
            for method, host, path, size, timed, ns, blocked, worst, number, sampled in rows
        ]
    return Endpoints(
        listed,
        count - len(listed),
        requests - sum(each.requests for each in listed),
        total_ns - sum(each.total_ns or 0 for each in listed),
    )


def _folded_paths(run: Run, show_secrets: bool) -> Iterator[tuple[object, ...]]:
    @lru_cache(_PATTERNS_REMEMBERED)
    def shown(pattern: bytes) -> str:
        return without_tokens(shown_uri(pattern, show_secrets, run), TOKEN) or "/"

    @lru_cache(_PATTERNS_REMEMBERED)
    def site(host: bytes | None) -> str:
        # A Host header should hold no user and password, but a client can send anything.
        return printable((host or b"").rpartition(b"@")[2].lower())

    sql = _BY_PATH + (_OF_A_SAMPLE if run.facts.sampling else _OF_ALL)
    for method, host, path, *figures in run.query(sql):
        yield method, site(host), shown(path_pattern(path or b"")), *figures
