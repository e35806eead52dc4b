"""How far a run's clients and statuses can speak for unlabelled matches."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from wafsim.analysis.finding_table import FindingTable, holder
from wafsim.model.exchange import Exchange
from wafsim.runs.run import Run
from wafsim.runs.schema import restored

ENOUGH_CLIENTS = 5

_FORWARDING = (
    b"x-forwarded-for",
    b"x-real-ip",
    b"forwarded",
    b"cf-connecting-ip",
    b"true-client-ip",
)
_HOP = re.compile(rb"[0-9]+(?:\.[0-9]+){3}|[0-9a-f]*:[0-9a-f:]*:[0-9a-f]*")
_MOST_HOP_BYTES = 256
_LOOKED_AT = 200
_DOMINANT_SHARE = 0.9
_ENOUGH_STATUSES = 50
_REMEDY = (
    "If that is a proxy, name the header with the real client: --client-header X-Forwarded-For."
)

# A `voice` is an unlabelled finding. It is `quiet` if its client raised no alert that this request
# did not. `clean` counts the client's requests that had neither an alert nor an error,
# out of all that it `sent`.
_VOICES = """
CREATE TABLE alerts AS SELECT client, count(DISTINCT rule || ' ' || variable) AS kinds,
    count(DISTINCT CASE WHEN coalesce(status, 0) < 400 THEN request END) AS served
    FROM findings WHERE label IS NOT 'benign' AND client NOT NULL GROUP BY client;
CREATE UNIQUE INDEX alerts_by_client ON alerts (client);
CREATE VIEW voices AS SELECT findings.*,
    findings.kinds = alerts.kinds AND NOT clients.attacks AS quiet,
    clients.served - alerts.served AS clean, clients.requests AS sent
    FROM findings LEFT JOIN alerts USING (client) LEFT JOIN clients USING (client)
    WHERE label IS NULL;
"""


@dataclass(frozen=True, slots=True)
class Hearing:
    """Without `tells_clients_apart`, the recorded addresses are no evidence."""

    tells_clients_apart: bool
    caveats: list[str]


def hear_clients(table: FindingTable) -> Hearing:
    """Adds the view `voices` to the table."""
    database = table.database
    database.execute("CREATE TABLE clients (client PRIMARY KEY, requests, served, attacks)")
    rows = table.run.query(
        "SELECT client, count(*), sum(coalesce(response_status, 0) < 400), total(label = 'attack')"
        " FROM requests WHERE status = 'finished' AND client != '' GROUP BY client"
    )
    database.executemany(
        "INSERT INTO clients VALUES (?1, ?2, ?3, ?4) ON CONFLICT (client) DO UPDATE"
        " SET requests = requests + ?2, served = served + ?3, attacks = attacks + ?4",
        ((holder(restored(client)), *counts) for client, *counts in rows),
    )
    database.executescript(_VOICES)
    sql = "SELECT count(*), total(requests), max(requests) FROM clients"
    clients, requests, most = database.execute(sql).fetchone()
    unusable = doubt = None
    if not clients:
        unusable = "No client was recorded, so the evidence of clients is missing."
    elif clients == 1:
        unusable = f"One address sent everything, so the evidence of clients is missing. {_REMEDY}"
    elif header := _proxy_header(table):
        unusable = (
            "The recorded clients are proxies, so the evidence of clients is missing. Replay with "
            f"--client-header {header}."
        )
    elif most >= _DOMINANT_SHARE * requests:
        doubt = f"One address sent {most / requests:.0%} of the requests. {_REMEDY}"
    elif clients < ENOUGH_CLIENTS:
        doubt = f"There are only {clients} clients: too few for strong evidence, or proxies."
    caveats = [*filter(None, (unusable, doubt)), *_status_caveats(table.run)]
    return Hearing(unusable is None, caveats)


def _proxy_header(table: FindingTable) -> str | None:
    """Behind a pool of proxies one sender looks like many. Each address is asked once."""
    sql = "SELECT min(request) AS first FROM findings GROUP BY client ORDER BY first LIMIT ?"
    numbers = table.database.execute(sql, (_LOOKED_AT,))
    kept = filter(None, (table.run.exchange(number) for (number,) in numbers))
    headers = [_forwarded_by(exchange) for exchange in kept]
    named = list(filter(None, headers))
    return named[0].decode().title() if 2 * len(named) > len(headers) else None


def _forwarded_by(exchange: Exchange) -> bytes | None:
    """The header that names a client, if none of them names the recorded one."""
    named = [(n.lower(), value) for n, value in exchange.headers if n.lower() in _FORWARDING]
    client = (exchange.client or "").encode("utf-8", "replace").lower()
    is_own = any(client in _HOP.findall(value[-_MOST_HOP_BYTES:].lower()) for _, value in named)
    return named[0][0] if named and not is_own else None


def _status_caveats(run: Run) -> Iterator[str]:
    sql = "SELECT count(response_status), total(response_status / 100 = 2) FROM requests"
    recorded, successes = next(run.query(sql))
    if not recorded:
        yield "No status was recorded, so the evidence of responses is missing."
    elif successes == recorded >= _ENOUGH_STATUSES:
        yield "Every recorded response is a 2xx, so here that says nothing for a request."
