"""The job behind `wafsim replay`, `wafsim demo` and `replay_traffic`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wafsim.analysis.requests import verdicts
from wafsim.engines.protocol import EngineOptions
from wafsim.engines.registry import engine_spec
from wafsim.model.errors import WafsimError
from wafsim.replay.driver import ProgressListener, ReplayOptions, replay
from wafsim.runs.outputs import check_outputs, staged_output
from wafsim.runs.run import Run
from wafsim.traffic import STDIN, Source, Traffic, trace_line
from wafsim.workflows.bundled import STARTER_RULES


@dataclass(frozen=True, slots=True)
class ReplayJob:
    sources: Sequence[Source]
    engine: str
    engine_options: EngineOptions
    options: ReplayOptions
    strict: bool = False
    out: Path | None = None
    verdicts: Path | None = None


def labelled_sources(
    traffic: Sequence[str], benign: Sequence[str] = (), attack: Sequence[str] = ()
) -> list[Source]:
    if not (traffic or benign or attack):
        raise WafsimError("no traffic to replay: name a capture, an access log or a trace")
    return [
        *map(Source, traffic),
        *(Source(path, "benign") for path in benign),
        *(Source(path, "attack") for path in attack),
    ]


def run_replay(job: ReplayJob, on_progress: ProgressListener | None = None) -> Run:
    if job.options.jobs < 1 or not job.options.timeout > 0:
        raise WafsimError("jobs and timeout must be greater than 0")
    traffic = Traffic(job.sources, strict=job.strict)
    engine_options = job.engine_options
    notes: tuple[str, ...] = ()
    if not engine_options.rules:
        engine_options = replace(engine_options, rules=(str(STARTER_RULES),))
        notes = ("No rules were named, so these are wafsim's starter rules.",)
    spec = engine_spec(job.engine, engine_options)
    outputs = [path for path in (job.out, job.verdicts) if path is not None]
    check_outputs(outputs, [*_input_files(traffic, job.sources), *spec.files])
    options = replace(job.options, paranoia=engine_options.paranoia, notes=notes)
    run = replay(traffic, spec, options, on_progress)
    if job.out is not None:
        run.save(job.out)
    if job.verdicts is not None:
        with staged_output(job.verdicts) as staged, staged.open("w", newline="\n") as file:
            file.writelines(json.dumps(verdict) + "\n" for verdict in verdicts(run))
    return run


def convert_traffic(sources: Sequence[Source], out: Path, strict: bool) -> Traffic:
    """Writes the traffic as one trace. The result's `recordings` say what was read."""
    traffic = Traffic(sources, strict=strict)
    check_outputs([out], _input_files(traffic, sources))
    with staged_output(out) as staged, staged.open("wb") as file:
        file.writelines(map(trace_line, traffic))
    return traffic


def _input_files(traffic: Traffic, sources: Sequence[Source]) -> list[Path | int]:
    standard_input = [0] if any(source.path == STDIN for source in sources) else []
    return [*traffic.files, *standard_input]
