"""Options that several commands share."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

_Command = TypeVar("_Command", bound=Callable[..., Any])

# Files are checked where they are opened, which gives the better message.
INPUT = click.Path(readable=False, allow_dash=True)
OUTPUT = click.Path(readable=False, path_type=Path)


class FiniteRange(click.FloatRange):
    """A range alone lets nan through, and inf."""

    name = "number"
    takes_infinity = False

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not (math.isfinite(number) or (self.takes_infinity and number == math.inf)):
            self.fail(f"{value} is not finite.", param, ctx)
        return number


class _Patience(FiniteRange):
    takes_infinity = True


class _Budget(_Patience):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return math.inf if value == "all" else super().convert(value, param, ctx)
        except click.BadParameter:
            self.fail(f"{value} is neither a number of seconds above 0, nor 'all'.", param, ctx)

    def _describe_range(self) -> str:
        return ""


def together(*options: Callable[[Any], Any]) -> Callable[[_Command], _Command]:
    def decorate(command: _Command) -> _Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _complete_engine(_context: click.Context, _option: click.Parameter, start: str) -> list[str]:
    from wafsim.engines.registry import engine_names

    return [name for name in engine_names() if name.startswith(start)]


def complete_hardware(_context: click.Context, _option: click.Parameter, start: str) -> list[str]:
    from wafsim.hardware.targets import target_files

    return [path.stem for path in target_files().values() if path.stem.startswith(start)]


def rules_option(help: str) -> Callable[[_Command], _Command]:
    return click.option("--rules", multiple=True, type=INPUT, help=help)


def engine_option(name: str, **settings: Any) -> Callable[[_Command], _Command]:
    metavar = "[auto|native|modsecurity|modsecurity2|luajit|openapi]"
    return click.option(
        "--engine", name, metavar=metavar, shell_complete=_complete_engine, **settings
    )


paranoia_option = click.option(
    "--paranoia", type=click.IntRange(1, 4), metavar="N", help="The CRS level, 1 to 4."
)
dialect_option = click.option(
    "--dialect",
    type=click.Choice(["v3", "v2"]),
    default="v3",
    help="Follow libmodsecurity 3 (the default) or Apache's ModSecurity 2.",
)
jobs_option = click.option(
    "--jobs", type=click.IntRange(1), default=1, metavar="N", help="Worker processes."
)
scheduler_option = click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Run the engines on a Dask cluster, such as tcp://HOST:8786. It sees all the traffic.",
)
format_option = click.option(
    "--format", "output_format", type=click.Choice(["table", "json"]), default="table",
    help="Print tables, or one JSON object.",
)  # fmt: skip
timeout_option = click.option(
    "--timeout",
    type=_Patience(0, min_open=True),
    default=10.0,
    metavar="SECONDS",
    help="Give up on a request that spends this long (default 10) in one rule.",
)
top_option = click.option(
    "--top", type=click.IntRange(1), default=15, metavar="N", help="Rows in a table (default 15)."
)
secrets_option = click.option(
    "--show-secrets", is_flag=True, help="Do not mask passwords and tokens."
)
hardware_option = click.option(
    "--hardware",
    metavar="NAME",
    shell_complete=complete_hardware,
    help="Model the times for a machine of 'wafsim hardware list', or for a target file.",
)
replay_options = together(
    engine_option(
        "engines",
        multiple=True,
        default=["auto"],
        help="For SecLang, modsecurity is the real library and native needs none; modsecurity2 "
        "replays through a private Apache. luajit runs Lua scripts. auto goes by the rules. Give "
        "several to compare them.",
    ),
    click.option(
        "--versus",
        multiple=True,
        type=INPUT,
        metavar="[ENGINE=]RULES",
        help="Another rule set to compare on the same traffic; commas join its files.",
    ),
    click.option(
        "--library",
        "libraries",
        multiple=True,
        type=INPUT,
        metavar="FILE",
        help="The libmodsecurity to use instead of the system's. Give several to compare them.",
    ),
    click.option(
        "--basis",
        type=click.Choice(["measured", "modeled"]),
        help="measured is the engine's own time; modeled predicts libmodsecurity's. Default: "
        "measured in libmodsecurity, modeled in the native engine.",
    ),
    click.option("--model", type=INPUT, metavar="FILE", help="Costs from 'wafsim model fit'."),
    hardware_option,
    dialect_option,
    click.option("--no-cost", is_flag=True, help="Verdicts only, which is faster."),
    click.option(
        "--budget",
        type=_Budget(0, min_open=True),
        metavar="SECONDS|all",
        help="Give every request a verdict, but time only a sample, for about this long. Default: "
        "10 on a large input, and else all.",
    ),
    jobs_option,
    scheduler_option,
    timeout_option,
    click.option("--out", type=OUTPUT, metavar="RUN", help="Save the run as a SQLite file."),
    click.option("--verdicts", type=OUTPUT, metavar="FILE", help="Write one JSON line a request."),
)
table_options = together(format_option, top_option)
