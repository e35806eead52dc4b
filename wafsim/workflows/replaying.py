"""The job behind `wafsim replay`, `wafsim demo` and `replay_traffic`."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from wafsim.analysis.caveats import warnings_on_requests
from wafsim.analysis.requests import error_of_every_request, verdict_lines
from wafsim.engines.kinds import kind_of
from wafsim.engines.protocol import EngineOptions
from wafsim.engines.registry import engine_spec, modules_of
from wafsim.hardware.target import Target
from wafsim.hardware.targets import find_target, target_path
from wafsim.model.errors import Position, WafsimError
from wafsim.replay.driver import Onlooker, ProgressListener, ReplayOptions, check_engine, replay
from wafsim.replay.head_start import head_start
from wafsim.runs.origin import Origin
from wafsim.runs.outputs import check_outputs, staged_output
from wafsim.runs.run import Run
from wafsim.traffic import ReadOptions, Source, Traffic
from wafsim.workflows.budgeting import planned, replay_on_budget, verdict_spec
from wafsim.workflows.bundled import STARTER_RULES
from wafsim.workflows.lineup import Entry, line_up

_NEEDED_LATER = (
    "wafsim.traffic.formats.pcap",
    "wafsim.traffic.audit.formats",
    "wafsim.analysis.summary",
)


@dataclass(frozen=True, slots=True)
class ReplayJob:
    """Relative paths start at `folder`, if there is one. `budget` is in seconds, and infinite to
    time every request; without it, the input's size decides.
    """

    sources: Sequence[Source]
    engines: Sequence[str]
    engine_options: EngineOptions
    options: ReplayOptions
    reading: ReadOptions
    out: Path | None = None
    verdicts: Path | None = None
    libraries: Sequence[str] = ()
    versus: Sequence[str] = ()
    is_demo: bool = False
    hardware: str | None = None
    folder: Path | None = None
    budget: float | None = None

    def target(self) -> Target | None:
        """To be asked before the replay, so that a wrong name does not waste it."""
        return None if self.hardware is None else find_target(self.hardware)


def run_replay(
    job: ReplayJob, on_progress: ProgressListener | None = None, onlooker: Onlooker | None = None
) -> list[Run]:
    """A run for each engine and rule set. The outputs hold the first; if that is partial, no
    other follows. The `onlooker` sees only the first.
    """
    with working_in(job.folder) if job.folder else nullcontext():
        if job.options.jobs < 1 or not job.options.timeout > 0:
            raise WafsimError("jobs and timeout must be greater than 0")
        traffic = Traffic(job.sources, job.reading)
        asked = replace(job.engine_options, timed=job.options.timed, timeout=job.options.timeout)
        entries = line_up(job.engines, asked, job.libraries, job.versus)
        modules = [*modules_of(entries[0].engine, asked.timed), "wafsim.replay.transcribing"]
        with nullcontext() if job.options.scheduler else head_start(modules, _NEEDED_LATER):
            return _replayed(job, traffic, entries, on_progress, onlooker)


@contextmanager
def working_in(folder: Path) -> Iterator[None]:
    """For the whole process, since rules can name files from the working folder too."""
    search_path = sys.path[:]
    # Or a relative entry would import from that folder.
    sys.path[:] = map(os.path.abspath, search_path)
    try:
        with chdir(folder):
            yield
    finally:
        sys.path[:] = search_path


def _replayed(
    job: ReplayJob,
    traffic: Traffic,
    entries: Sequence[Entry],
    on_progress: ProgressListener | None,
    onlooker: Onlooker | None,
) -> list[Run]:
    specs = [engine_spec(entry.engine, entry.options) for entry in entries]
    outputs = [path for path in (job.out, job.verdicts) if path is not None]
    rule_files = [file for spec in specs for file in spec.files]
    target_file = [] if job.hardware is None else [target_path(job.hardware)]
    check_outputs(outputs, chain(traffic.inputs, rule_files, target_file))
    # An engine that cannot start should say so before the others have taken their time.
    for spec in specs[1:]:
        check_engine(spec, job.options)
    runs: list[Run] = []
    with planned(traffic, job.budget, job.options.timed, len(specs)) as plan:
        # One after the other, so that no engine's times suffer from another's work.
        for entry, spec in zip(entries, specs, strict=True):
            options, watching = _options_for(job, entry), None if runs else onlooker
            if budget := plan.budget:
                both = verdict_spec(entry, spec, len(specs) > 1), spec
                options = replace(options, is_partial=plan.is_partial)
                run = replay_on_budget(plan.traffic, both, options, budget, on_progress, watching)
            else:
                run = replay(plan.traffic, spec, options, on_progress, watching)
            runs.append(run)
            if len(runs) == 1:
                check_script_ran(run)
                check_outputs(outputs, run.files_read)
                _write_outputs(job, run)
            elif run.facts.partial:
                raise KeyboardInterrupt
            if run.facts.partial:
                break
    return runs


def _options_for(job: ReplayJob, entry: Entry) -> ReplayOptions:
    rules = entry.options.rules
    return replace(
        job.options,
        paranoia=entry.options.paranoia,
        notes=() if job.is_demo else entry.notes,
        rule_set=rules,
        # The demo's traffic expects the ids of the SecLang rules.
        checks_expectations=not job.is_demo or rules == (str(STARTER_RULES),),
        origin=origin_of(job.sources, job.reading, entry, job.options, job.is_demo, job.budget),
    )


def origin_of(
    sources: Sequence[Source],
    reading: ReadOptions,
    entry: Entry,
    options: ReplayOptions,
    is_demo: bool = False,
    budget: float | None = None,
) -> Origin:
    engine, folder = entry.options, ""
    with suppress(OSError):  # A folder that was deleted has no name.
        folder = os.getcwd()
    return Origin(
        folder,
        tuple((source.name, source.label) for source in sources),
        reading,
        entry.engine,
        engine.dialect,
        engine.library,
        engine.basis,
        engine.model,
        engine.lua,
        engine.lua.allow_ffi,
        options.jobs,
        options.timeout,
        is_demo,
        budget,
    )


def check_script_ran(run: Run) -> None:
    """A script that raised an error on every request leaves nothing to report, unless there are
    rules around it.
    """
    if run.facts.engine.name != "luajit" or "seclang" in map(kind_of, run.facts.rule_set):
        return
    if failure := error_of_every_request(run):
        rule, cause = failure
        place = run.rules.get(rule)
        warnings = (*run.facts.warnings, *warnings_on_requests(run))
        hints = "".join(f" {each}" for each in warnings if cause not in each)
        position = Position(place.file, place.line) if place else None
        raise WafsimError(f"the script failed on every request: {cause}.{hints}", position)


def _write_outputs(job: ReplayJob, run: Run) -> None:
    if job.out is not None:
        run.save(job.out)
    if job.verdicts is not None:
        with staged_output(job.verdicts) as staged, staged.open("w", newline="\n") as file:
            file.writelines(verdict_lines(run))
