"""What a gate found. Its fields are the keys of the JSON, and every report is a view of it."""

from dataclasses import dataclass, field
from typing import Literal

from wafsim.analysis.ranking import WorkCounts
from wafsim.model.slow_rules import SlowRule

Status = Literal["passed", "failed", "inconclusive", "reported", "not_checked"]
Edit = Literal["added", "removed", "changed", "unchanged"]

TITLES = {
    "total_cost": "Total cost",
    "p99_cost": "p99 cost",
    "rule_cost": "One rule's cost",
    "false_positives": "New false positives",
    "missed_attacks": "Newly missed attacks",
    "unfinished": "New timeouts and crashes",
    "expectations": "Newly failing expectations",
    "unlabelled": "Unlabelled requests",
    "slow_rules": "Newly slow rules",
}


@dataclass(frozen=True, slots=True)
class CostFigure:
    """Times are for one request. `low` and `high` bound `change_percent` with 99% confidence."""

    before_ns: int
    after_ns: int
    change_percent: float
    low_percent: float
    high_percent: float


@dataclass(frozen=True, slots=True)
class WorkChange:
    """Exact counts over all the traffic."""

    before: WorkCounts
    after: WorkCounts


@dataclass(frozen=True, slots=True)
class Culprit:
    """A rule or other edit that a check holds responsible. The place of a removed one is in the
    baseline. It `affects` the rules through which it changed verdicts. `slow` has the measurement
    of a slow pattern.
    """

    id: str
    file: str
    line: int
    message: str
    edit: Edit
    reason: str
    requests: int | None = None
    cost: CostFigure | None = None
    work: WorkChange | None = None
    replaces: str | None = None
    kind: Literal["rule", "setting", "directive", "file"] = "rule"
    affects: tuple[str, ...] = ()
    slow: SlowRule | None = None

    def __str__(self) -> str:
        return f"{self.kind.capitalize()} {self.id} ({self.edit})"


@dataclass(frozen=True, slots=True)
class ListedRequest:
    id: str
    method: str
    uri: str
    change: str
    rules: list[str]


@dataclass(frozen=True, slots=True)
class Check:
    """`summary` holds no text from traffic or rules. `count` is of all the requests that the check
    found, of which `requests` are the first. It `fails` the gate, or does not.
    """

    name: str
    status: Status
    summary: str
    budget: float | None = None
    cost: CostFigure | None = None
    count: int | None = None
    rules: list[Culprit] = field(default_factory=list)
    requests: list[ListedRequest] = field(default_factory=list)
    fails: bool = False

    @property
    def title(self) -> str:
        return TITLES[self.name]


@dataclass(frozen=True, slots=True)
class TimingFacts:
    """`pairs` of workers each timed a sample of `requests`, on a `shared_core` or in turns."""

    basis: str
    meaning: str
    pairs: int
    requests: int
    shared_core: bool
    seconds: float


@dataclass(frozen=True, slots=True)
class SettingEdit:
    """None is a setting that is not made. `file` is empty if the new rules do not make it."""

    name: str
    before: str | None
    after: str | None
    change: str
    file: str
    line: int


@dataclass(frozen=True, slots=True)
class Edits:
    """`enforcement` has the edits after which the firewall may only log what it would block."""

    added: list[str]
    removed: list[str]
    changed: list[str]
    settings: list[SettingEdit] = field(default_factory=list)
    enforcement: list[Culprit] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class GateResult:
    """`rule_set` has the rules as they were named, and `files` those that were read for them."""

    schema: int
    passed: bool
    baseline: list[str]
    rule_set: list[str]
    files: list[str]
    engine: dict[str, str | None]
    requests: int
    edits: Edits
    checks: list[Check]
    timing: TimingFacts | None
    work: WorkChange | None
    warnings: list[str]
    notes: list[str]
