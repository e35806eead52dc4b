"""Questions about compiling the run's rules to cheaper ones. They share one lane's desk."""

import hashlib
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from wafsim.analysis.capacity.machine import MachineOptions
from wafsim.engines.lua.modsecurity.library import ScriptLibrary
from wafsim.hardware.targets import target_path
from wafsim.model.display import counted
from wafsim.model.errors import Position, WafsimError
from wafsim.runs.run import Run
from wafsim.workflows.exploring.desk import Desk
from wafsim.workflows.exploring.typed_paths import typed_path
from wafsim.workflows.optimizing.capacity import capacity_of
from wafsim.workflows.optimizing.job import Optimized, OptimizeJob, run_optimize
from wafsim.workflows.optimizing.report import Capacity, Optimization, Total
from wafsim.workflows.optimizing.stamp import check_stamp
from wafsim.workflows.replaying import working_in
from wafsim.workflows.stored.definitions import keeps_seclang
from wafsim.workflows.stored.origin import job_again, working_folder
from wafsim.workflows.stored.rules import ran_seclang

_NOT_SECLANG = "only SecLang rules can be optimized, and this run is of Lua or OpenAPI"
_GONE = (
    "{error}. It needs the traffic and the rule files. Where they are, run: wafsim optimize "
    "TRAFFIC --rules FILE --out optimized.conf"
)
_CHANGED = "the rule files have changed since this run. Press R to replay through them, or run: {}"
_CHANGED_SINCE = "the rule files have changed since they were optimized; optimize them again"
_NOT_OURS = "this file exists, and 'wafsim optimize' did not write it"


@dataclass(frozen=True, slots=True)
class Wish:
    """Its `number` tells it from an equal one, whose timings were others."""

    number: int
    allow_tradeoffs: bool = False
    skip: frozenset[str] = frozenset()


def optimization(desk: Desk, wish: Wish, hardware: str | None) -> Optimization:
    """Tells each `Step`, and each `Change` once it is decided."""
    run = desk.run
    job = replace(
        _job_of(run),
        allow_tradeoffs=wish.allow_tradeoffs,
        skip=sorted(wish.skip),
        machine=MachineOptions(hardware and str(target_path(hardware).absolute())),
        show_secrets=desk.show_secrets,
    )
    with working_in(working_folder(run)):
        digests = _digests(_files_of_run(run, job))
        optimized = run_optimize(job, desk.tell)
    _results(desk)[wish] = optimized, digests
    report, requests = optimized.report, run.value("SELECT count(*) FROM requests")
    if report.requests != requests:
        today = counted(report.requests, "request")
        warning = f"The traffic holds {today} today, and the run {requests:,}."
        report = replace(report, warnings=[*report.warnings, warning])
    return report


def capacity_on(
    desk: Desk, hardware: str | None, same_verdict: Total | None, total: Total | None
) -> tuple[Capacity, list[str]]:
    """From the run's own costs, as on the Capacity screen. And warnings."""
    return capacity_of(desk.run, MachineOptions(hardware), same_verdict, total)


def write(desk: Desk, wish: Wish, name: str) -> Path:
    """`name` is as the user typed it. Only a generated file is ever replaced."""
    path = typed_path(name, "the optimized rules").absolute()
    if wish not in _results(desk):
        raise WafsimError("the process that held the result has ended; optimize again")
    optimized, digests = _results(desk)[wish]
    if path.is_file():
        try:
            check_stamp(path)
        except WafsimError:
            raise WafsimError(_NOT_OURS, Position(name)) from None
    with working_in(working_folder(desk.run)):
        # The file's stamp would vouch for rules that it was not made of.
        if _digests(digests) != digests:
            raise WafsimError(_CHANGED_SINCE)
        optimized.write(path)
    return path


def _job_of(run: Run) -> OptimizeJob:
    if not (ran_seclang(run) and keeps_seclang(run)):
        raise WafsimError(_NOT_SECLANG)
    try:
        again = job_again(run, None)
    except WafsimError as error:
        raise WafsimError(_GONE.format(error=error)) from None
    library = next(iter(again.libraries), None)
    rules = replace(again.engine_options, library=library, basis=None, model=None)
    options = replace(again.options, timed=True)
    return OptimizeJob(again.sources, rules, again.engines[0], options, again.reading)


def _files_of_run(run: Run, job: OptimizeJob) -> list[Path]:
    """Those of the job's rules, which must still be the run's."""
    scripts = ScriptLibrary(job.rules)
    ruleset = scripts.load_rules()
    # The run also keeps the files that scripts read.
    if not ruleset.snapshot().items() <= run.rule_files().items():
        raise WafsimError(_CHANGED.format(_command(job)))
    return [*ruleset.files, *scripts.files]


def _command(job: OptimizeJob) -> str:
    words = ["wafsim", "optimize", *(source.name for source in job.sources)]
    words += [word for path in job.rules.rules for word in ("--rules", path)]
    words += ["--dialect", job.rules.dialect] * (job.rules.dialect != "v3")
    words += ["--paranoia", str(job.rules.paranoia)] * (job.rules.paranoia is not None)
    return shlex.join([*words, "--out", "optimized.conf"])


def _digests(files: Iterable[Path]) -> dict[Path, bytes]:
    return {file: hashlib.sha256(file.read_bytes()).digest() for file in files}


def _results(desk: Desk) -> dict[Wish, tuple[Optimized, dict[Path, bytes]]]:
    return desk.kept(Optimized, dict)
