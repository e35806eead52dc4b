"""Replays two versions of the same traffic, and lists the requests whose verdict differs."""

from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from wafsim.analysis.caveats import warnings_on
from wafsim.analysis.comparison import EngineVerdict, compare
from wafsim.analysis.requests import count_requests, limits_hit
from wafsim.analysis.summary import MAX_LISTED
from wafsim.engines.protocol import EngineOptions
from wafsim.engines.registry import engine_spec
from wafsim.replay.driver import ReplayOptions, replay
from wafsim.traffic import SpooledTraffic, Traffic


@dataclass(frozen=True, slots=True)
class VerdictChange:
    id: str
    method: str
    uri: str
    before: EngineVerdict
    after: EngineVerdict


@dataclass(frozen=True, slots=True)
class VerdictChanges:
    """`blocked_differently` counts those `changed` that are about more than which rules log."""

    compared: int
    changed: int
    blocked_differently: int
    changes: list[VerdictChange]
    warnings: list[str]


class VerdictCheck:
    """Faults of the rules show when it is made, before any long work."""

    def __init__(self, engine: str, options: EngineOptions, jobs: int) -> None:
        self._spec = engine_spec(engine, replace(options, timed=False))
        self._options = ReplayOptions(timed=False, jobs=jobs)
        self.files: tuple[Path, ...] = tuple(self._spec.files)

    def changes(self, before: SpooledTraffic, after: Traffic) -> VerdictChanges:
        with ExitStack() as stack:
            runs = []
            for traffic in (after, before):
                runs.append(
                    stack.enter_context(closing(replay(traffic, self._spec, self._options)))
                )
                if runs[-1].facts.partial:
                    raise KeyboardInterrupt
            # Requests are shown as the first run has them, which is without their secrets.
            found = compare(runs, show_secrets=False)
            return VerdictChanges(
                count_requests(runs[0]).requests,
                len(found.disagreements),
                found.blocked_differently,
                [
                    VerdictChange(each.id, each.method, each.uri, *reversed(each.verdicts))
                    for each in found.disagreements[:MAX_LISTED]
                ],
                list(warnings_on(runs[0], limits_hit(runs[0]))),
            )
