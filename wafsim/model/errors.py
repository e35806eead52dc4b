"""Errors that a user can act on. The command line prints one as a single message and exits 2."""

from dataclasses import dataclass
from typing import Literal


@dataclass(slots=True, unsafe_hash=True)
class Position:
    """A place in an input file. `number` counts from 1; 0 means the file as a whole."""

    file: str
    number: int = 0
    unit: Literal["line", "packet", "entry"] = "line"

    def __reduce__(self) -> tuple[type, tuple[str, int, str]]:
        return Position, (self.file, self.number, self.unit)

    def __str__(self) -> str:
        if not self.number:
            return self.file
        if self.unit == "line":
            return f"{self.file}:{self.number}"
        return f"{self.file}, {self.unit} {self.number}"


class WafsimError(Exception):
    """Bad usage or input: a cause and, where there is one, its position."""

    def __init__(self, cause: str, position: Position | None = None) -> None:
        super().__init__(cause, position)
        self.cause = cause
        self.position = position

    def __str__(self) -> str:
        return f"{self.position}: {self.cause}" if self.position else self.cause
