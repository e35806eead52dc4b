"""A run's cost tree in speedscope's file format: a sampled profile with one stack for each leaf."""

from collections.abc import Iterator

from wafsim._version import __version__
from wafsim.analysis.cost_tree import CostNode
from wafsim.model.display import printable
from wafsim.model.errors import Position, WafsimError
from wafsim.reports.json_text import json_text
from wafsim.workflows.reporting.report import Report

_SCHEMA = "https://www.speedscope.app/file-format-schema.json"

_Frame = tuple[str, str, int]


def speedscope_report(report: Report) -> str:
    name, cost = report.origin.name, report.summary.cost
    if report.tree is None or cost is None:
        raise WafsimError(
            "this run has no costs, which are all that speedscope shows", Position(name)
        )
    frames: dict[_Frame, int] = {}
    stacks = [stack for top in report.tree.children for stack in _stacks(top)]
    profile = {
        "type": "sampled",
        "name": printable(f"{name} ({cost.basis}{', sampled' * bool(cost.sampling)})"),
        "unit": "nanoseconds",
        "startValue": 0,
        "endValue": report.tree.ns,
        "samples": [
            [frames.setdefault(_frame(node), len(frames)) for node in stack] for stack in stacks
        ],
        "weights": [stack[-1].ns for stack in stacks],
    }
    document = {
        "$schema": _SCHEMA,
        "name": printable(name),
        "exporter": f"wafsim@{__version__}",
        "activeProfileIndex": 0,
        "shared": {
            "frames": [
                {
                    key: value
                    for key, value in zip(("name", "file", "line"), frame, strict=True)
                    if value
                }
                for frame in frames
            ]
        },
        "profiles": [profile],
    }
    return json_text(document) + "\n"


def _stacks(node: CostNode) -> Iterator[tuple[CostNode, ...]]:
    if not node.children:
        yield (node,)
    for child in node.children:
        yield from ((node, *stack) for stack in _stacks(child))


def _frame(node: CostNode) -> _Frame:
    """A step is one frame in all rules, so that the sandwich view sums it."""
    return printable(node.name), printable(node.file), node.line
