"""The two lines at the top: the run's headline figures, and the screens with what is under way."""

from rich.style import Style
from rich.text import Text
from textual.reactive import Reactive
from textual.widget import Widget

from wafsim.model.display import counted
from wafsim.model.durations import duration
from wafsim.terminal.layout import text
from wafsim.tui.catalogue import TABS
from wafsim.tui.state import State
from wafsim.tui.view import Asking

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_SPINS_A_SECOND = 5
_LEAST_NAME = 8
_WIDE = 110


class Headline(Widget, Asking):
    ALLOW_SELECT = False
    auto_links = Reactive(False)

    def render(self) -> Text:
        figures = Text(" · ").join(_figures(self.state))
        name = text(self.state.name, "bold")
        logo = Text(" wafsim ", "bold reverse")
        room = self.size.width - logo.cell_len - figures.cell_len - 3
        name.truncate(max(room, _LEAST_NAME), overflow="ellipsis")
        return _cut(Text.assemble(logo, " ", name, "  ", figures), self.size.width)


def _figures(state: State) -> list[Text]:
    ranking, parts = state.ranking, []
    if ranking is None:
        return []
    if ranking.is_partial:
        parts.append(Text("PARTIAL", "bold yellow"))
    if ranking.is_sampled:
        parts.append(Text("SAMPLED", "bold"))
    if state.is_replaying:
        parts.append(Text("LIVE", "bold green"))
    if ranking.verdicts:
        requests, blocked = counted(ranking.verdicts.requests, "request"), ranking.verdicts.blocked
        parts.append(Text(f"{requests}, {blocked:,} blocked"))
    if state.switched_off and not state.is_replaying:
        parts.append(Text(f"{len(state.switched_off):,} off", "bold yellow"))
    if ranking.asked_for != state.hardware and not state.is_replaying:
        parts.append(text(f"… for {state.hardware or 'the host'}", "dim"))
    elif ranking.mean_ns is not None:
        where = f" for {ranking.hardware.name}" if ranking.hardware else ""
        cost = text(f"{duration(ranking.mean_ns)} each, {ranking.engine.basis}{where}")
        cost.stylize(Style.from_meta({"@click": "app.hardware"}))
        parts.append(cost)
    return parts


class Tabs(Widget, Asking):
    ALLOW_SELECT = False
    auto_links = Reactive(False)

    _turn = 0

    def on_mount(self) -> None:
        self.set_interval(1 / _SPINS_A_SECOND, self._spin)

    def render(self) -> Text:
        line = Text()
        for number, entry in enumerate(TABS, 1):
            is_shown = entry.name == self.explorer.tab
            click = Style.from_meta({"@click": f"app.tab('{entry.name}')"})
            title = (self.size.width < _WIDE and entry.short_title) or entry.title
            tab = Text.assemble((f" {number}", "" if is_shown else "dim"), f" {title} ")
            tab.stylize(click + Style(bold=is_shown, reverse=is_shown))
            line += tab
        status = self._status(self.size.width - line.cell_len - 1)
        return _cut(
            line + " " * (self.size.width - line.cell_len - status.cell_len) + status,
            self.size.width,
        )

    def _status(self, room: int) -> Text:
        warnings = len(self.state.ranking.warnings) if self.state.ranking else 0
        if doing := self.explorer.questions.doing:
            words = (
                f" {doing[-1]}",
                " " + doing[-1].rpartition(" ")[2] if "%" in doing[-1] else "",
                "",
            )
            forms = [f"{_SPINNER[self._turn]}{each} " for each in words]
            style = Style(color="cyan")
        elif warnings:
            forms = [f"! {counted(warnings, 'warning')} (w) ", f"!{warnings} "]
            style = Style(color="yellow", bold=True, meta={"@click": "app.remarks"})
        else:
            return Text()
        status = text(next((form for form in forms if len(form) <= room), forms[-1]))
        status.stylize(style)
        return status

    def _spin(self) -> None:
        if self.explorer.questions.doing:
            self._turn = (self._turn + 1) % len(_SPINNER)
            self.refresh()


def _cut(line: Text, width: int) -> Text:
    line.truncate(width, overflow="ellipsis")
    return line
