"""The job behind `wafsim replay`, `wafsim demo` and `replay_traffic`."""

import json
from collections.abc import Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from wafsim.analysis.requests import verdicts
from wafsim.engines.protocol import EngineOptions, EngineSpec
from wafsim.engines.registry import engine_spec
from wafsim.model.errors import WafsimError
from wafsim.replay.driver import ProgressListener, ReplayOptions, replay
from wafsim.replay.supervisor import Supervisor
from wafsim.runs.outputs import check_outputs, staged_output
from wafsim.runs.run import Run
from wafsim.traffic import ReadOptions, Source, SpooledTraffic, Traffic
from wafsim.workflows.bundled import STARTER_RULES

_TAKE_LIBRARY = frozenset(("auto", "modsecurity"))


@dataclass(frozen=True, slots=True)
class ReplayJob:
    sources: Sequence[Source]
    engines: Sequence[str]
    engine_options: EngineOptions
    options: ReplayOptions
    reading: ReadOptions
    out: Path | None = None
    verdicts: Path | None = None
    libraries: Sequence[str] = ()


def run_replay(job: ReplayJob, on_progress: ProgressListener | None = None) -> list[Run]:
    """A run for each engine; the outputs hold the first. If that is partial, no other follows."""
    if job.options.jobs < 1 or not job.options.timeout > 0:
        raise WafsimError("jobs and timeout must be greater than 0")
    traffic = Traffic(job.sources, job.reading)
    engine_options = replace(
        job.engine_options, timed=job.options.timed, timeout=job.options.timeout
    )
    notes: tuple[str, ...] = ()
    if not engine_options.rules:
        engine_options = replace(engine_options, rules=(str(STARTER_RULES),))
        notes = ("No rules were named, so these are wafsim's starter rules.",)
    specs = [
        engine_spec(name, replace(engine_options, library=library))
        for name, library in _engines(job)
    ]
    outputs = [path for path in (job.out, job.verdicts) if path is not None]
    rule_files = [file for spec in specs for file in spec.files]
    check_outputs(outputs, chain(traffic.inputs, rule_files))
    options = replace(job.options, paranoia=engine_options.paranoia, notes=notes)
    first, *others = specs
    _check_engines(others, options)
    with closing(SpooledTraffic(traffic)) if others else nullcontext(traffic) as exchanges:
        runs = [replay(exchanges, first, options, on_progress)]
        _write_outputs(job, runs[0])
        # One after the other, so that no engine's times suffer from another's work.
        for spec in () if runs[0].facts.partial else others:
            runs.append(replay(exchanges, spec, options, on_progress))
            if runs[-1].facts.partial:
                raise KeyboardInterrupt
    return runs


def _engines(job: ReplayJob) -> list[tuple[str, str | None]]:
    """Each engine with its library. One that takes a library runs once for each that is named."""
    names = list(dict.fromkeys(job.engines))
    if not names:
        raise WafsimError("no engine was named")
    if job.libraries and _TAKE_LIBRARY.isdisjoint(names):
        raise WafsimError("--library names a libmodsecurity, so it needs --engine modsecurity")
    return [
        (name, library)
        for name in names
        for library in (job.libraries if job.libraries and name in _TAKE_LIBRARY else [None])
    ]


def _check_engines(specs: Sequence[EngineSpec], options: ReplayOptions) -> None:
    """An engine that cannot start should say so before the others have taken their time."""
    for spec in specs:
        with closing(Supervisor(spec, options.timed, options.timeout)) as worker:
            worker.wait_until_open()


def _write_outputs(job: ReplayJob, run: Run) -> None:
    if job.out is not None:
        run.save(job.out)
    if job.verdicts is not None:
        with staged_output(job.verdicts) as staged, staged.open("w", newline="\n") as file:
            file.writelines(json.dumps(verdict) + "\n" for verdict in verdicts(run))
