"""In plain words: what a request costs, and which rules cost the most."""

from collections.abc import Iterator
from pathlib import PurePath

from wafsim.analysis.cost_tree import Step
from wafsim.analysis.ranking import CostSummary, RuleRow
from wafsim.model.display import counted
from wafsim.model.durations import duration
from wafsim.reports.run.places import from_afar
from wafsim.reports.run.prose import (
    Finding,
    Fold,
    Line,
    Listing,
    Strong,
    code,
    command,
    share,
    shortened,
)
from wafsim.workflows.fixing.advice import Advice
from wafsim.workflows.reporting.report import Report

STEP_MEANINGS: dict[Step, str] = {
    "targets": "collecting the values to inspect",
    "transformations": "decoding and normalising values",
    "operator": "testing values",
    "actions": "scoring and logging",
}

_BASES = {"measured": "measured", "modeled": "modeled, not measured"}


def request_cost(report: Report) -> Finding:
    cost = report.summary.cost
    if cost is None:
        why = "It was made with --no-cost, and has verdicts only."
        why = "No request finished." if report.origin.is_timed else why
        return Finding("cost", ["This run has no costs"], [[why]])
    mean, hardware = duration(cost.mean_ns), report.summary.hardware
    where = f" on {hardware.name}" if hardware else ""
    return Finding(
        "cost",
        [f"The firewall spends {mean} on an average request{where}"],
        list(_cost_lines(report, cost)),
        figure=mean,
        caption=f"firewall time a request{where}, {cost.basis}" + ", sampled" * bool(cost.sampling),
    )


def _cost_lines(report: Report, cost: CostSummary) -> Iterator[Line]:
    basis = ["This is ", Strong(_BASES[cost.basis]), f": {from_afar(cost.meaning)}."]
    if hardware := report.summary.hardware:
        ends = f"{duration(hardware.mean_low_ns)} and {duration(hardware.mean_high_ns)}"
        basis.append(f" There, the true mean should lie between {ends}.")
    if sample := cost.sampling:
        basis += [" It is estimated from ", Strong(sample.words)]
        basis.append(f", which leaves the mean open by ±{sample.margin:.1%}.")
    if report.summary.not_recorded:
        basis += [" The recording lacks parts of the traffic, so ", Strong("it may be more"), "."]
    yield basis
    if sum(each.requests for each in report.histogram) == 1:
        return
    slowest = report.slowest_requests[0]
    yield [
        f"Half of the requests take at most {duration(cost.p50_ns)}, and 99 in 100 at most"
        f" {duration(cost.p99_ns)}. The slowest{' of the sample' * bool(cost.sampling)}, ",
        code(f"{slowest.method} {slowest.uri}"),
        f" of {counted(slowest.request_bytes, 'byte')}, takes {duration(cost.max_ns)}.",
    ]
    endpoint = report.endpoints.listed[0]
    if endpoint.share and endpoint.requests < report.summary.requests:
        yield [
            *("The costliest endpoint is ", code(endpoint.name)),
            f": {share(endpoint.share)} of the time, for"
            f" {share(endpoint.requests / report.summary.requests)} of the requests.",
        ]


def costliest_rules(report: Report) -> Finding | None:
    cost, spread = report.summary.cost, report.spread
    if cost is None:
        return None
    if not spread.costly_rules:
        why = "This engine timed whole requests only." if cost.outside_rules_ns is None else ""
        return Finding("rules", ["No time is known for any one rule"], [[why]] if why else [])
    rows = report.summary.rules[: len(report.advice)]
    first = share(rows[0].share or 0)
    title: Line = ["Rule ", code(rows[0].id), f" costs the most: {first} of the time"]
    if spread.contenders > 1:
        title = [f"{spread.contenders:,} rules tie for the costliest, with up to {first} each"]
    return Finding(
        "rules",
        title,
        list(_spread_lines(report, cost)),
        [list(_rule_lines(*each)) for each in zip(rows, report.advice, strict=True)],
        [
            command("explain", report.origin.name, "--rule", rows[0].id),
            " shows that rule in full, with any fixes.",
        ],
        figure=first,
        caption="of it in the costliest rule" + " (a tie)" * (spread.contenders > 1),
    )


def _spread_lines(report: Report, cost: CostSummary) -> Iterator[Line]:
    spread, sentences = report.spread, []
    if spread.contenders > 1:
        sentences.append("They differ by less than the error, so their order means nothing.")
    if cost.outside_rules_ns:
        inside = share(1 - cost.outside_rules_ns / cost.total_ns)
        rest = ", ".join(cost.outside_rules)
        sentences.append(f"Rules take {inside} of all time; the rest is outside them ({rest}).")
    if spread.rules_for_half < spread.costly_rules:
        sentences.append(
            f"At least half of the rules' time goes to {spread.rules_for_half:,} of the"
            f" {spread.costly_rules:,} that cost anything."
        )
    if spread.step_shares and report.origin.is_seclang:
        step = max(spread.step_shares, key=spread.step_shares.__getitem__)
        work, part = STEP_MEANINGS[step], share(spread.step_shares[step])
        sentences.append(f"The largest part of their time, {part}, goes to {work}.")
    if report.repeats and report.repeats.share:
        repeated = share(report.repeats.share)
        sentences.append(f"About {repeated} of all time repeats a transformation already done.")
    if sentences:
        yield [" ".join(sentences)]
    if report.summary.lua_vm and (saving := report.summary.lua_vm.reuse_saving_share):
        verb = "saves" if report.summary.lua_vm.mode == "reuse" else "would save"
        yield [f"Reusing Lua VMs {verb} {share(max(saving, 0))} of the scripts' time."]


def _rule_lines(row: RuleRow, advice: Advice) -> Iterator[Line]:
    is_tied = row.rank_best != row.rank_worst
    tie = f" It ties for places {row.rank_best} to {row.rank_worst}." * is_tied
    yield [code(row.id), f" {shortened(row.message)}" * bool(row.message)]
    yield [
        Strong(f"{share(row.share or 0)} of the time"),
        f", {duration(row.mean_ns or 0)} a request, at ",
        code(f"{PurePath(row.file).name}:{row.line}"),
        f".{tie}",
    ]
    if advice.why:
        yield [Strong("Why:"), f" {' '.join(advice.why)}"]
    yield from _fix_lines(advice)


def _fix_lines(advice: Advice) -> Iterator[Line]:
    """A reader may paste what a report offers, so it offers nothing seen to lose a catch."""
    safe = (fix for fix in advice.fixes if not (fix.losses.attacks or fix.losses.blocked))
    if fix := next(safe, None):
        lead = "If you can do without it:" if fix.kind == "removal" else "Possible fix:"
        yield [Strong(lead), f" {fix.title}. {fix.saving.sentence}"]
        yield [Fold("What it gives up, and how to apply it")]
        yield [f"{fix.risk} Load this {fix.place} the rules:"]
        yield [Listing(fix.directive)]
    elif advice.fixes:
        least = advice.fixes[0]
        yield [Strong("No safe fix."), f" The least risky: {least.title}. {least.losses.sentence}"]
    else:
        yield [advice.no_fix or "No fix is known for it."]
