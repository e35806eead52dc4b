"""Runs the TUI in the terminal, and ends all that it started."""

import gc
import os
import signal
import sys
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from wafsim.model.errors import WafsimError
from wafsim.replay.signals import STOP_SIGNALS
from wafsim.tui.imports import take_turns
from wafsim.workflows.exploring.lanes import Lanes

if TYPE_CHECKING:
    from wafsim.tui.app import Explorer
    from wafsim.tui.state import State
    from wafsim.workflows.replaying import ReplayJob

# For a replay that is cut short to write its outputs.
_PATIENCE_TO_SAVE = 300
# A thread that lays out a page or imports a screen then holds up a key for no longer.
_SWITCH_SECONDS = 0.001
# How long Escape waits to see if it starts another key's sequence.
_ESCAPE_MILLISECONDS = "25"
# With Python's default, a full collection comes every few keys. With much more, each takes long.
_OBJECTS_TO_COLLECT_AT = 10_000
_INTERRUPTED = 130
# The first answers keys, and the others take times.
_FOREMOST_LANES = ("ranking", "replay", "trial", "optimize")


def check_terminal() -> None:
    streams = sys.stdin, sys.stdout, sys.stderr
    if (
        not all(stream and stream.isatty() for stream in streams)
        or os.environ.get("TERM") == "dumb"
    ):
        raise WafsimError("the TUI needs a terminal; 'wafsim report' and 'wafsim replay' need none")


def open_lanes() -> closing[Lanes]:
    """Call it early: the first clerk starts while this process imports the rest."""
    lanes = Lanes(_FOREMOST_LANES)
    lanes.start("ranking")
    return closing(lanes)


def explore(lanes: Lanes, state: "State", job: "ReplayJob | None" = None) -> int:
    """The exit status."""
    from wafsim.workflows.exploring.ranking import read_ranking

    take_turns()
    gc.disable()
    if job is None:
        # While Textual is imported.
        lanes.ask("ranking", state.subject, read_ranking, (state.hardware,))
    app = _new_app(lanes, state, job)
    try:
        error = app.run()
    finally:
        if is_cut_short := job and (job.out or job.verdicts) and app.current.is_replaying:
            lanes.close(_PATIENCE_TO_SAVE)
    if error:
        raise error
    if is_cut_short:
        with suppress(OSError):
            print("wafsim: the replay was cut short, so what it saved is partial.", file=sys.stderr)
        return _INTERRUPTED
    return app.return_code or 0


def _new_app(lanes: Lanes, state: "State", job: "ReplayJob | None") -> "Explorer":
    os.environ.setdefault("ESCDELAY", _ESCAPE_MILLISECONDS)
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.set_threshold(_OBJECTS_TO_COLLECT_AT)
    from wafsim.tui.app import Explorer

    app = Explorer(lanes, state, job, gets_ready=True)
    gc.freeze()
    gc.enable()
    if os.name == "posix" and "TEXTUAL_DRIVER" not in os.environ:
        from wafsim.tui.unix_driver import UnixDriver

        app.driver_class = UnixDriver
    for number in STOP_SIGNALS:
        # An exception in the midst of drawing would leave the terminal as it then is.
        if signal.getsignal(number) is signal.default_int_handler:
            signal.signal(number, lambda *_: app.exit(return_code=_INTERRUPTED))
    return app
