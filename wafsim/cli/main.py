"""The `wafsim` command, and how it ends: 0 done, 1 a check failed, 2 bad usage or input."""

import gc
import io
import sys
from typing import NoReturn

import click

from wafsim._version import __version__
from wafsim.cli.capacity import capacity
from wafsim.cli.completion import completion
from wafsim.cli.convert import convert
from wafsim.cli.demo import demo
from wafsim.cli.diff import diff
from wafsim.cli.doctor import doctor
from wafsim.cli.explain import explain
from wafsim.cli.false_positives import false_positives
from wafsim.cli.gate import gate
from wafsim.cli.hardware import hardware
from wafsim.cli.lint import lint
from wafsim.cli.model import model
from wafsim.cli.optimize import optimize
from wafsim.cli.replay import replay
from wafsim.cli.report import report
from wafsim.cli.self_profile import profiled, self_profile_option, without_flag
from wafsim.cli.status import BAD_INPUT, INTERRUPTED
from wafsim.cli.tui import tui
from wafsim.cli.tune import tune
from wafsim.model.display import printable
from wafsim.model.errors import WafsimError
from wafsim.replay.signals import treat_all_like_ctrl_c


@click.group(
    commands=[
        demo,
        replay,
        tui,
        report,
        explain,
        false_positives,
        tune,
        optimize,
        diff,
        gate,
        lint,
        capacity,
        hardware,
        convert,
        doctor,
        model,
        completion,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="wafsim")
@self_profile_option
def wafsim() -> None:
    """Replay recorded traffic through WAF rules: see what each rule costs and whom it blocks.

    New here? Run 'wafsim demo'.
    """


def main() -> NoReturn:
    if sys.stdout is None or sys.stderr is None:
        _fail("standard output or standard error is closed")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    treat_all_like_ctrl_c()
    # Rules and traffic are many small objects, and hardly any cycles.
    gc.set_threshold(20_000)
    arguments, profile = without_flag(sys.argv[1:], wafsim.commands)
    try:
        with profiled(profile, arguments):
            # Only when click reads the arguments itself does it expand wildcards for Windows.
            sys.argv[1:] = arguments
            status = wafsim.main(prog_name="wafsim", standalone_mode=False)
        sys.exit(status or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(BAD_INPUT)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "wafsim"
        _fail(f"{error.format_message()} See '{command} --help'.")
    except (WafsimError, OSError) as error:
        _fail(str(error))
    except (click.Abort, KeyboardInterrupt):
        sys.exit(INTERRUPTED)


def _fail(message: str) -> NoReturn:
    click.echo(f"wafsim: {printable(message)}", err=True)
    sys.exit(BAD_INPUT)
