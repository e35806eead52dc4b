"""What reading one traffic file found."""

from dataclasses import dataclass, field

from wafsim.model.errors import Position
from wafsim.model.exchange import Mark


@dataclass(slots=True)
class Skipped:
    """The records passed over for one reason."""

    reason: str
    first: Position
    count: int = 1


@dataclass(frozen=True, slots=True)
class Gap:
    """A part that so many requests lack, and a sentence on how to record it."""

    part: str
    mark: Mark
    requests: int
    remedy: str


@dataclass(slots=True)
class Recording:
    """`notes` and `warnings` are whole sentences for the summary.

    `counts` has the figure in each of those that count something, by its sentence with `{}`.
    `left_out` counts those of the `requests` that the user's selection did not take.
    """

    path: str
    format: str
    requests: int = 0
    skips: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    gaps: list[Gap] = field(default_factory=list)
    left_out: int = 0

    @property
    def selected(self) -> int:
        return self.requests - self.left_out

    @property
    def skipped(self) -> int:
        return sum(skip.count for skip in self.skips)
