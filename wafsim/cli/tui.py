"""`wafsim tui`"""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from wafsim.cli.lua_options import lua_options
from wafsim.cli.options import INPUT, paranoia_option, replay_options, secrets_option
from wafsim.cli.replay import ReplayArguments, any_rules_option
from wafsim.cli.traffic import traffic_options

if TYPE_CHECKING:
    from wafsim.tui.state import State

_FOR_A_RUN = ("traffic", "against", "hardware", "show_secrets")


@click.command(
    short_help="Explore a run, or a replay as it goes, in the terminal.",
    options_metavar="[OPTIONS] RUN |",
)
@click.option("--against", type=INPUT, metavar="RUN", help="An earlier run, for the Diff screen.")
@any_rules_option
@paranoia_option
@traffic_options
@replay_options
@secrets_option
@lua_options
def tui(against: str | None, **options: Any) -> int:
    """Explore a RUN that 'wafsim replay --out' saved: find the costliest rule, see why it is
    costly, and try a fix. Press ? there for help.

    Given TRAFFIC instead, it replays that as 'wafsim replay' does, and fills in as it goes. A
    second RUN is compared with the first, as by 'wafsim diff'.
    """
    from wafsim.runs.run import is_run_file
    from wafsim.tui.launch import check_terminal, explore, open_lanes

    arguments = ReplayArguments(**options)
    names = arguments.traffic
    if not any((names, arguments.benign, arguments.attack)):
        raise click.UsageError("name a run or traffic, or try 'wafsim demo --tui'.")
    if not any(is_run_file(name) or name.endswith(".wafsim") for name in names):
        return explore_replay(arguments, against)
    _refuse_replay_options()
    if len(names) + bool(against) > 2:
        raise click.UsageError("name one run, or two to compare.")
    with open_lanes() as lanes:
        state = _state_for(names[-1], names[0] if names[1:] else against, arguments)
        check_terminal()
        return explore(lanes, state)


def explore_replay(arguments: ReplayArguments, against: str | None, is_demo: bool = False) -> int:
    from wafsim.model.urls import file_behind
    from wafsim.runs.outputs import check_outputs, is_standard_output
    from wafsim.tui.launch import check_terminal, explore, open_lanes
    from wafsim.tui.state import State
    from wafsim.workflows.bundled import STARTER_RULES
    from wafsim.workflows.exploring.messages import Subject

    baseline = _opened(against)
    outputs = [path for path in (arguments.out, arguments.verdicts) if path]
    if any(map(is_standard_output, outputs)):
        raise click.UsageError("standard output is the TUI's; name a file to write.")
    check_outputs(outputs, [baseline] if baseline else [])
    check_terminal()
    with tempfile.TemporaryDirectory(prefix="wafsim-") as folder:
        if (
            is_demo
            and not outputs
            and arguments.engines in (("auto",), ("native",), ("modsecurity",))
        ):
            # So that trying the editor leaves the installed rules alone.
            copy = shutil.copytree(STARTER_RULES, Path(folder, "rules"))
            arguments = replace(arguments, rules=(str(copy),))
        job = arguments.job(is_demo)
        job.target()
        first, *others = (Path(file_behind(each.name) or each.name) for each in job.sources)
        state = State(
            Subject(Path(folder, "to come"), arguments.show_secrets),
            "demo" if is_demo else first.name + f" +{len(others)}" * bool(others),
            arguments.hardware,
            baseline=baseline,
            inputs=(first, *others, *outputs, *([baseline] if baseline else [])),
            is_replaying=True,
        )
        with open_lanes() as lanes:
            return explore(lanes, state, job)


def _state_for(name: str, against: str | None, arguments: ReplayArguments) -> "State":
    from wafsim.hardware.targets import find_target
    from wafsim.tui.state import State
    from wafsim.workflows.exploring.messages import Subject

    path, baseline = _opened(name), _opened(against)
    assert path is not None
    if arguments.hardware is not None:
        find_target(arguments.hardware)
    subject, inputs = Subject(path, arguments.show_secrets), tuple(filter(None, (path, baseline)))
    return State(subject, path.name, arguments.hardware, baseline=baseline, inputs=inputs)


def _opened(name: str | None) -> Path | None:
    """A file that is no run is refused before the screen is taken over."""
    from wafsim.runs.run import Run

    if name is None:
        return None
    Run.open(path := Path(name).expanduser()).close()
    return path.absolute()


def _refuse_replay_options() -> None:
    context = click.get_current_context()
    for option in context.command.params:
        is_given = context.get_parameter_source(option.name or "") is ParameterSource.COMMANDLINE
        if is_given and option.name not in _FOR_A_RUN:
            raise click.UsageError(f"{option.opts[0]} is for a replay, and this is a saved run.")
