"""`wafsim tune`"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from wafsim.cli.options import (
    INPUT,
    OUTPUT,
    dialect_option,
    engine_option,
    format_option,
    jobs_option,
    paranoia_option,
    scheduler_option,
    secrets_option,
    timeout_option,
    top_option,
)
from wafsim.cli.status import DONE
from wafsim.cli.traffic import TrafficArguments, traffic_options


@dataclass(frozen=True, slots=True, kw_only=True)
class TuneArguments(TrafficArguments):
    rules: tuple[str, ...]
    out: Path | None
    suspected: bool
    free_text: tuple[str, ...]
    first_id: int
    paranoia: int | None
    dialect: str
    engine: str
    jobs: int
    scheduler: str | None
    timeout: float
    output_format: str
    top: int
    show_secrets: bool


@click.command(short_help="Write the narrowest exclusions that let benign traffic through.")
@click.option(
    "--rules",
    multiple=True,
    required=True,
    type=INPUT,
    help="A file, glob or directory of SecLang. Several load in the order given.",
)
@click.option(
    "--out",
    type=OUTPUT,
    metavar="FILE",
    help="Write the exclusions, to be loaded before the rules. What must follow the rules goes to "
    "a second file, with -after in its name.",
)
@click.option(
    "--suspected", is_flag=True, help="Also act on suspected false positives in unlabelled traffic."
)
@click.option(
    "--free-text",
    multiple=True,
    metavar="VARIABLE",
    help="A variable, such as ARGS:password, that may hold anything. Where it needs an exclusion, "
    "exclude it from all detection rules, not only those that it was seen to match.",
)
@click.option(
    "--first-id",
    type=click.IntRange(1, 2_000_000_000),
    default=50_000,
    metavar="N",
    help="Give the exclusions the free rule ids from this one on (default 50000).",
)
@paranoia_option
@dialect_option
@traffic_options
@engine_option("engine", default="auto", help="The engine that proves the exclusions.")
@jobs_option
@scheduler_option
@timeout_option
@format_option
@top_option
@secrets_option
def tune(**given: Any) -> int:
    """Write exclusions for the benign requests of TRAFFIC that the rules block, and prove them.

    Each is for one rule, one variable and one path, unless the evidence needs more. The traffic is
    replayed with them; one that lets a labelled attack through is left out.
    """
    from wafsim.cli.output import print_result
    from wafsim.cli.progress import progress_bar
    from wafsim.engines.protocol import EngineOptions
    from wafsim.replay.driver import ReplayOptions
    from wafsim.terminal.tuning import print_tuning
    from wafsim.workflows.tuning.job import TuneJob, run_tune

    arguments = TuneArguments(**given)
    job = TuneJob(
        arguments.sources(),
        EngineOptions(arguments.rules, arguments.dialect, arguments.paranoia),
        arguments.engine,
        ReplayOptions(
            jobs=arguments.jobs, timeout=arguments.timeout, scheduler=arguments.scheduler
        ),
        arguments,
        arguments.out,
        arguments.suspected,
        arguments.free_text,
        arguments.first_id,
        arguments.show_secrets,
    )
    with progress_bar() as on_progress:
        tuning = run_tune(job, on_progress)
    print_result(tuning, arguments.output_format, lambda: print_tuning(tuning, arguments.top))
    return DONE
