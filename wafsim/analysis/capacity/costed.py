"""Requests with what the firewall spent on each, as columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from wafsim.hardware.simulation.workload import Flags, Indexes, Seconds
from wafsim.model.errors import WafsimError
from wafsim.model.paths import STATIC_EXTENSIONS
from wafsim.runs.run import Run

Numbers = NDArray[np.float64]

_STATIC = re.compile(rf"(?i)[^?#;]*\.(?:{STATIC_EXTENSIONS})(?:[?#]|$)".encode())
_READS = (b"GET", b"HEAD")
_MADE_UP_REQUESTS = 10_000
_ROW = [
    ("number", np.intp),
    ("cost_ns", np.float64),
    ("received", np.float64),
    ("sent", np.float64),
    ("time", np.float64),
    ("blocked", np.bool_),
    ("stratum", np.intp),
    ("static", np.bool_),
]


@dataclass(frozen=True, slots=True)
class Costed:
    """In the run's order. `waf` is in seconds on the run's host. A size or time that was not
    recorded is NaN. `stopped` requests end at the firewall; `blocked` ones would, were it on.
    """

    numbers: Indexes
    waf: Seconds
    received: Numbers
    sent: Numbers
    times: Seconds
    blocked: Flags
    stopped: Flags
    static: Flags

    @classmethod
    def of(cls, run: Run, stops: bool, every: int = 1) -> Self:
        """With `every`, only one in so many is read, and costs are scaled to the mean of all.

        A request that a sample left out borrows the cost of a timed one like it.
        """
        if run.facts.sampling:
            table = _read(run, f"number % {every} = 0")
            table = _with_borrowed_costs(table, _read(run, "cost_ns >= 0"))
        else:
            table = _read(run, f"number % {every} = 0 AND cost_ns NOT NULL")
        if not len(table):
            why = "no request finished" if run.facts.timed else "replay without --no-cost"
            raise WafsimError(f"this run has no costs: {why}", run.position)
        if every > 1 and (mean := table["cost_ns"].mean()):
            table["cost_ns"] *= run.timed.total_ns / run.timed.requests / mean
        return cls(
            table["number"],
            table["cost_ns"] / 1e9,
            table["received"],
            table["sent"],
            table["time"],
            table["blocked"],
            table["blocked"] & stops,
            table["static"],
        )

    @classmethod
    def uniform(cls, waf: float, blocked_share: float = 0.0) -> Self:
        """Requests that all cost the same."""
        count = _MADE_UP_REQUESTS if 0 < blocked_share < 1 else 1
        numbers, unknown = np.arange(count), np.full(count, np.nan)
        blocked = numbers < round(blocked_share * count)
        static = np.zeros(count, np.bool_)
        return cls(
            numbers,
            np.full(count, waf),
            np.zeros(count),
            unknown,
            unknown,
            blocked,
            blocked,
            static,
        )

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, which: Indexes | Flags) -> Self:
        return type(self)(*(getattr(self, each.name)[which] for each in fields(self)))

    def condensed(self, count: int) -> Self:
        """At most `count` requests with the same means. Each has the mean cost of some that are
        next to each other in cost, which keeps the tail, and the sizes of one of them.
        """
        if len(self) <= count:
            return self
        order = np.lexsort((self.waf, self.stopped))
        edges = np.arange(count + 1) * len(self) // count
        few = self[order[(edges[:-1] + edges[1:]) // 2]]
        costs = np.add.reduceat(self.waf[order], edges[:-1]) / np.diff(edges)
        return replace(
            few,
            numbers=np.full(count, -1),
            waf=_with_the_mean_of(self.waf, costs),
            received=_with_the_mean_of(self.received, few.received),
            sent=_with_the_mean_of(self.sent, few.sent),
        )

    def uninspected(self, which: Flags) -> Self:
        """As if the firewall never saw these requests."""
        return replace(self, waf=self.waf * ~which, stopped=self.stopped & ~which)

    def among(self, numbers: Sequence[int] | Indexes) -> Flags:
        return np.isin(self.numbers, numbers)


def _read(run: Run, condition: str) -> NDArray[np.void]:
    # Before format 5 a run had only the size of what was recorded.
    old_size = "NULL" if "response.body" in run.facts.absent_parts else "response_bytes"
    stratum, strata = "0", ""
    if run.facts.sampling:
        stratum, strata = "stratum", "JOIN strata ON strata.request = number"
    rows = run.query(
        "SELECT number, cost_ns, coalesce(received_bytes, request_bytes),"
        f" CASE WHEN wire.request IS NULL THEN {old_size} ELSE sent_bytes END, time, blocked,"
        f" {stratum}, method, uri FROM requests {strata} LEFT JOIN wire ON wire.request = number"
        f" WHERE {condition} ORDER BY number"
    )
    try:
        return np.fromiter(((*row[:7], is_static(row[7], row[8])) for row in rows), _ROW)
    except (TypeError, ValueError) as error:
        raise WafsimError(f"the run is damaged: {error}", run.position) from None


def _with_borrowed_costs(table: NDArray[np.void], timed: NDArray[np.void]) -> NDArray[np.void]:
    """From the same stratum, which keeps its mean and its spread. Where it can, a request borrows
    from one that is like it in being static and blocked, since what-ifs tell those apart.
    """
    table = table[np.isin(table["stratum"], timed["stratum"])]
    costs, chance = table["cost_ns"], np.random.default_rng(0)
    kinds, timed_kinds = (2 * each["static"] + each["blocked"] for each in (table, timed))
    for stratum in np.unique(table["stratum"]):
        is_member, lends = table["stratum"] == stratum, timed["stratum"] == stratum
        borrows = is_member & np.isnan(costs)
        own = costs[is_member & ~borrows].sum()
        for kind in np.unique(kinds[borrows]):
            alike, which = lends & (timed_kinds == kind), borrows & (kinds == kind)
            lent = chance.permutation(timed["cost_ns"][alike if alike.any() else lends])
            costs[which] = chance.permutation(np.resize(lent, which.sum()))
        if borrowed := costs[borrows].sum():
            whole = is_member.sum() * timed["cost_ns"][lends].mean()
            costs[borrows] *= max(whole - own, 0) / borrowed
    return table


def _with_the_mean_of(whole: Numbers, part: Numbers) -> Numbers:
    if not np.nansum(part):
        return part
    return part * float(np.nanmean(whole) / np.nanmean(part))


def nearest(costs: Seconds, wanted: Seconds) -> Indexes:
    """For each of `wanted`, the place of the nearest by ratio among the ascending `costs`."""
    places: Indexes = np.sqrt(costs[:-1] * costs[1:]).searchsorted(wanted)
    return places


def is_static(method: bytes, uri: bytes) -> bool:
    """By its extension: an image, style sheet, script, font, video or PDF."""
    return method in _READS and _STATIC.match(uri) is not None
