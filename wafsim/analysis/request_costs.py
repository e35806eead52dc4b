"""How the cost is spread over requests: its histogram, and the slowest of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from wafsim.analysis.path_tokens import masked_path
from wafsim.analysis.requests import shown_uri
from wafsim.model.display import printable
from wafsim.runs.run import Run
from wafsim.runs.schema import restored


@dataclass(frozen=True, slots=True)
class CostBin:
    """The requests that cost at least `low_ns`, and less than `high_ns`. A sample's weights
    are rounded in each bin.
    """

    low_ns: int
    high_ns: int
    requests: int
    total_ns: int


@dataclass(frozen=True, slots=True)
class SlowRequest:
    number: int
    id: str
    method: str
    uri: str
    request_bytes: int
    cost_ns: int
    label: str | None
    blocked: bool


def cost_histogram(run: Run, bins: int) -> list[CostBin]:
    """From the cheapest request to the costliest, in bins of equal width on a log scale. There are
    fewer where the range holds fewer whole nanoseconds, and none if the run has no costs.
    """
    # Asked apart, each is one step in the index.
    least, most = (run.value(f"SELECT {end}(cost_ns) FROM requests") for end in ("min", "max"))
    if least is None:
        return []
    start, end = run.value("SELECT min(cost_ns) FROM requests WHERE cost_ns > 0") or 1, most + 1
    inner = (round(start * (end / start) ** (step / bins)) for step in range(1, bins))
    return [
        CostBin(*edges, *run.timed_where("cost_ns >= ? AND cost_ns < ?", edges))
        for edges in pairwise(sorted({least, *inner, end}))
    ]


def slowest_requests(run: Run, most: int, show_secrets: bool) -> list[SlowRequest]:
    sql = "SELECT number FROM requests WHERE cost_ns NOT NULL ORDER BY cost_ns DESC LIMIT ?"
    return request_rows(run, [number for (number,) in run.query(sql, (most,))], show_secrets)


def request_rows(run: Run, numbers: Iterable[int], show_secrets: bool) -> list[SlowRequest]:
    """One without a cost has 0."""
    sql = (
        "SELECT number, id, method, uri, request_bytes, ifnull(cost_ns, 0), label, blocked"
        " FROM requests WHERE number = ?"
    )
    rows = (row for number in numbers for row in run.query(sql, (number,)))
    return [
        SlowRequest(
            *(number, restored(request), printable(method)),
            masked_path(shown_uri(uri, show_secrets, run), show_secrets),
            *(size, cost_ns, label, bool(blocked)),
        )
        for number, request, method, uri, size, cost_ns, label, blocked in rows
    ]
