"""Indirect causes of cost: what makes a rule dearer from elsewhere, and whom it makes dearer."""

from collections.abc import Iterator
from dataclasses import dataclass

from wafsim.model.rules import Basis
from wafsim.runs.run import Run
from wafsim.workflows.fixing import influence_words as words
from wafsim.workflows.fixing.burdens import Burden, Burdens, controls_of
from wafsim.workflows.fixing.tag_times import TagTimes
from wafsim.workflows.stored.definitions import Definitions

_BODY_PROCESSOR = "ctl:requestBodyProcessor"
# Of the requests, or of a rule's time.
_NOTABLE = 0.01
# The variables that only this processor fills. ModSecurity 2 does not mark those of JSON.
_FILLED_BY = {
    "JSON": (b"ARGS:json.", b"ARGS_NAMES:json.", b"ARGS_POST:json.", b"ARGS_POST_NAMES:json."),
    "XML": (b"XML:",),
}


@dataclass(frozen=True, slots=True)
class Influence:
    """`rules` are those at its other end: the cause, unless that is a directive, or those that it
    slows. It acted in `requests`. `share` is of the rule's time, or of all for those it slows.
    """

    kind: str
    rules: tuple[str, ...]
    entries: int
    requests: int
    share: float | None
    basis: Basis | None
    sentence: str


class Influences:
    """For a run with the costs of SecLang rules."""

    def __init__(self, run: Run, definitions: Definitions) -> None:
        self._run, self._rules = run, definitions.rules
        self._burdens = Burdens(run, definitions)
        self._requests = self._burdens.requests
        self._is_v3 = definitions.ruleset.dialect.name == "v3"
        has_steps = self._is_v3 and run.facts.engine.splits_rules
        self._tag_times = TagTimes(definitions, self._requests) if has_steps else None
        self._processors = [
            (rule, setting, requests)
            for rule, effective in self._rules.items()
            for option, setting in controls_of(effective)
            if f"ctl:{option}" == _BODY_PROCESSOR and (requests := self._burdens.matches_of(rule))
        ]

    def on(self, rule: str) -> list[Influence]:
        """Those with a size come first, then the most frequent."""
        found = [*self._searches_in(rule), *self._bodies_in(rule)]
        return sorted(found, key=lambda each: (-(each.share or 0), -each.entries * each.requests))

    def of(self, rule: str) -> list[Influence]:
        return [*self._searches_from(rule), *self._bodies_from(rule)]

    def unseen(self, rule: str) -> list[str]:
        """Rules that would slow it, or it if it would slow others, whose matches the run lacks."""
        found = (
            each.rule
            for each in self._burdens.all
            if each.requests is None and (each.rule == rule or self._burdens.falls_on(each, rule))
        )
        return list(dict.fromkeys(filter(None, found)))

    def _falling_on(self, rule: str) -> list[Burden]:
        return [e for e in self._burdens.all if e.requests and self._burdens.falls_on(e, rule)]

    def _times(self, rule: str) -> dict[Burden, float]:
        if self._tag_times is None:
            return {}
        return self._tag_times.split(rule, self._run.totals.rules[rule], self._falling_on(rule))

    def _searches_in(self, rule: str) -> Iterator[Influence]:
        times, total_ns = self._times(rule), self._run.totals.rules[rule].total_ns
        for each in self._falling_on(rule):
            if (each.requests or 0) >= _NOTABLE * self._requests:
                share = times[each] / total_ns if each in times else None
                tags = len(self._rules[rule].tags)
                sentence = words.slowed_by(each, self._requests, tags, share, self._is_v3)
                yield _influence(each, tuple(filter(None, [each.rule])), share, sentence)

    def _searches_from(self, rule: str) -> Iterator[Influence]:
        costs = self._run.totals.rules
        for each in (e for e in self._burdens.all if e.rule == rule and e.requests):
            slowed = [other for other in self._rules if self._burdens.falls_on(each, other)]
            times, share = {other: float(costs[other].total_ns) for other in slowed}, None
            if self._tag_times and self._tag_times.knows(each):
                times = {other: self._times(other)[each] for other in slowed}
                share = sum(times.values()) / self._run.timed.total_ns
            if slowed := sorted(slowed, key=lambda other: -times[other]):
                sentence = words.slows(each, self._requests, slowed, share, self._is_v3)
                yield _influence(each, tuple(slowed), share, sentence)

    def _bodies_in(self, rule: str) -> Iterator[Influence]:
        least_ns = _NOTABLE * self._run.totals.rules[rule].total_ns
        for cause, processor, requests in self._processors:
            if self._body_ns(rule, processor) >= least_ns:
                sentence = words.given_bodies(cause, processor, requests, self._requests)
                yield Influence(_BODY_PROCESSOR, (cause,), 1, requests, None, None, sentence)

    def _bodies_from(self, rule: str) -> Iterator[Influence]:
        for _, processor, requests in (each for each in self._processors if each[0] == rule):
            times = {other: ns for other in self._rules if (ns := self._body_ns(other, processor))}
            if fed := tuple(sorted(times, key=lambda other: -times[other])):
                sentence = words.gives_bodies(processor, requests, self._requests, fed)
                yield Influence(_BODY_PROCESSOR, fed, 1, requests, None, None, sentence)

    def _body_ns(self, rule: str, processor: str) -> int:
        """It is no size to show: a run pools the many small variables of a large body."""
        cost, starts = self._run.totals.rules.get(rule), _FILLED_BY.get(processor, ())
        variables = cost.variables if cost else {}
        return sum(work.ns for name, work in variables.items() if name.startswith(starts))


def _influence(
    burden: Burden, rules: tuple[str, ...], share: float | None, sentence: str
) -> Influence:
    basis: Basis | None = None if share is None else "modeled"
    requests = burden.requests or 0
    return Influence(burden.kind, rules, burden.entries, requests, share, basis, sentence)
