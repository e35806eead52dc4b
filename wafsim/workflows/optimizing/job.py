"""The job behind `wafsim optimize`."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from wafsim._version import SCHEMA
from wafsim.analysis.capacity.machine import MachineOptions
from wafsim.analysis.caveats import warnings_on
from wafsim.analysis.requests import limits_hit
from wafsim.engines.kinds import ENGINES, dialect_for
from wafsim.engines.protocol import EngineOptions
from wafsim.hardware.targets import find_target, target_path
from wafsim.model.errors import Position, WafsimError
from wafsim.replay.driver import ReplayOptions
from wafsim.runs.outputs import check_outputs, is_standard_output, staged_output
from wafsim.seclang.syntax import to_bytes
from wafsim.traffic import ReadOptions, Source, SpooledTraffic, Traffic
from wafsim.workflows.fixing.effect import Step
from wafsim.workflows.optimizing.assumptions import assumptions_of, settings_of
from wafsim.workflows.optimizing.bench import Bench
from wafsim.workflows.optimizing.capacity import capacity_with
from wafsim.workflows.optimizing.compiler.guards import is_guard
from wafsim.workflows.optimizing.compiler.program import Program
from wafsim.workflows.optimizing.compiler.rewrites import REWRITES
from wafsim.workflows.optimizing.confirming import confirm
from wafsim.workflows.optimizing.habits import habits_of
from wafsim.workflows.optimizing.original import Original, read_original
from wafsim.workflows.optimizing.report import UNPROVEN, EngineRow, Optimization
from wafsim.workflows.optimizing.search import Listener, Search
from wafsim.workflows.optimizing.stamp import stamped, watched
from wafsim.workflows.optimizing.timer import choose_timer
from wafsim.workflows.optimizing.tradeoffs import TRADEOFFS, offers_for
from wafsim.workflows.optimizing.tradeoffs.technologies import TECHNOLOGIES
from wafsim.workflows.optimizing.writer import heading, rules_text


@dataclass(frozen=True, slots=True)
class OptimizeJob:
    """Without `out`, nothing is written. `skip` names changes not to try, and `runs` technologies
    that the site has.
    """

    sources: Sequence[Source]
    rules: EngineOptions
    engine: str = "auto"
    options: ReplayOptions = field(default_factory=ReplayOptions)
    reading: ReadOptions = field(default_factory=ReadOptions)
    out: Path | None = None
    allow_tradeoffs: bool = False
    skip: Sequence[str] = ()
    runs: Sequence[str] = ()
    machine: MachineOptions = field(default_factory=MachineOptions)
    show_secrets: bool = False


@dataclass(frozen=True, slots=True)
class Optimized:
    report: Optimization
    original: Original
    program: Program

    def write(self, out: Path) -> None:
        original, report = self.original, self.report
        check_output(out, original)
        text = heading(report.changes, report.settings, report.assumptions)
        text += rules_text(self.program, original, out.parent)
        files = watched(original.program.base, original.files)
        with staged_output(out) as staged:
            staged.write_bytes(to_bytes(stamped(text, original.options, files, out.parent)))


def run_optimize(job: OptimizeJob, tell: Listener = lambda _: None) -> Optimized:
    _check_names(job)
    traffic = Traffic(job.sources, job.reading)
    tell(Step("Loading the rules"))
    dialect = dialect_for(job.engine, job.rules.dialect)
    original = read_original(replace(job.rules, dialect=dialect, timeout=job.options.timeout))
    if job.machine.hardware:
        find_target(job.machine.hardware)
    if job.out is not None:
        target_file = [target_path(job.machine.hardware)] if job.machine.hardware else []
        check_output(job.out, original, [*traffic.inputs, *target_file])
        # A path that no rule can name should not show only at the end.
        rules_text(original.program, original, job.out.parent)
    timer = choose_timer(job.engine, original)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="wafsim-")))
        spooled = stack.enter_context(closing(SpooledTraffic(traffic)))
        tell(Step("Replaying the original"))
        bench = Bench(spooled, original, job.engine, timer, job.options, folder)
        stack.callback(bench.close)
        if job.out is not None:
            check_outputs([job.out], bench.baseline.files_read)
        optimized = _optimized(job, original, bench, tell)
    if job.out is not None:
        optimized.write(job.out)
    return optimized


def check_output(out: Path, original: Original, inputs: Sequence[Path | int] = ()) -> None:
    is_stream = os.path.exists(out) and not (os.path.isfile(out) or os.path.isdir(out))
    if is_stream or is_standard_output(out):
        cause = "--out needs a file's name, since paths in the rules start at its folder"
        raise WafsimError(cause, Position(str(out)))
    check_outputs([out], [*original.files, *inputs])
    for glob in original.globs:
        if Path(os.path.abspath(out)).match(os.path.abspath(glob)):
            cause = f"the original would load this too, as part of {glob}; write it elsewhere"
            raise WafsimError(cause, Position(str(out)))


def _optimized(job: OptimizeJob, original: Original, bench: Bench, tell: Listener) -> Optimized:
    if not bench.samples:
        raise WafsimError("no request finished, so nothing can be timed; try 'wafsim replay'")
    search = Search(bench, habits_of(bench), job.skip, job.show_secrets, tell)
    search.try_rewrites()
    same_verdict = total = search.total()
    notes, rewritten = [], search.current
    if job.allow_tradeoffs:
        sample = bench.large_samples[0]
        search.try_offers(offers_for(lambda: search.source, bench.traffic, sample, job.runs))
    if search.current is not rewritten:
        total = search.total()
        notes.append(UNPROVEN)
    tell(Step("Confirming the verdicts"))
    notes += confirm(bench, search.current)
    tell(Step("Working out the capacity"))
    capacity, capacity_warnings = capacity_with(bench, job.machine, same_verdict, total)
    baseline, timer = bench.baseline, bench.timer
    warnings = [*timer.warnings, *warnings_on(baseline, limits_hit(baseline)), *capacity_warnings]
    program = search.current.program
    report = Optimization(
        SCHEMA,
        None if job.out is None else str(job.out),
        program.dialect.name,
        EngineRow(timer.engine.name, timer.engine.version),
        timer.engine.basis,
        EngineRow(baseline.facts.engine.name, baseline.facts.engine.version),
        baseline.value("SELECT count(*) FROM requests"),
        len(bench.samples[0]),
        len(original.program.rules),
        sum(not is_guard(rule) for rule in program.rules),
        search.changes,
        same_verdict,
        total,
        capacity,
        settings_of(original),
        assumptions_of(original),
        notes,
        list(dict.fromkeys(warnings)),
    )
    return Optimized(report, original, program)


def _check_names(job: OptimizeJob) -> None:
    if job.engine not in ENGINES["seclang"]:
        raise WafsimError(
            f"optimize compiles SecLang: use --engine {', '.join(ENGINES['seclang'])}"
        )
    changes = [*(each.name for each in REWRITES), *TRADEOFFS]
    for name in job.skip:
        kind, _, which = name.partition(":")
        is_one_of_kind = kind == "opaque" or (kind == "technology" and which in TECHNOLOGIES)
        if name not in changes and not is_one_of_kind:
            raise WafsimError(f"no change is called '{name}'; --skip takes {', '.join(changes)}")
    for name in job.runs:
        if name not in TECHNOLOGIES:
            raise WafsimError(f"--runs takes {', '.join(TECHNOLOGIES)}, not '{name}'")
