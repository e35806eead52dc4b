"""One gate from start to finish: both rule sets replay all the traffic, and then are timed."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from wafsim._version import SCHEMA
from wafsim.analysis.caveats import notes_on, warnings_on
from wafsim.analysis.gate.result import Check, GateResult, TimingFacts
from wafsim.analysis.gate.sides import Sides
from wafsim.analysis.gate.verdict_checks import verdict_checks
from wafsim.analysis.requests import count_requests, error_of_every_request, limits_hit
from wafsim.engines.kinds import ENGINES, MODSECURITY2
from wafsim.engines.native.cost_model.estimator import local_yardstick_ns
from wafsim.engines.protocol import EngineOptions, EngineSpec
from wafsim.model.budgets import Budgets
from wafsim.model.errors import WafsimError
from wafsim.replay.driver import ReplayOptions, replay
from wafsim.runs.outputs import check_outputs
from wafsim.runs.run import Run
from wafsim.traffic import ReadOptions, Source, SpooledTraffic, Traffic
from wafsim.workflows.gate.baseline import Baseline, git_ref, of_run, saved_run, spec_of
from wafsim.workflows.gate.edits import RuleEdits
from wafsim.workflows.gate.git_baseline import GitCommit, SettingsSource
from wafsim.workflows.gate.path_baseline import of_rules, shared_files
from wafsim.workflows.gate.slow_rules import NOT_SECLANG, slow_rule_check
from wafsim.workflows.gate.timing import Replayed, TimingOptions, timed_checks
from wafsim.workflows.stored.rules import ran_seclang

# Told what is being done, and the share of that step which is done if that is known.
StepListener = Callable[[str, float | None], None]

_WOULD_BLOCK = "Under DetectionOnly, the checks count what would have been blocked as blocked."
_SAMPLED_STATE = (
    "These rules keep state, and the timing used a sample, which reaches a rate limit later than "
    "the whole traffic does."
)


@dataclass(frozen=True, slots=True)
class GateJob:
    """Without `engine`, `dialect` or a paranoia level, those of a saved run hold.

    `outputs` are only checked: none may replace an input.
    """

    sources: Sequence[Source]
    reading: ReadOptions
    baseline: Sequence[str]
    options: EngineOptions
    budgets: Budgets
    timing: TimingOptions
    engine: str | None = None
    dialect: str | None = None
    jobs: int = 1
    outputs: Sequence[Path] = ()
    show_secrets: bool = False
    settings: SettingsSource | None = None
    scheduler: str | None = None


@dataclass(frozen=True, slots=True)
class _Side:
    spec: EngineSpec
    run: Run
    seconds: float

    @property
    def files(self) -> list[Path]:
        return [*self.spec.files, *self.run.files_read]


def run_gate(job: GateJob, on_step: StepListener = lambda *_: None) -> GateResult:
    if job.engine == MODSECURITY2:
        raise WafsimError(
            f"a gate rests on exact counts of work, which {MODSECURITY2} cannot give: use "
            "--engine native --dialect v2"
        )
    with ExitStack() as stack:
        gate = _Gate(job, stack, on_step)
        baseline, edits, replayed = gate.replay_both()
        sides = replayed.sides
        of_verdicts = verdict_checks(sides, job.budgets, job.show_secrets, edits.behind)
        of_costs, timing = timed_checks(
            replayed, job.budgets, job.timing, lambda n: on_step(f"Timing pair {n}", None)
        )
        found = [*of_costs, *of_verdicts, _slow_rules(job, edits, on_step)]
        failing = ("failed", "inconclusive") if job.budgets.fail_inconclusive else ("failed",)
        checks = [replace(each, fails=each.status in failing) for each in found]
        engine = sides.after.facts.engine
        return GateResult(
            SCHEMA,
            not any(check.fails for check in checks),
            list(job.baseline),
            list(job.options.rules),
            list(map(str, replayed.specs[1].files or job.options.rules)),
            {"name": engine.name, "version": engine.version, "dialect": engine.dialect},
            count_requests(sides.after).requests,
            sides.edits,
            checks,
            timing,
            sides.work,
            list(dict.fromkeys(_warnings(sides, baseline))),
            list(dict.fromkeys(_notes(sides, baseline, timing))),
        )


def _slow_rules(job: GateJob, edits: RuleEdits, on_step: StepListener) -> Check:
    if edits.rulesets is None:
        return NOT_SECLANG

    def on_progress(done: int, total: int) -> None:
        on_step("Timing the changed patterns", done / total if total else None)

    accepted = set(map(str, job.budgets.accept_slow_rule))
    return slow_rule_check(edits.sides, edits.rulesets, accepted, on_progress)


class _Gate:
    def __init__(self, job: GateJob, stack: ExitStack, on_step: StepListener) -> None:
        self._job, self._stack, self._on_step = job, stack, on_step
        self._inputs = traffic = Traffic(job.sources, job.reading)
        self._traffic = stack.enter_context(closing(SpooledTraffic(traffic)))
        self._saved = saved = saved_run(job.baseline)
        self._engine, dialect, paranoia = job.engine or "auto", job.dialect, job.options.paranoia
        if saved is not None:
            stack.callback(saved.close)
            engine, paranoia = saved.facts.engine, paranoia or saved.facts.paranoia
            # The library need not be on this machine, and `auto` takes it if it is.
            own = {"modsecurity": "auto", MODSECURITY2: "native"}.get(engine.name, engine.name)
            self._engine = job.engine or own
            dialect = dialect or (engine.dialect if engine.dialect == "v2" else None)
        self._options = replace(
            job.options,
            dialect=dialect or "v3",
            paranoia=paranoia,
            timeout=job.timing.timeout,
            yardstick_ns=local_yardstick_ns(),
        )

    def replay_both(self) -> tuple[Baseline, RuleEdits, Replayed]:
        job, start = self._job, time.monotonic()
        spec = spec_of(self._engine, self._options)
        self._check_outputs([*spec.files, *map(Path, job.baseline)])
        ref = git_ref(job.baseline)
        if ref is None:
            baseline = self._stack.enter_context(self._baseline_in_files())
            old_spec = self._old_spec(baseline)
            new = self._replay("rules", spec)
        else:
            commit = GitCommit(ref, self._options.rules)
            # Scripts show which files they need only as they run.
            new = self._replay("rules", spec)
            then = commit.baseline(self._options, new.files, job.settings)
            baseline = self._stack.enter_context(then)
            old_spec = self._old_spec(baseline)
        with baseline.blamed():
            old = self._replay("baseline", old_spec)
        old, new = self._on_one_engine(baseline, old, new)
        self._check_outputs([*old.run.files_read, *new.run.files_read])
        if failure := error_of_every_request(old.run):
            cause = baseline.shown(failure[1])
            raise WafsimError(f"the baseline's script failed on every request: {cause}")
        edits = RuleEdits((old.run, new.run), baseline, self._options, new.files, job.show_secrets)
        sides = edits.sides
        is_path = ref is None and self._saved is None
        if is_path and (
            words := shared_files(job.baseline, job.options.rules, old.files, new.files)
        ):
            # Two SecLang rule sets often include the same CRS.
            is_usual = ran_seclang(new.run) and not sides.are_identical
            (baseline.notes if is_usual else baseline.warnings).append(words)
        seconds = max(old.seconds, new.seconds)
        loading = max(time.monotonic() - start - old.seconds - new.seconds, 0)
        specs = old.spec, new.spec
        return baseline, edits, Replayed(sides, specs, self._traffic, seconds, loading)

    def _baseline_in_files(self) -> AbstractContextManager[Baseline]:
        if self._saved is None:
            return nullcontext(of_rules(self._job.baseline, self._options))
        return of_run(self._saved, self._job.baseline[0], self._options)

    def _old_spec(self, baseline: Baseline) -> EngineSpec:
        with baseline.blamed():
            spec = baseline.load(self._engine)
        self._check_outputs(spec.files)
        return spec

    def _on_one_engine(self, baseline: Baseline, old: _Side, new: _Side) -> tuple[_Side, _Side]:
        """`auto` chooses for each side. Where it chose differently, only native runs both."""
        kinds = [(e.name, e.basis, e.times_rules) for e in (s.run.facts.engine for s in (old, new))]
        if kinds[0] == kinds[1]:
            return old, new
        names = [kind[0] for kind in kinds]
        if self._engine != "auto" or not set(names) <= set(ENGINES["seclang"]):
            raise WafsimError(
                f"the baseline runs on {names[0]} and the rules on {names[1]}, so their costs "
                "differ in kind; 'wafsim replay --versus' compares those"
            )
        self._engine = "native"
        which = "the baseline" if names[0] == "native" else "the new rules"
        baseline.warnings.append(f"libmodsecurity does not run {which}, so both sides are native.")
        if names[0] != "native":
            old = self._replay("baseline", self._old_spec(baseline))
        if names[1] != "native":
            new = self._replay("rules", spec_of(self._engine, self._options))
        return old, new

    def _replay(self, side: str, spec: EngineSpec) -> _Side:
        reports: list[float] = []

        def on_progress(_done: int, share: float | None) -> None:
            reports[1:] = [time.monotonic()]
            self._on_step(f"Replaying the {side}", share)

        options = ReplayOptions(
            True, self._job.jobs, self._options.timeout, scheduler=self._job.scheduler
        )
        run = self._stack.enter_context(closing(replay(self._traffic, spec, options, on_progress)))
        if run.facts.partial:
            raise KeyboardInterrupt
        # From the first batch on, which leaves out loading. It is at least the engine's own time.
        spent = reports[-1] - reports[0] if reports else 0
        own = run.timed.total_ns / 1e9
        return _Side(spec, run, max(spent, own, 0.001))

    def _check_outputs(self, files: Sequence[Path]) -> None:
        check_outputs(self._job.outputs, chain(self._inputs.inputs, files))


def _warnings(sides: Sides, baseline: Baseline) -> Iterator[str]:
    for each in sides.edits.enforcement:
        yield f"ENFORCEMENT IS REDUCED. {each} {each.reason}. {_WOULD_BLOCK}"
    yield from baseline.warnings
    own = list(warnings_on(sides.after, limits_hit(sides.after)))
    yield from own
    for warning in warnings_on(sides.before, limits_hit(sides.before)):
        if warning not in own:
            yield f"In the baseline: {baseline.shown(warning)}"


def _notes(sides: Sides, baseline: Baseline, timing: TimingFacts | None) -> Iterator[str]:
    yield from baseline.notes
    yield from notes_on(sides.after)
    is_sampled = timing and timing.requests < count_requests(sides.after).requests
    if is_sampled and (
        sides.after.facts.engine.keeps_state or sides.before.facts.engine.keeps_state
    ):
        yield _SAMPLED_STATE
