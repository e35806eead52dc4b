"""Why a rule is costly, and what could be done about it. It reads the run, and replays nothing."""

import json
from dataclasses import dataclass, replace
from functools import cached_property

from wafsim.analysis.lookup import unknown_rule
from wafsim.runs.run import Run
from wafsim.workflows.fixing.candidates import Candidates, KeptTime
from wafsim.workflows.fixing.fix import Fix
from wafsim.workflows.fixing.influences import Influence, Influences
from wafsim.workflows.fixing.reasons import why_costly
from wafsim.workflows.fixing.roles import other_role
from wafsim.workflows.stored.definitions import Definitions, definitions_of
from wafsim.workflows.stored.rules import ran_seclang
from wafsim.workflows.tuning.rulebook import Rulebook

# Of all the run's time.
LEAST_SHARE = 0.001

_BY_HAND = "No directive can change this rule, which is not SecLang: edit it, and replay."


@dataclass(frozen=True, slots=True)
class Advice:
    """`why` has up to two sentences. The least risky of `fixes` is first; where there is none,
    `no_fix` says why. All the text is printable, and holds no secret.

    `slowed_by` and `slows` are indirect causes of cost. The `unseen` rules would be such causes,
    but the run cannot tell whether they matched.
    """

    rule: str
    why: tuple[str, ...] = ()
    fixes: tuple[Fix, ...] = ()
    no_fix: str | None = None
    slowed_by: tuple[Influence, ...] = ()
    slows: tuple[Influence, ...] = ()
    unseen: tuple[str, ...] = ()


def advice_for(run: Run, rule_id: str, definitions: Definitions | None = None) -> Advice:
    """`definitions` are the run's, for a caller that has them already."""
    return Adviser(run, definitions).on(rule_id)


class Adviser:
    """Reads the run's rules once, for advice on any number of them."""

    def __init__(self, run: Run, definitions: Definitions | None = None) -> None:
        self._run, self._given = run, definitions

    def on(self, rule: str) -> Advice:
        run = self._run
        if rule not in run.rules:
            raise unknown_rule(run, rule)
        cost = run.totals.rules.get(rule)
        if cost is None or not cost.total_ns or not run.timed.total_ns:
            return Advice(rule, no_fix=self._why_no_cost())
        times = [KeptTime(vector.get(rule, 0), *request) for vector, request in self._vectors]
        why = tuple(why_costly(run, rule, [each.ns for each in times], ran_seclang(run)))
        book = self._book
        if book is None or rule not in book.rules or not rule.isdecimal():
            return Advice(rule, why, no_fix=_BY_HAND)
        advice = self._with_influences(Advice(rule, why))
        if objection := self._objection(book, rule):
            return replace(advice, no_fix=objection)
        return replace(advice, fixes=tuple(Candidates(run, book, rule, times).fixes()))

    def _with_influences(self, advice: Advice) -> Advice:
        influences, rule = self._influences, advice.rule
        if influences is None:
            return advice
        return replace(
            advice,
            slowed_by=tuple(influences.on(rule)),
            slows=tuple(influences.of(rule)),
            unseen=tuple(influences.unseen(rule)),
        )

    def _objection(self, book: Rulebook, rule: str) -> str | None:
        run = self._run
        if role := other_role(book, rule):
            return f"No fix is offered, because it {role}."
        if run.totals.rules[rule].total_ns < LEAST_SHARE * run.timed.total_ns:
            return f"It takes under {LEAST_SHARE:.1%} of the time, which is not worth a blind spot."
        recorded = run.value("SELECT count(*) FROM matches WHERE rule = ?", (rule,))
        if rule not in run.totals.matches or run.totals.matches[rule] > recorded:
            return "No fix is offered, because this run cannot tell which matches one would lose."
        return None

    def _why_no_cost(self) -> str:
        facts = self._run.facts
        if not facts.timed:
            return "The run was made with --no-cost, so it cannot tell what a rule costs."
        if not facts.engine.times_rules:
            return "This run has the times of whole requests only."
        return (
            "It took no time in the sample." if facts.sampling else "It took no time in this run."
        )

    @cached_property
    def _definitions(self) -> Definitions | None:
        return (self._given or definitions_of(self._run)) if ran_seclang(self._run) else None

    @cached_property
    def _book(self) -> Rulebook | None:
        return Rulebook(self._definitions.ruleset) if self._definitions else None

    @cached_property
    def _influences(self) -> Influences | None:
        return Influences(self._run, self._definitions) if self._definitions else None

    @cached_property
    def _vectors(self) -> list[tuple[dict[str, int], tuple[bool, bytes, bytes]]]:
        rows = self._run.query(
            "SELECT json, sampled, method, uri FROM cost_vectors JOIN requests ON number = request"
        )
        return [(json.loads(text), (bool(mark), method, uri)) for text, mark, method, uri in rows]
