"""What reading one traffic file found."""

from dataclasses import dataclass, field

from wafsim.model.errors import Position


@dataclass(slots=True)
class Skipped:
    """The records passed over for one reason."""

    reason: str
    first: Position
    count: int = 1


@dataclass(slots=True)
class Recording:
    """`notes` are whole sentences for the summary, such as what this format cannot show."""

    path: str
    format: str
    requests: int = 0
    skips: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def skipped(self) -> int:
        return sum(skip.count for skip in self.skips)
