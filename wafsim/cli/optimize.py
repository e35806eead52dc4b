"""`wafsim optimize`"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from wafsim.cli.options import (
    OUTPUT,
    complete_hardware,
    dialect_option,
    engine_option,
    format_option,
    jobs_option,
    paranoia_option,
    rules_option,
    scheduler_option,
    secrets_option,
    timeout_option,
)
from wafsim.cli.status import CHECK_FAILED, DONE
from wafsim.cli.traffic import TrafficArguments, traffic_options


@dataclass(frozen=True, slots=True, kw_only=True)
class OptimizeArguments(TrafficArguments):
    rules: tuple[str, ...]
    out: Path | None
    check: bool
    allow_tradeoffs: bool
    skip: tuple[str, ...]
    runs: tuple[str, ...]
    hardware: str | None
    cores: int | None
    paranoia: int | None
    dialect: str
    engine: str
    jobs: int
    scheduler: str | None
    timeout: float
    output_format: str
    show_secrets: bool


@click.command(short_help="Compile the rules to cheaper ones, and measure each saving.")
@rules_option("A file, glob or directory of SecLang. Several load in the order given.")
@click.option(
    "--out", type=OUTPUT, metavar="FILE", help="Write the rule set to load instead of the original."
)
@click.option(
    "--check",
    is_flag=True,
    help="Write nothing. Fail if the original has changed since --out was generated.",
)
@click.option("--allow-tradeoffs", is_flag=True, help="Also try changes that inspect less.")
@click.option(
    "--skip", multiple=True, metavar="NAME", help="Do not try this change, by its name in the list."
)
@click.option(
    "--runs",
    multiple=True,
    metavar="TECHNOLOGY",
    help="The site runs this, so its rules stay: php, java, windows, node, ruby or perl.",
)
@click.option(
    "--hardware",
    metavar="NAME",
    shell_complete=complete_hardware,
    help="Give the capacity for a machine of 'wafsim hardware list', or for a target file.",
)
@click.option("--cores", type=click.IntRange(1, 4096), metavar="N", help="Its number of cores.")
@paranoia_option
@dialect_option
@traffic_options
@engine_option("engine", default="auto", help="The engine that replays and times each change.")
@jobs_option
@scheduler_option
@timeout_option
@format_option
@secrets_option
def optimize(**given: Any) -> int:
    """Compile the rules to a cheaper rule set with the same verdicts. The original stays as it is.

    Each change is replayed on TRAFFIC. It is kept only if no verdict changes, and a paired timing
    on the real engine shows a saving.
    """
    arguments = OptimizeArguments(**given)
    return _check(arguments) if arguments.check else _optimize(arguments)


def _optimize(arguments: OptimizeArguments) -> int:
    from wafsim.analysis.capacity.machine import MachineOptions
    from wafsim.cli.output import print_result
    from wafsim.cli.progress import status_line
    from wafsim.engines.protocol import EngineOptions
    from wafsim.replay.driver import ReplayOptions
    from wafsim.terminal.optimizing import print_optimization
    from wafsim.workflows.fixing.effect import Step
    from wafsim.workflows.optimizing.job import OptimizeJob, run_optimize

    if not arguments.rules:
        raise click.UsageError("Missing option '--rules'.")
    job = OptimizeJob(
        arguments.sources(),
        EngineOptions(arguments.rules, arguments.dialect, arguments.paranoia),
        arguments.engine,
        ReplayOptions(
            jobs=arguments.jobs, timeout=arguments.timeout, scheduler=arguments.scheduler
        ),
        arguments,
        arguments.out,
        arguments.allow_tradeoffs,
        arguments.skip,
        arguments.runs,
        MachineOptions(arguments.hardware, arguments.cores),
        arguments.show_secrets,
    )
    with status_line() as show:
        optimized = run_optimize(job, lambda e: show(e.doing) if isinstance(e, Step) else None)
    report = optimized.report
    print_result(report, arguments.output_format, lambda: print_optimization(report))
    return DONE


def _check(arguments: OptimizeArguments) -> int:
    from wafsim.cli.output import print_json
    from wafsim.terminal.optimizing import print_freshness
    from wafsim.workflows.optimizing.stamp import check_stamp

    if arguments.out is None:
        raise click.UsageError("--check needs the generated file, as --out FILE.")
    source = click.get_current_context().get_parameter_source("dialect")
    dialect = arguments.dialect if source is ParameterSource.COMMANDLINE else None
    freshness = check_stamp(arguments.out, arguments.rules, arguments.paranoia, dialect)
    (print_json if arguments.output_format == "json" else print_freshness)(freshness)
    return DONE if freshness.fresh else CHECK_FAILED
