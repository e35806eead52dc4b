"""One table of a report as CSV (RFC 4180). Its columns are the same for every run, and named as
the keys of the JSON report; what a run cannot tell is an empty cell.
"""

import csv
import io
from collections.abc import Callable, Sequence
from functools import reduce

from wafsim.analysis.excerpts import Excerpt
from wafsim.model.display import printable
from wafsim.model.errors import Position, WafsimError
from wafsim.workflows.reporting.report import Report

_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")
# Where the list separator is a semicolon, a spreadsheet starts a cell after one, quoted or not.
_OTHER_SEPARATOR = ";"


def _capacity_points(report: Report) -> Sequence[object]:
    if report.capacity is None:
        raise WafsimError(report.no_capacity or "no capacity", Position(report.origin.name))
    return report.capacity.points


_TABLES: dict[str, tuple[Callable[[Report], Sequence[object]], str]] = {
    "rules": (
        lambda report: report.rules,
        "id file line phase evaluations matches false_positives total_ns targets_ns transform_ns"
        " operator_ns action_ns mean_ns share share_low share_high rank_best rank_worst"
        " costliest_variable message total_low_ns total_high_ns",
    ),
    "transformations": (
        lambda report: report.summary.transformations[: report.rows],
        "name calls bytes total_ns share",
    ),
    "endpoints": (
        lambda report: report.endpoints.listed,
        "method host path requests blocked total_ns share mean_ns max_ns slowest sampled",
    ),
    "requests": (
        lambda report: report.slowest_requests,
        "number id method uri request_bytes cost_ns label blocked",
    ),
    "histogram": (lambda report: report.histogram, "low_ns high_ns requests total_ns"),
    "false-positives": (
        lambda report: report.groups,
        "rule variable path requests clients blocks.alone blocks.in_sum blocks.on_assumptions"
        " blocks.score_only attacks evidence.strength example.id example.method example.uri"
        " example.value message",
    ),
    "missed-attacks": (lambda report: report.missed_attacks, "number id method uri rules score"),
    "capacity": (
        _capacity_points,
        "rate throughput mean_ms p50_ms p95_ms p99_ms cpu_use throttled_after_s",
    ),
}


def csv_report(report: Report, table: str) -> str:
    rows_of, names = _TABLES[table]
    keys = [name.split(".") for name in names.split()]
    writer = csv.writer(text := io.StringIO())
    writer.writerow(map("_".join, keys))
    for row in rows_of(report):
        writer.writerow(_cell(reduce(_field, key, row)) for key in keys)
    return text.getvalue()


def _field(record: object, name: str) -> object:
    return getattr(record, name, None)


def _cell(value: object) -> object:
    match value:
        case bool():
            return str(value).lower()
        case Excerpt():
            return _inert(value.before + value.matched + value.after)
        case list():
            return _inert(" ".join(value))
        case str():
            return _inert(value)
    return value


def _inert(text: str) -> str:
    """An apostrophe keeps a spreadsheet from taking text for a formula. A tab or a carriage
    return, which could hide the start of one, has become an escape by then.
    """
    return _OTHER_SEPARATOR.join(
        "'" * piece.lstrip(' "').startswith(_FORMULA_STARTS) + piece
        for piece in printable(text).split(_OTHER_SEPARATOR)
    )
