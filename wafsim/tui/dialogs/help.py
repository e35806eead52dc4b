"""The keys that work where help was asked for, and what the figures mean."""

from collections.abc import Iterable

from rich.table import Table
from rich.text import Text
from textual.screen import Screen

from wafsim.terminal.layout import Section, text
from wafsim.tui.bars import step_mark
from wafsim.tui.dialog import Reading
from wafsim.tui.footer import keys_of

_START = (
    "The rule at the top of Rules costs the most. Enter shows why, and f lists fixes, tries one on "
    "your traffic and saves it. Optimize (7) compiles all rules to cheaper ones. Nothing changes "
    "your rules unless you save or edit."
)
_MOVING = (
    ("↑ ↓ j k", "Move; so do Page Up, Page Down, Home, End and the mouse"),
    ("tab", "Go to the next part of the screen"),
)
_STEPS = (
    "Targets: collecting the values that the rule inspects",
    "Transformations: decoding and normalizing each value",
    "Operator: the test itself, such as a regular expression",
    "Actions: setting variables, scoring and logging",
)
_WORDS = (
    ("Share", "Of the time that the firewall takes for all requests"),
    ("Per req", "The mean over all requests, also those that skip the rule"),
    ("Rank", "A range is a tie: the figures cannot separate those rules"),
    ("Matches", "Requests that it matched; dim if the rule does not log"),
    ("FP", "False positives: requests labelled benign that it is to blame for"),
    ("measured", "Timed inside the engine, on the machine that made the run"),
    ("modeled", "Computed from counts of work, or for another machine"),
)


def help_dialog(screen: Screen[object]) -> Reading:
    keys = [
        (screen.app.get_key_display(key), key.tooltip or key.description) for key in keys_of(screen)
    ]
    steps = [(step_mark(step), meaning) for step, meaning in enumerate(_STEPS)]
    return Reading(
        "Help",
        [
            [text(_START)],
            _listed("Keys", [*keys, *_MOVING]),
            _listed("The bar of a rule", steps),
            _listed("Words", _WORDS),
        ],
    )


def _listed(title: str, rows: Iterable[tuple[str | Text, str]]) -> Section:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold yellow", justify="right", min_width=8, no_wrap=True)
    table.add_column()
    for name, meaning in rows:
        table.add_row(text(name) if isinstance(name, str) else name, text(meaning))
    return text(title, "bold"), table
