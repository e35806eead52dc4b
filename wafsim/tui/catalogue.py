"""The screens. Each is imported when first needed, so that the first is up quickly."""

from importlib import import_module
from typing import NamedTuple

from wafsim.tui.view import View


class Entry(NamedTuple):
    """`name` is that of its module in `views`."""

    name: str
    title: str
    class_name: str
    short_title: str | None = None

    def load(self) -> type[View]:
        view: type[View] = getattr(import_module(f"wafsim.tui.views.{self.name}"), self.class_name)
        return view


TABS = (
    Entry("rules", "Rules", "RulesView"),
    Entry("transformations", "Transformations", "TransformationsView", "Transf."),
    Entry("requests", "Requests", "RequestsView"),
    Entry("false_positives", "False positives", "FalsePositivesView", "FPs"),
    Entry("capacity", "Capacity", "CapacityView"),
    Entry("diff", "Diff", "DiffView"),
    Entry("optimize", "Optimize", "OptimizeView"),
)
DETAILS = (Entry("rule", "Rule", "RuleView"), Entry("request", "Request", "RequestView"))
SCREENS = {entry.name: entry for entry in (*TABS, *DETAILS)}
_DIALOG_NAMES = ("help", "palette", "hardware", "remarks", "fix", "recheck")
DIALOGS = (
    *(f"wafsim.tui.dialogs.{name}" for name in _DIALOG_NAMES),
    "wafsim.tui.editor",
    "wafsim.tui.replaying",
)
