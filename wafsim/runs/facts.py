"""What a run says about itself as a whole."""

import os
import platform
from dataclasses import dataclass, field
from typing import Any, Self

from wafsim.model.errors import Position
from wafsim.model.recording import Gap, Recording, Skipped
from wafsim.model.rules import EngineInfo
from wafsim.model.score import Score
from wafsim.runs.origin import Origin
from wafsim.runs.sampling import Sampling


@dataclass(frozen=True, slots=True)
class Host:
    """`cores` counts hardware threads. Older runs lack `physical_cores` and `score`, and a score
    differs from run to run, so neither has a say in whether two hosts are the same.
    """

    system: str
    machine: str
    processor: str
    cores: int
    python: str
    physical_cores: int | None = field(default=None, compare=False)
    score: Score | None = field(default=None, compare=False)

    @classmethod
    def current(cls) -> Self:
        cores = os.cpu_count() or 1
        return cls(
            platform.system(), platform.machine(), _processor(), cores, platform.python_version()
        )


def _processor() -> str:
    try:
        with open("/proc/cpuinfo", encoding="utf-8", errors="replace") as lines:
            return next(line.partition(":")[2].strip() for line in lines if "model name" in line)
    except (OSError, StopIteration):
        return platform.processor()


@dataclass(slots=True)
class Facts:
    """`partial` marks an interrupted run. `absent_parts` are those that no exchange had.

    `speed_variation` is the relative standard deviation of the machine's speed during the run.
    `rule_set` has the rules as the user named them. Runs before format 6 have no `origin`.
    With `sampling`, only some requests have a cost, and `engine` is the one that timed those.
    """

    wafsim_version: str
    created: float
    engine: EngineInfo
    host: Host
    timed: bool
    paranoia: int | None = None
    partial: bool = False
    recordings: list[Recording] = field(default_factory=list)
    absent_parts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    speed_variation: float | None = None
    warnings: list[str] = field(default_factory=list)
    rule_set: list[str] = field(default_factory=list)
    secret_names: list[str] = field(default_factory=list)
    origin: Origin | None = None
    sampling: Sampling | None = None

    @property
    def verdict_engine(self) -> EngineInfo:
        return self.sampling.verdict_engine if self.sampling else self.engine

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        nested: dict[str, Any] = {
            "engine": EngineInfo(**values["engine"]),
            "host": _host(values["host"]),
            "recordings": [_recording(each) for each in values["recordings"]],
            "origin": Origin.from_json(values["origin"]) if values.get("origin") else None,
            "sampling": (found := values.get("sampling")) and Sampling.from_json(found),
        }
        return cls(**values | nested)


def _host(values: dict[str, Any]) -> Host:
    score = values.get("score")
    nested: dict[str, Any] = {"score": score and Score(**score)}
    return Host(**values | nested)


def _recording(values: dict[str, Any]) -> Recording:
    skips = [Skipped(**each | {"first": Position(**each["first"])}) for each in values["skips"]]
    nested: dict[str, Any] = {
        "skips": skips,
        "gaps": [Gap(**each) for each in values.get("gaps", ())],
    }
    return Recording(**values | nested)
