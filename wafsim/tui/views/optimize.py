"""The changes of `wafsim optimize` for the open run, each as it is decided."""

from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Static

from wafsim.model.errors import WafsimError
from wafsim.terminal.layout import text
from wafsim.tui.dialog import Reading
from wafsim.tui.dialogs.save_optimized import SaveOptimized
from wafsim.tui.dialogs.trying import failure
from wafsim.tui.grid import Grid
from wafsim.tui.page import Page
from wafsim.tui.state import State
from wafsim.tui.view import View
from wafsim.tui.views import optimize_text
from wafsim.tui.views.optimize_list import ChangeList, lines_of
from wafsim.workflows.exploring.optimizing import Wish, capacity_on, optimization
from wafsim.workflows.fixing.effect import Step
from wafsim.workflows.optimizing.report import Capacity, Change, Optimization

_LANE, _CAPACITY_LANE = "optimize", "optimized capacity"


@dataclass(slots=True)
class _Attempt:
    """It has a `step` while it runs. `shown` is its `report` for the machine chosen now."""

    wish: Wish
    step: Step | None = None
    changes: list[Change] = field(default_factory=list)
    report: Optimization | None = None
    shown: Optimization | None = None
    error: WafsimError | None = None


class OptimizeView(View):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("x", "cancel", "Stop", tooltip="Stop optimizing"),
        Binding("ctrl+s", "save", "Save", tooltip="Write the optimized rules to a file"),
        Binding("t", "start(True)", "Trade-offs", tooltip="Optimize again, with the trade-offs"),
        Binding("a", "summary", "Totals", tooltip="Totals, capacity, and what is assumed"),
        Binding("o", "start(False)", "Again", tooltip="Optimize again, without trade-offs"),
        Binding("space", "skip", "Skip", tooltip="Leave this change out next time, or take it in"),
    ]

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self._headline, self._list = Static(), ChangeList()
        self._details, self._summary = Page(classes="pane"), Page(id="summary", classes="pane")
        self._numbers = count(1)
        self._attempt = _Attempt(Wish(0))
        self._finished: _Attempt | None = None
        self._skip = frozenset[str]()

    def compose(self) -> ComposeResult:
        self._summary.border_title = Text("Totals and assumptions")
        yield from (self._headline, self._list, Horizontal(self._details, self._summary))

    def follow(self, before: State | None) -> None:
        if self.changed(before, "subject"):
            self._finished, self._skip = None, frozenset()
            self.action_start(False)
        elif self.changed(before, "hardware"):
            self._ask_capacity()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        attempt, line = self._attempt, self._list.row
        return {
            "cancel": attempt.step is not None,
            "start": attempt.step is None,
            "save": bool(attempt.report and attempt.report.total and not self._is_outdated),
            "summary": attempt.report is not None,
            "skip": attempt.step is None and bool(line and line.change),
        }.get(action, True)

    def action_start(self, allow_tradeoffs: bool) -> None:
        wish = Wish(next(self._numbers), allow_tradeoffs, self._skip)
        self._attempt = _Attempt(wish, Step("Loading the rules"))
        self.stop_asking(_CAPACITY_LANE)
        self.ask(
            _LANE, optimization, wish, self.state.hardware,
            doing="Optimizing", then=self._finish, news=self._hear, failed=self._fail,
        )  # fmt: skip
        self._show()

    def action_cancel(self) -> None:
        self.stop_asking(_LANE)
        self._attempt.step = None
        if self._finished:
            self._attempt = self._finished
            self.explorer.say("Stopped. This is the result from before.")
            self._ask_capacity()
        self._show()

    def action_skip(self) -> None:
        if (line := self._list.row) and line.change:
            self._skip ^= {line.change.name}
            self._show()

    def action_summary(self) -> None:
        if report := self._attempt.shown:
            sections = list(map(list, optimize_text.summary(report)))
            self.app.push_screen(Reading("Totals and assumptions", sections))

    def action_save(self) -> None:
        def tell(path: Path | None) -> None:
            if path:
                self.explorer.say(f"Load {path} instead of the rules.")

        kept = [each.kind for each in self._attempt.changes if each.status == "kept"]
        dialog = SaveOptimized(_LANE, self._attempt.wish, kept.count("trade-off"))
        self.app.push_screen(dialog, tell)

    def on_grid_highlighted(self) -> None:
        line, error = self._list.row, self._attempt.error
        self._details.border_title = text(line.title.strip() if line and not error else "")
        if error:
            self._details.show([failure("Nothing was optimized", error)])
        else:
            self._details.show(optimize_text.details(line) if line else ())

    def on_grid_chosen(self, message: Grid.Chosen) -> None:
        sections = list(map(list, optimize_text.details(message.row)))
        self.app.push_screen(Reading(message.row.title.strip(), sections))

    @property
    def _is_outdated(self) -> bool:
        return self._skip != self._attempt.wish.skip

    def _hear(self, news: Step | Change) -> None:
        if isinstance(news, Step):
            self._attempt.step = news
        else:
            self._attempt.changes.append(news)
        self._show()

    def _finish(self, report: Optimization) -> None:
        self._finished = _Attempt(self._attempt.wish, None, report.changes, report, report)
        self._attempt = self._finished
        self._ask_capacity()
        self._show()

    def _fail(self, error: WafsimError) -> None:
        self._attempt = _Attempt(self._attempt.wish, error=error)
        self._show()

    def _ask_capacity(self) -> None:
        """A run without costs keeps the optimizer's own figures, which name their machine."""
        attempt, ranking = self._attempt, self.state.ranking
        if (report := attempt.report) is None or not (ranking and ranking.mean_ns):
            return

        def take(found: tuple[Capacity, list[str]]) -> None:
            warnings = list(dict.fromkeys([*report.warnings, *found[1]]))
            attempt.shown = replace(report, capacity=found[0], warnings=warnings)
            self._show()

        self.ask(
            _CAPACITY_LANE, capacity_on, self.state.hardware, report.same_verdict, report.total,
            doing="Working out the capacity", then=take,
        )  # fmt: skip

    def _show(self) -> None:
        attempt, report = self._attempt, self._attempt.shown
        lines = lines_of(attempt.changes, report, attempt.wish.allow_tradeoffs, self._skip)
        self.set_class(attempt.error is not None, "-failed")
        self._headline.update(self._status())
        self._list.show([] if attempt.error else lines)
        self._summary.show(optimize_text.summary(report) if report else (), stays=True)
        self.refresh_bindings()

    def _status(self) -> Text:
        attempt = self._attempt
        if attempt.step:
            how = "Each change is replayed and timed. With CRS that takes minutes; x stops it."
            return Text("\n").join([text(f"{attempt.step.doing}…", "bold cyan"), text(how, "dim")])
        if attempt.shown and self._is_outdated:
            key = "t" if attempt.wish.allow_tradeoffs else "o"
            return text(f"Press {key} to optimize with this choice of changes.", "bold yellow")
        if attempt.shown:
            return optimize_text.result_lines(attempt.shown)
        return text("o tries again." if attempt.error else "Stopped. o starts again.", "bold")
