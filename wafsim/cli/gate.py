"""`wafsim gate`"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wafsim.cli.lua_options import lua_options
from wafsim.cli.options import (
    INPUT,
    OUTPUT,
    FiniteRange,
    engine_option,
    jobs_option,
    paranoia_option,
    rules_option,
    scheduler_option,
    secrets_option,
    timeout_option,
    together,
    top_option,
)
from wafsim.cli.settings import settings_options
from wafsim.cli.status import CHECK_FAILED, DONE
from wafsim.cli.traffic import TrafficArguments, traffic_options
from wafsim.model.budgets import COST_PERCENT, P99_PERCENT, Budgets
from wafsim.model.lua_options import LuaOptions

if TYPE_CHECKING:
    from wafsim.analysis.gate.result import GateResult

_DOCUMENTS = {"markdown": "Markdown for a pull request", "junit": "JUnit XML", "sarif": "SARIF"}


class _Amount(FiniteRange):
    """A percent sign may follow it."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(str(value).removesuffix("%"), param, ctx)


def _percent(name: str, help: str, default: float | None = None) -> Callable[[Any], Any]:
    return click.option(name, type=_Amount(0), default=default, metavar="PERCENT", help=help)


def _requests(name: str, help: str, default: int | None = 0) -> Callable[[Any], Any]:
    return click.option(name, type=click.IntRange(0), default=default, metavar="N", help=help)


_budget_options = together(
    _percent("--max-cost-increase", f"Of the total cost (default {COST_PERCENT:g}).", COST_PERCENT),
    _percent(
        "--max-p99-increase",
        f"Of the 99th percentile. Default: {P99_PERCENT:g}, or none if the total's was widened.",
    ),
    _percent("--max-rule-increase", "What one rule may add to the total. Default: the total's."),
    _requests("--max-false-positives", "Benign requests that may be newly blocked (default 0)."),
    _requests("--max-missed-attacks", "Attacks that may be newly allowed (default 0)."),
    _requests(
        "--max-unlabelled-changes", "Other requests that may change verdict. Default: any.", None
    ),
    click.option(
        "--accept-slow-rule",
        multiple=True,
        type=click.IntRange(0),
        metavar="ID",
        help="A rule that may be newly slow. It is still reported. Repeatable.",
    ),
    click.option("--fail-inconclusive", is_flag=True, help="Also fail if a check cannot tell."),
)
_output_options = together(
    click.option(
        "--format",
        "output_format",
        type=click.Choice(["table", "json", *_DOCUMENTS]),
        default="table",
        help="What to print.",
    ),
    *(
        click.option(f"--{name}", type=OUTPUT, metavar="FILE", help=f"Also write {title}.")
        for name, title in _DOCUMENTS.items()
    ),
    top_option,
    secrets_option,
)


@dataclass(frozen=True, slots=True, kw_only=True)
class GateArguments(TrafficArguments):
    baseline: tuple[str, ...]
    rules: tuple[str, ...]
    engine: str | None
    dialect: str | None
    paranoia: int | None
    jobs: int
    scheduler: str | None
    timeout: float
    time_limit: float
    time_identical: bool
    output_format: str
    top: int
    show_secrets: bool
    lua: LuaOptions


@click.command(short_help="Fail a build if a change of rules costs more or judges worse.")
@rules_option("The rules as they are now: a file, glob or directory. Several load in order.")
@click.option(
    "--baseline",
    multiple=True,
    type=INPUT,
    metavar="RULES|RUN|git:REF",
    help="The rules before the change: named as --rules are, kept in a saved run, or the same "
    "paths at a git commit.",
)
@_budget_options
@click.option(
    "--time-limit",
    type=_Amount(0),
    default=20.0,
    metavar="SECONDS",
    help="For loading and timing, which ends sooner if the answer is clear (default 20).",
)
@click.option("--time-identical", is_flag=True, help="Time identical rules too, to see the noise.")
@_output_options
@engine_option("engine", help="Default: a saved run's, or else auto, which goes by the rules.")
@click.option(
    "--dialect",
    type=click.Choice(["v3", "v2"]),
    help="Follow libmodsecurity 3 or Apache's ModSecurity 2. Default: a saved run's, or else v3.",
)
@paranoia_option
@jobs_option
@scheduler_option
@timeout_option
@traffic_options
@settings_options
@lua_options
def gate(**given: Any) -> int:
    """Replay TRAFFIC through the rules and a baseline, and exit with 1 if the rules are worse.

    Worse is more cost (in total, at p99 or in one rule), a benign request newly blocked, an attack
    newly allowed, a new timeout or crash, an 'expect' that newly fails, or a rule whose time newly
    grows faster than its input. A cost fails only if its change is both significant and over the
    budget. Options can be kept in wafsim.toml.
    """
    from wafsim.engines.protocol import EngineOptions
    from wafsim.workflows.gate.gating import GateJob, run_gate
    from wafsim.workflows.gate.timing import TimingOptions

    budgets = Budgets(**{field.name: given.pop(field.name) for field in fields(Budgets)})
    files = {name: path for name in _DOCUMENTS if (path := given.pop(name))}
    settings = given.pop("settings")
    arguments = GateArguments(**given)
    for name in ("rules", "baseline"):
        if not given[name]:
            raise click.UsageError(f"Missing option '--{name}', or '{name}' in wafsim.toml.")
    _check_one_document(files, arguments.output_format)
    job = GateJob(
        arguments.sources(),
        arguments,
        arguments.baseline,
        EngineOptions(arguments.rules, paranoia=arguments.paranoia, lua=arguments.lua),
        budgets,
        TimingOptions(arguments.time_limit, arguments.time_identical, arguments.timeout),
        arguments.engine,
        arguments.dialect,
        arguments.jobs,
        list(files.values()),
        arguments.show_secrets,
        settings,
        arguments.scheduler,
    )
    with _steps() as on_step:
        result = run_gate(job, on_step)
    _report(result, files, arguments)
    return DONE if result.passed else CHECK_FAILED


def _check_one_document(files: dict[str, Path], output_format: str) -> None:
    """The tables give way to a document on standard output. Another document cannot."""
    from wafsim.runs.outputs import is_standard_output

    for name, path in files.items():
        if is_standard_output(path) and output_format not in ("table", name):
            raise click.UsageError(
                f"--format {output_format} and --{name} {path} both write to standard output; "
                f"give --{name} a file."
            )


@contextmanager
def _steps() -> Iterator[Callable[[str, float | None], None]]:
    from rich.console import Console

    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    # Slowly, because drawing takes time from the workers.
    with Console(stderr=True).status("Loading the rules", refresh_per_second=2) as status:
        yield lambda step, share: status.update(f"{step}: {share:.0%}" if share else step)


def _report(result: "GateResult", files: dict[str, Path], arguments: GateArguments) -> None:
    from wafsim.cli.output import print_json, warn
    from wafsim.reports.gate_junit import gate_junit
    from wafsim.reports.gate_markdown import gate_markdown
    from wafsim.reports.gate_sarif import gate_sarif
    from wafsim.runs.outputs import is_standard_output, staged_output
    from wafsim.terminal.gate_tables import print_gate

    writers = {"markdown": gate_markdown, "junit": gate_junit, "sarif": gate_sarif}
    stdout_is_taken = any(map(is_standard_output, files.values()))
    for name, path in files.items():
        with staged_output(path) as staged:
            staged.write_bytes(writers[name](result).encode())
    if arguments.output_format == "table" and not stdout_is_taken:
        print_gate(result, arguments.top)
        return
    undecided = [check for check in result.checks if check.status == "inconclusive"]
    warn([*(f"{each.title}: {each.summary}" for each in undecided), *result.warnings], "warning")
    if stdout_is_taken:
        return
    if arguments.output_format == "json":
        print_json(result)
    else:
        click.echo(writers[arguments.output_format](result).encode(), nl=False)
