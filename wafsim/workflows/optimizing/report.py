"""What `wafsim optimize` reports. Field names are the keys of `--format json`."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["same-verdict", "trade-off"]
# `idle` found nothing to change, `changes-verdicts` and `no-saving` were tried and left out.
# `unsafe` would block honest requests, though none of this traffic.
Status = Literal["kept", "idle", "changes-verdicts", "no-saving", "skipped", "unsafe"]

UNPROVEN = (
    "A trade-off changed no verdict on this traffic. That does not make what it gives up useless: "
    "a rule that never matched here is there for attacks that this traffic may not hold."
)


@dataclass(frozen=True, slots=True)
class Saving:
    """Shares of the original's time, with a 95% interval from so many `pairs` of workers."""

    share: float
    low: float
    high: float
    pairs: int


@dataclass(frozen=True, slots=True)
class ChangedVerdict:
    id: str
    method: str
    uri: str
    before: list[str]
    after: list[str]


@dataclass(frozen=True, slots=True)
class Change:
    """Its `saving` comes on top of those before it that were kept."""

    name: str
    kind: Kind
    title: str
    status: Status
    rules: tuple[str, ...] = ()
    details: tuple[str, ...] = ()
    gives_up: str | None = None
    saving: Saving | None = None
    verdicts_changed: int = 0
    examples: tuple[ChangedVerdict, ...] = ()


@dataclass(frozen=True, slots=True)
class Total:
    """Measured against the original, in workers of its own. Times are those of a mean request."""

    saving: Saving
    before_ns: int
    after_ns: int


@dataclass(frozen=True, slots=True)
class Capacity:
    """Modeled: the requests a second at the knee, and what limits them."""

    hardware: str
    cores: int
    server: str
    before_rps: float
    same_verdict_rps: float
    after_rps: float
    bottleneck: str


@dataclass(frozen=True, slots=True)
class EngineRow:
    name: str
    version: str


@dataclass(frozen=True, slots=True)
class Optimization:
    """`engine` timed the changes, and `verdict_engine` replayed all the traffic for each.

    `same_verdict` is the total of that class, and `total` that of the whole file.
    """

    schema: int
    file: str | None
    dialect: str
    engine: EngineRow
    basis: str
    verdict_engine: EngineRow
    requests: int
    requests_timed: int
    rules_before: int
    rules_after: int
    changes: list[Change]
    same_verdict: Total | None
    total: Total | None
    capacity: Capacity
    settings: dict[str, str]
    assumptions: list[str]
    notes: list[str]
    warnings: list[str]
