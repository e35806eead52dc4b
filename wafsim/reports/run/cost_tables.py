"""The tables of where the time goes: rules, transformations, endpoints and requests."""

from functools import partial

from wafsim.analysis.cost_tree import STEPS, short_names
from wafsim.analysis.endpoints import Endpoint
from wafsim.analysis.ranking import RuleRow, TransformationRow
from wafsim.analysis.request_costs import SlowRequest
from wafsim.model.display import counted
from wafsim.model.durations import duration
from wafsim.reports.run.prose import Line, code, share, shortened
from wafsim.reports.run.tables import Cell, Column, Table, bars, filled, more, numbers, texts
from wafsim.workflows.reporting.report import Report


def rules_table(report: Report) -> Table:
    rows, labels = report.rules, report.summary.labels
    names = short_names(row.file for row in report.summary.rules)
    longest = (rows[0].total_ns if rows else None) or 1

    def notes(row: RuleRow) -> list[Line]:
        phase = f", phase {row.phase}" * bool(row.phase)
        return [[shortened(row.message)], [f"{names[row.file]}:{row.line}{phase}"]]

    has_labels = bool(labels and labels.benign)
    of_cost: list[Column[RuleRow]] = [
        Column("Cost", "bar", partial(_split_bar, longest)),
        Column("Share", "number", _share, "Of all the firewall's time, with its 95% interval"),
        numbers("Per request", lambda row: row.mean_ns, duration),
    ]
    columns: list[Column[RuleRow]] = [
        Column("Rank", "rank", _rank, "A range is a tie: the figures cannot separate the rules"),
        texts("Rule", "name", lambda row: row.id, notes),
        *(of_cost if report.summary.cost else ()),
        numbers("Matches", lambda row: row.matches, meaning="Also those that log nothing"),
        numbers("False positives", lambda row: row.false_positives if has_labels else None),
    ]
    intro = "Most matched first."
    if report.spread.costly_rules:
        intro = "Costliest first." + " A range of ranks is a tie." * bool(rows[0].rank_best)
    if report.spread.step_shares:
        intro += " Cost gives the percentages of targets / transformations / operator / actions."
    rest = report.summary.rules[len(rows) :]
    rest_share = sum(row.share or 0 for row in rest)
    left_out = more(len(rest), f", with {share(rest_share)} of the time" * bool(rest_share))
    return Table("rules", "Rules", intro, *filled(columns, rows), left_out)


def _rank(row: RuleRow) -> Cell:
    if not (row.rank_best and row.rank_worst and row.total_ns):
        return Cell()
    worst = f"-{row.rank_worst}" * (row.rank_worst != row.rank_best)
    return Cell(f"{row.rank_best}{worst}", (row.rank_best + row.rank_worst) / 2)


def _share(row: RuleRow) -> Cell:
    if row.share is None:
        return Cell()
    notes = []
    if row.share >= 0.001 and row.share_low is not None and row.share_high is not None:
        notes = [[f"{100 * row.share_low:.1f}-{row.share_high:.1%}"]]
    return Cell(share(row.share), row.share, notes)


def _split_bar(longest: int, row: RuleRow) -> Cell:
    if not row.total_ns:
        return Cell()
    times = (row.targets_ns, row.transform_ns, row.operator_ns, row.action_ns)
    steps = {step: ns for step, ns in zip(STEPS, times, strict=True) if ns is not None}
    return Cell(
        " / ".join(f"{100 * ns / row.total_ns:.0f}" for ns in steps.values()),
        row.total_ns,
        bar=[(step, ns / longest) for step, ns in steps.items()]
        or [(None, row.total_ns / longest)],
    )


def transformations_table(report: Report) -> Table:
    rows = report.summary.transformations[: report.rows]
    repeats = report.repeats.transformations if report.repeats else ()
    repeated = {each.name: each.calls_share for each in repeats}
    columns: list[Column[TransformationRow]] = [
        texts("Transformation", "name", lambda row: row.name),
        bars(lambda row: row.total_ns, rows),
        numbers("Share", lambda row: row.share, share),
        numbers("Time", lambda row: row.total_ns, duration),
        numbers("Calls", lambda row: row.calls),
        numbers("Bytes in", lambda row: row.bytes),
        numbers("Repeated", lambda row: repeated.get(row.name), share),
    ]
    intro = "Rules decode and normalise each value before they test it. Summed over all rules."
    if report.repeats and repeated:
        intro += (
            " A call is repeated if the same request already had it with the same input; that was"
            f" counted on {counted(report.repeats.counted, 'request')}."
        )
    left_out = more(report.left_out("transformations"))
    return Table("transformations", "Transformations", intro, *filled(columns, rows), left_out)


def endpoints_table(report: Report) -> Table:
    found = report.endpoints
    columns: list[Column[Endpoint]] = [
        texts("Endpoint", "name", lambda row: row.name),
        bars(lambda row: row.total_ns, found.listed),
        numbers("Share", lambda row: row.share, share),
        numbers("Requests", lambda row: row.requests),
        numbers("Timed", lambda row: row.sampled),
        numbers("Mean", lambda row: row.mean_ns, duration),
        numbers("Slowest", lambda row: row.max_ns, duration),
        numbers("Blocked", lambda row: row.blocked),
    ]
    rest = f", with {counted(found.other_requests, 'request')}"
    if report.summary.cost and found.other_ns:
        rest += f" and {share(found.other_ns / report.summary.cost.total_ns)} of the time"
    intro = "Paths that differ only in an id or a token count as one."
    if report.sample:
        intro += " Times are estimated from those of its requests that were timed, and like ones."
    left_out = more(found.others, rest)
    return Table("endpoints", "Endpoints", intro, *filled(columns, found.listed), left_out)


def requests_table(report: Report) -> Table:
    rows = report.slowest_requests
    columns: list[Column[SlowRequest]] = [
        texts("Request", "name", lambda r: f"{r.method} {r.uri}", lambda r: [["id ", code(r.id)]]),
        bars(lambda row: row.cost_ns, rows),
        numbers("Time", lambda row: row.cost_ns, duration),
        numbers("Bytes", lambda row: row.request_bytes),
        texts("Label", "words", lambda row: row.label),
        texts("Verdict", "words", lambda row: "blocked" if row.blocked else "passed"),
    ]
    intro = "Time grows with the number and the size of the values that a request carries."
    title = "Slowest requests" + " of the sample" * bool(report.sample)
    return Table("requests", title, intro, *filled(columns, rows))
