"""What lint reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

from wafsim.model.errors import Position

Severity = Literal["error", "warning"]

_NAMED = 3


@dataclass(frozen=True, slots=True)
class Finding:
    """`rule` is an id: for a directive, what it names. It is empty where there is none.

    An error keeps something from working in the chosen dialect. A warning works, but at a risk.
    """

    rule: str
    kind: str
    severity: Severity
    file: str
    line: int
    message: str
    measurements: object = None

    @classmethod
    def at(
        cls, position: Position, rule: str, kind: str, message: str, severity: Severity = "error"
    ) -> Self:
        return cls(rule, kind, severity, position.file, position.number, message)

    @property
    def position(self) -> Position:
        return Position(self.file, self.line)


def rules_named(ids: Sequence[str]) -> str:
    """Such as "rule 7", or "rules 7, 8, 9 and 12 more"."""
    if len(ids) == 1:
        return f"rule {ids[0]}"
    if len(ids) <= _NAMED + 1:
        return f"rules {', '.join(ids[:-1])} and {ids[-1]}"
    return f"rules {', '.join(ids[:_NAMED])} and {len(ids) - _NAMED:,} more"
