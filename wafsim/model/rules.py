"""What an engine says about itself and its rules, whatever language they are written in."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from wafsim.model.pickling import QuickToPickle

Basis = Literal["measured", "modeled"]

MAX_DISCOVERED_NOTES = 30


@dataclass(frozen=True, slots=True)
class RuleInfo(QuickToPickle):
    """One rule; a chain is one rule.

    `sums_score` marks a rule that only judges or reports what other rules found. `parts` are the
    parts of an exchange that it starts from. `not_evaluated` says why it could not run.
    """

    id: str
    file: str = ""
    line: int = 0
    phase: int = 0
    message: str = ""
    tags: tuple[str, ...] = ()
    logs: bool = True
    blocks: bool = False
    sums_score: bool = False
    parts: tuple[str, ...] = ()
    source: str = ""
    not_evaluated: str | None = None


@dataclass(frozen=True, slots=True)
class EngineInfo:
    """`cost_meaning` tells a reader whose time the figures are.

    `sees_silent_rules` is false where only rules that log can be observed. `systematic_error`
    is the relative standard error of a rule's cost that measuring again would not show, and
    `least_error_ns` an absolute one for each evaluation.
    `clock_cost_ns` is about what was taken out of the figures for each reading of the clock.
    Without `splits_rules`, a rule's whole time stands under its targets, and its evaluations are
    all the work that is counted.
    """

    name: str
    version: str
    dialect: str | None = None
    basis: Basis = "measured"
    cost_meaning: str = ""
    times_rules: bool = False
    sees_silent_rules: bool = False
    keeps_state: bool = False
    systematic_error: float = 0.0
    library: str | None = None
    clock_cost_ns: int | None = None
    least_error_ns: int = 0
    splits_rules: bool = True


@dataclass(frozen=True, slots=True)
class LoadedRules:
    """An opened engine's account of what it will run.

    `snapshot` holds the rules as files that load with nothing else; the first is the entry file.
    `secret_names` are the query parameters that the rules declare to be credentials.
    With `state_is_by_client`, nothing that one client's requests leave behind can change the
    outcomes of another's. With `follows_clock`, outcomes can depend on the recording's time, which
    a request without one takes from those before it. An engine that `hides_state` keeps some that
    its batches do not return.
    """

    engine: EngineInfo
    rules: tuple[RuleInfo, ...]
    notes: tuple[str, ...] = ()
    snapshot: dict[str, bytes] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    secret_names: tuple[str, ...] = ()
    state_is_by_client: bool = False
    follows_clock: bool = False
    hides_state: bool = False


@dataclass(slots=True)
class Discoveries:
    """What shows only while scripts run: their rules, and the files that they read.

    `snapshot` adds to that of `LoadedRules`. No output may replace one of the `files`.
    """

    rules: dict[str, RuleInfo] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    snapshot: dict[str, bytes] = field(default_factory=dict)
    files: set[Path] = field(default_factory=set)

    def add(self, other: Self) -> None:
        for rule in other.rules.values():
            known = self.rules.get(rule.id, rule)
            self.rules[rule.id] = replace(
                rule, logs=rule.logs or known.logs, blocks=rule.blocks or known.blocks
            )
        self.notes = list(dict.fromkeys(self.notes + other.notes))[:MAX_DISCOVERED_NOTES]
        self.snapshot |= other.snapshot
        self.files |= other.files
