"""The job behind `wafsim tune`."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from wafsim.analysis.suspects import suspected_requests
from wafsim.engines.kinds import ENGINES, LANGUAGES, dialect_for, kind_of
from wafsim.engines.native.engine import NativeSpec
from wafsim.engines.protocol import EngineOptions
from wafsim.model.errors import Position, WafsimError
from wafsim.replay.driver import ProgressListener, ReplayOptions
from wafsim.runs.outputs import check_outputs, is_standard_output, staged_output
from wafsim.runs.run import Run
from wafsim.seclang.syntax import to_bytes
from wafsim.traffic import ReadOptions, Source, SpooledTraffic, Traffic
from wafsim.workflows.stored.traced_matches import traced_matches
from wafsim.workflows.tuning.bench import Bench
from wafsim.workflows.tuning.confirming import confirm
from wafsim.workflows.tuning.escaping import fits_control
from wafsim.workflows.tuning.report import Tuning, report
from wafsim.workflows.tuning.rulebook import Rulebook
from wafsim.workflows.tuning.search import FIRST_ID, Search


@dataclass(frozen=True, slots=True)
class TuneJob:
    """Without `out`, nothing is written."""

    sources: Sequence[Source]
    rules: EngineOptions
    engine: str = "auto"
    options: ReplayOptions = ReplayOptions()  # noqa: RUF009
    reading: ReadOptions = ReadOptions()  # noqa: RUF009
    out: Path | None = None
    use_suspected: bool = False
    free_text: Sequence[str] = ()
    first_id: int = FIRST_ID
    show_secrets: bool = False


def run_tune(job: TuneJob, on_progress: ProgressListener | None = None) -> Tuning:
    _check_language(job)
    _check_free_text(job.free_text)
    traffic = Traffic(job.sources, job.reading)
    dialect = dialect_for(job.engine, job.rules.dialect)
    rules = replace(job.rules, dialect=dialect, timed=False, timeout=job.options.timeout)
    spec = NativeSpec.from_options(rules)
    outputs = _outputs(job.out)
    check_outputs(outputs, chain(traffic.inputs, spec.files))
    book = Rulebook(spec.ruleset, job.free_text)
    options = replace(job.options, timed=False, checks_expectations=False)
    with ExitStack() as stack:
        spooled = stack.enter_context(closing(SpooledTraffic(traffic)))
        bench = Bench(spooled, job.engine, rules, options, on_progress)
        baseline = bench.baseline()
        stack.callback(baseline.run.close)
        check_outputs(outputs, baseline.run.files_read)
        _check_labels(baseline.run, job.use_suspected)
        suspected = _suspected(baseline.run, options) if job.use_suspected else set()
        search = Search(bench, book, baseline, suspected, job.first_id)
        stack.enter_context(search.finished())
        result = report(baseline, search, suspected, list(map(str, outputs)), job.show_secrets)
        if job.engine == "auto":
            notes, warnings = confirm(bench, search)
            result = replace(
                result, notes=[*notes, *result.notes], warnings=[*warnings, *result.warnings]
            )
    with ExitStack() as staging:
        stage_exclusions(staging, outputs, (search.files.before, search.files.after))
    return result


def stage_exclusions(staging: ExitStack, paths: Sequence[Path], texts: Sequence[str]) -> None:
    """No file takes its place before all on the stack are whole."""
    for path, text in zip(paths, texts, strict=False):
        staging.enter_context(staged_output(path)).write_bytes(to_bytes(text))


def exclusion_files(out: Path) -> list[Path]:
    """The one to load before the rules, and the one to load after them."""
    return [out, out.parent / f"{out.stem}-after{out.suffix}"]


def _suspected(run: Run, options: ReplayOptions) -> set[int]:
    return suspected_requests(run, traced_matches(run, past_blocks=True, options=options))


def _check_language(job: TuneJob) -> None:
    for path in job.rules.rules:
        if (kind := kind_of(path)) not in (None, "seclang"):
            assert kind is not None
            cause = f"tune writes exclusions for SecLang rules, and this is {LANGUAGES[kind]}"
            raise WafsimError(cause, Position(path))
    if job.engine in (*ENGINES["lua"], *ENGINES["openapi"]):
        raise WafsimError(f"tune writes SecLang: use --engine {', '.join(ENGINES['seclang'])}")


def _check_free_text(names: Sequence[str]) -> None:
    for name in names:
        if ":" not in name or not fits_control(to_bytes(name)):
            raise WafsimError(f"--free-text takes one variable, such as ARGS:comment, not '{name}'")


def _outputs(out: Path | None) -> list[Path]:
    if out is None:
        return []
    is_stream = os.path.exists(out) and not (os.path.isfile(out) or os.path.isdir(out))
    if is_stream or is_standard_output(out):
        cause = "tune writes two files, so --out needs a file's name; without it, none is written"
        raise WafsimError(cause, Position(str(out)))
    return exclusion_files(out)


def _check_labels(run: Run, use_suspected: bool) -> None:
    if not (use_suspected or run.value("SELECT 1 FROM requests WHERE label = 'benign'")):
        raise WafsimError(
            "no request is labelled benign. Name such traffic with --benign or --labels, or add "
            "--suspected to act on suspected false positives"
        )
