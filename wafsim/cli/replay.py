"""`wafsim replay`"""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wafsim.cli.lua_options import lua_options
from wafsim.cli.options import (
    paranoia_option,
    replay_options,
    rules_option,
    secrets_option,
    table_options,
)
from wafsim.cli.status import CHECK_FAILED, DONE, INTERRUPTED
from wafsim.cli.traffic import TrafficArguments, traffic_options
from wafsim.model.lua_options import LuaOptions

if TYPE_CHECKING:
    from wafsim.model.rules import Basis
    from wafsim.workflows.replaying import ReplayJob


@dataclass(frozen=True, slots=True, kw_only=True)
class ReplayArguments(TrafficArguments):
    engines: tuple[str, ...]
    libraries: tuple[str, ...]
    versus: tuple[str, ...]
    basis: "Basis | None"
    model: str | None
    hardware: str | None
    dialect: str
    no_cost: bool
    budget: float | None
    jobs: int
    scheduler: str | None
    timeout: float
    out: Path | None
    verdicts: Path | None
    show_secrets: bool
    lua: LuaOptions
    output_format: str = "table"
    top: int = 0
    rules: tuple[str, ...] = ()
    paranoia: int | None = None

    def job(self, is_demo: bool = False) -> "ReplayJob":
        from wafsim.engines.protocol import EngineOptions
        from wafsim.replay.driver import ReplayOptions
        from wafsim.workflows.replaying import ReplayJob

        return ReplayJob(
            self.sources(),
            self.engines,
            EngineOptions(
                self.rules,
                self.dialect,
                self.paranoia,
                basis=self.basis,
                model=self.model,
                lua=self.lua,
            ),
            ReplayOptions(not self.no_cost, self.jobs, self.timeout, scheduler=self.scheduler),
            self,
            self.out,
            self.verdicts,
            self.libraries,
            self.versus,
            is_demo,
            self.hardware,
            budget=self.budget,
        )


any_rules_option = rules_option(
    "A file, glob or directory: SecLang, such as a CRS checkout, a Lua script or an OpenAPI "
    "document. Several load in the order given. Default: the starter rules."
)


@click.command(short_help="Rank rules by cost, and list the requests that they block.")
@any_rules_option
@paranoia_option
@traffic_options
@replay_options
@table_options
@secrets_option
@lua_options
def replay(**arguments: Any) -> int:
    """Replay TRAFFIC through the rules; rank them by cost and list the blocked requests.

    TRAFFIC is a capture, an access, audit or error log, a HAR file, a go-ftw suite, raw HTTP or a
    trace, plain or compressed: a file, directory, glob or URL, or - for standard input. The exit
    status is 1 if a go-ftw test or an 'expect' of a trace fails.
    """
    return replay_and_print(ReplayArguments(**arguments))


def replay_and_print(arguments: ReplayArguments, is_demo: bool = False) -> int:
    from wafsim.cli.output import print_json, warn
    from wafsim.cli.progress import progress_bar
    from wafsim.runs.outputs import is_standard_output
    from wafsim.workflows.replaying import run_replay

    job = arguments.job(is_demo)
    if not (job.out or job.versus or job.engines[1:] or job.libraries[1:]):
        job = replace(job, options=replace(job.options, is_only_summed=True))
    target = job.target()
    with progress_bar() as on_progress:
        runs = run_replay(job, on_progress)
    # Imported by now, while a worker was waited for.
    from wafsim.analysis.summary import summarize

    summary = summarize(runs[0], arguments.show_secrets, runs[1:], target)
    for run in runs:
        run.close()
    outputs = filter(None, (arguments.out, arguments.verdicts))
    stdout_is_taken = any(map(is_standard_output, outputs))
    shows_table = arguments.output_format == "table" and not stdout_is_taken
    if shows_table:
        from wafsim.terminal.tables import print_summary

        print_summary(summary, arguments.top)
    else:
        warn(summary.notes, "note")
        if not stdout_is_taken:
            print_json(summary)
    # A table shows its warnings, but that is no help to someone who has redirected it.
    if not (shows_table and os.path.sameopenfile(1, 2)):
        warn(summary.warnings, "warning")
    if summary.partial:
        return INTERRUPTED
    return CHECK_FAILED if summary.expectations.failed else DONE
