"""Runs the flagged requests that a run has kept once more, to learn every variable that is to
blame, with its matched bytes and score.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import tee

from wafsim.analysis.findings import Traced
from wafsim.model.exchange import Exchange
from wafsim.model.outcome import Hit, Match, Outcome
from wafsim.replay.driver import ReplayOptions, outcomes
from wafsim.runs.run import Run
from wafsim.workflows.stored.rules import ran_seclang, stored_tracer

_UNTIMED = ReplayOptions(timed=False)


def traced_matches(
    run: Run, past_blocks: bool = False, options: ReplayOptions = _UNTIMED
) -> Traced | None:
    """By request number; None unless the rules are SecLang.

    A request is left out if its bytes were not kept, or if the native engine judges it otherwise
    than the run did. `past_blocks` adds the rules that a block kept from running.
    """
    if not ran_seclang(run):
        return None
    traced: dict[int, list[Match]] = {}
    if not run.value("SELECT 1 FROM exchanges JOIN matches USING (request)"):
        return traced
    numbered, sent = tee(_kept(run))
    with stored_tracer(run, past_blocks) as spec:
        results = outcomes((exchange for _, exchange in sent), spec, options)
        for (number, _), (_, outcome) in zip(numbered, results, strict=True):
            if (matches := _agreed(run, number, outcome, past_blocks)) is not None:
                traced[number] = matches
    return traced


def _kept(run: Run) -> Iterator[tuple[int, Exchange]]:
    sql = "SELECT DISTINCT request FROM exchanges JOIN matches USING (request) ORDER BY request"
    for (number,) in run.query(sql):
        if exchange := run.exchange(number):
            yield number, exchange


def _agreed(run: Run, number: int, outcome: Outcome, past_blocks: bool) -> list[Match] | None:
    """The outcome's matches with the hits to blame, if they bear out the run's."""
    recorded = dict(run.query("SELECT rule, evidence FROM matches WHERE request = ?", (number,)))
    blocked = run.value("SELECT blocked FROM requests WHERE number = ?", (number,))
    found = {match.rule for match in outcome.matches}
    # libmodsecurity's log may lack the rules that score in silence.
    added = {match.rule for match in outcome.matches if match.logs} - recorded.keys()
    if outcome.blocked != blocked or not recorded.keys() <= found <= run.rules.keys():
        return None
    if added and not past_blocks:
        return None
    traces = {trace.rule: trace for trace in outcome.traces}
    matches = []
    for match in outcome.matches:
        blamed = traces[match.rule].blamed if match.rule in traces else []
        hits = tuple(Hit.excerpt(value.variable, value.tested, value.span) for value in blamed)
        doubted = recorded.get(match.rule, "recorded") != "recorded"
        evidence = recorded[match.rule] if doubted else match.evidence
        matches.append(replace(match, hits=hits or match.hits, evidence=evidence))
    return matches
