"""What a gate compares the rules with: other rules, a saved run's, or their own at a git commit."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from wafsim.engines.protocol import EngineOptions, EngineSpec
from wafsim.engines.registry import engine_spec
from wafsim.model.errors import Position, WafsimError
from wafsim.model.rules import RuleInfo
from wafsim.runs.run import Run, is_run_file
from wafsim.workflows.lineup import line_up
from wafsim.workflows.stored.rules import stored_options

GIT = "git:"

_LISTED = 3


@dataclass(frozen=True, slots=True)
class Baseline:
    """`load` takes an engine's name. `shown` turns the temporary paths in a text into ones that the
    user knows, and `origin` does that for a rule.
    """

    load: Callable[[str], EngineSpec]
    shown: Callable[[str], str] = str
    known_rules: dict[str, RuleInfo] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def origin(self, rule: RuleInfo) -> RuleInfo:
        return self.known_rules.get(rule.id) or replace(rule, file=self.shown(rule.file))

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """An error in this block says that it is the baseline's."""
        try:
            yield
        except WafsimError as error:
            place = error.position and replace(error.position, file=self.shown(error.position.file))
            raise WafsimError(f"in the baseline: {self.shown(error.cause)}", place) from None


def spec_of(engine: str, options: EngineOptions) -> EngineSpec:
    entry, *others = line_up([engine], options, (), ())
    if others:
        raise WafsimError("a gate takes rules of one language; run a gate for each")
    return engine_spec(entry.engine, entry.options)


def git_ref(names: Sequence[str]) -> str | None:
    refs = [name for name in names if name.startswith(GIT) and not os.path.exists(name)]
    return _alone(refs, names).removeprefix(GIT) if refs else None


def saved_run(names: Sequence[str]) -> Run | None:
    runs = list(filter(is_run_file, names))
    return Run.open(Path(_alone(runs, names)).expanduser()) if runs else None


def listed(names: Sequence[str]) -> str:
    return ", ".join(names[:_LISTED]) + " and others" * (len(names) > _LISTED)


@contextmanager
def of_run(run: Run, name: str, options: EngineOptions) -> Iterator[Baseline]:
    """Only the run's rules count. Its times are of another day, and maybe of other traffic."""
    dialect, level = run.facts.engine.dialect, run.facts.paranoia
    if dialect in ("v2", "v3") and dialect != options.dialect:
        cause = f"this run keeps its rules in dialect {dialect}, not {options.dialect}"
        raise WafsimError(cause, Position(name))
    with stored_options(run, options) as (folder, stored):
        baseline = Baseline(
            lambda engine: spec_of(engine, stored),
            lambda text: text.replace(f"{folder}{os.sep}", f"{name}:"),
            run.rules,
        )
        if options.paranoia != level:
            own = f"level {level}" if level else "the level that its rules set"
            baseline.warnings.append(f"--paranoia does not apply to the run, which keeps {own}.")
        elif level:
            baseline.notes.append(f"Both sides run at paranoia level {level}, as the run did.")
        yield baseline


def _alone(special: Sequence[str], names: Sequence[str]) -> str:
    if len(names) > 1:
        raise WafsimError(f"{special[0]} is a whole baseline, so it takes no other --baseline")
    return special[0]
