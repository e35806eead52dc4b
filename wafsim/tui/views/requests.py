"""How the cost is spread over requests: the histogram, the endpoints and the slowest."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from wafsim.analysis.endpoints import Endpoint, Endpoints
from wafsim.analysis.request_costs import SlowRequest
from wafsim.model.display import counted
from wafsim.model.durations import duration
from wafsim.model.errors import WafsimError
from wafsim.terminal.layout import text
from wafsim.tui.bars import bar
from wafsim.tui.grid import Cell, Column, Grid
from wafsim.tui.histogram import Histogram
from wafsim.tui.state import State
from wafsim.tui.view import View
from wafsim.tui.views.request_columns import request_columns
from wafsim.workflows.exploring.requests import MOST_LISTED, RequestCosts, request_costs

_NO_COSTS = "This run has no costs."


class RequestsView(View):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("b", "other_list", "Blocked", tooltip="List the blocked requests, or the slowest"),
        Binding("slash", "find", "Find", tooltip="Explain a request by its id"),
        Binding("escape", "close_search", "Back"),
    ]

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self._histogram = Histogram(classes="pane")
        self._endpoints = Grid[Endpoint](key=lambda row: row.name, classes="pane")
        columns = request_columns(lambda row: row, "Cost", lambda row: row.cost_ns)
        self._requests = Grid[SlowRequest](columns, lambda row: row.number, classes="pane")
        self._search = Input(placeholder="The id of a request", compact=True)
        self._found: RequestCosts | None = None
        self._lists_blocked = False

    def compose(self) -> ComposeResult:
        self._search.display = False
        yield from (self._histogram, self._endpoints, self._requests, self._search)

    def follow(self, before: State | None) -> None:
        if self.changed(before, "subject", "hardware"):
            self._clear("Reading the requests…")
            self.ask(
                "requests", request_costs, self.state.hardware, doing="Adding up endpoints",
                then=self._take, news=self._take, failed=self._fail,
            )  # fmt: skip
        elif self._found and self.changed(before, "switched_off"):
            self._take(self._found)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action != "close_search" or self._search.display

    def action_other_list(self) -> None:
        self._lists_blocked, self._requests.cursor = not self._lists_blocked, 0
        self._list()
        self._requests.focus()

    def action_find(self) -> None:
        self._search.display, self._search.value = True, ""
        self.screen.set_focus(self._search)

    def action_close_search(self) -> None:
        self.screen.set_focus(self._requests)
        self._search.display = False
        self.refresh_bindings()

    def on_input_submitted(self, message: Input.Submitted) -> None:
        self.action_close_search()
        if message.value:
            self.explorer.open_request(message.value)

    def on_grid_chosen(self, message: Grid.Chosen) -> None:
        row = message.row
        if number := row.slowest if isinstance(row, Endpoint) else row.number:
            self.explorer.open_request(number)

    def _clear(self, sentence: str) -> None:
        self._found = None
        self._histogram.show((), sentence)
        for pane, title in zip(self.children, ("Cost", "Endpoints", "Requests"), strict=False):
            pane.border_title = text(title)
        self._endpoints.show([])
        self._requests.show([])

    def _fail(self, error: WafsimError) -> None:
        self._clear(str(error))

    def _take(self, found: RequestCosts) -> None:
        self._found = found
        self._histogram.show(found.histogram, _NO_COSTS)
        if cost := found.cost:
            times = {"p50": cost.p50_ns, "p95": cost.p95_ns, "p99": cost.p99_ns, "max": cost.max_ns}
            title = "With all rules on" if self.state.switched_off else "Requests by cost"
            listed = " · ".join(f"{name} {duration(ns)}" for name, ns in times.items())
            self._histogram.border_title = text(f"{title}: {listed}")
        else:
            self._lists_blocked = True
        self._list_endpoints(found.endpoints)
        self._list()

    @property
    def _is_sampled(self) -> bool:
        return bool(self._found and self._found.cost and self._found.cost.sampling)

    def _list_endpoints(self, endpoints: Endpoints | None) -> None:
        rows = endpoints.listed if endpoints else []
        title = "Costliest endpoints" if rows and rows[0].total_ns else "Endpoints"
        title += " (estimated)" * self._is_sampled
        if endpoints and endpoints.others:
            title += f", and {counted(endpoints.others, 'other')} not listed"
        self._endpoints.border_title = text(title)
        if_empty = "No requests." if endpoints else "Adding them up…"
        self._endpoints.show(rows, if_empty, _endpoint_columns(rows))

    def _list(self) -> None:
        if self._found is None:
            return
        if self._lists_blocked:
            title, rows, if_empty = "Blocked requests", self._found.blocked, "None was blocked."
            title += f": the first {MOST_LISTED:,}" * (len(rows) == MOST_LISTED)
        else:
            title, rows, if_empty = "Slowest requests", self._found.slowest, _NO_COSTS
            title += " of the sample" * self._is_sampled
        self._requests.border_title = text(title)
        self._requests.show(rows, if_empty)


def _endpoint_columns(rows: list[Endpoint]) -> list[Column[Endpoint]]:
    most = rows[0].total_ns if rows else None

    def drawn(row: Endpoint) -> Cell:
        return lambda width: bar((row.total_ns or 0) / (most or 1), width)

    def time(title: str, field: str) -> Column[Endpoint]:
        def ns(row: Endpoint) -> int:
            return getattr(row, field) or 0

        return Column(title, 8, lambda row: duration(ns(row)) if ns(row) else "", ns)

    costs: list[Column[Endpoint]] = [
        Column(">Share", 6, lambda row: f"{row.share or 0:.1%}", lambda row: row.share or 0),
        Column("", 8, drawn, grows=1),
        time(">Mean", "mean_ns"),
        time(">Worst", "max_ns"),
    ]
    return [
        *(costs if most else ()),
        Column(">Requests", 9, lambda row: f"{row.requests:,}", lambda row: row.requests),
        Column(">Blocked", 8, lambda row: f"{row.blocked:,}", lambda row: row.blocked, needs=100),
        Column(" Endpoint", 20, lambda row: f" {row.name}", lambda row: row.path, grows=4),
    ]
