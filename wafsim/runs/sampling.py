"""What a run says about the sample on which its costs were found."""

from dataclasses import dataclass
from typing import Any, Self

from wafsim.model.rules import EngineInfo


@dataclass(frozen=True, slots=True)
class Differences:
    """Requests of the sample whose verdict, while timed, was not the run's.

    `blocked` counts those that differ in being blocked, and `rules` those in which each rule
    logged only once of the two times. `first` is the id of the first.
    """

    requests: int
    blocked: int
    rules: dict[str, int]
    first: str | None


@dataclass(frozen=True, slots=True)
class Sampling:
    """`timed` requests, drawn from so many `strata`, stand for `requests` that took `total_ns`.

    `error` is the relative standard error that the draw leaves in that total, and `speed_error`
    the one that the machine's changing speed does. `is_default` says that no budget was named.
    `failures` counts, by cause, the drawn requests that did not finish while timed.
    """

    budget_seconds: float
    is_default: bool
    seconds: float
    strata: int
    timed: int
    requests: int
    total_ns: int
    error: float
    speed_error: float
    verdict_engine: EngineInfo
    differences: Differences
    failures: dict[str, int]

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        nested: dict[str, Any] = {
            "verdict_engine": EngineInfo(**values["verdict_engine"]),
            "differences": Differences(**values["differences"]),
        }
        return cls(**values | nested)
