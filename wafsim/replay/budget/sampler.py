"""Gives an untimed replay its costs, from a sample that another worker times afterwards."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from wafsim.model.exchange import Exchange
from wafsim.model.outcome import Outcome
from wafsim.replay.budget.estimate import estimate, speed_error
from wafsim.replay.budget.survey import Survey
from wafsim.replay.pool import Pool
from wafsim.replay.scoring import host_here, score_of
from wafsim.replay.strata import Candidate, Lot
from wafsim.replay.supervisor import Supervisor
from wafsim.runs.facts import Facts
from wafsim.runs.recorder import Recorder
from wafsim.runs.sampling import Differences, Sampling

# Whoever pressed Ctrl-C wants a result soon.
SECONDS_AFTER_CTRL_C = 2.0
_NO_COSTS = "The run has no costs: it was interrupted before each kind of request had been timed."
_NONE_FINISHED = "The run has no costs: no request of the sample finished while it was timed."


@dataclass(frozen=True, slots=True)
class Budget:
    """`is_default` says that the user named none. Another `seed` draws another sample."""

    seconds: float
    is_default: bool = False
    seed: int = 0


class BudgetSampler:
    """`worker` does the timing. `on_timing` gets the number of requests, and the share of the
    budget that is spent. If `all_fit` in the end, the run is left without costs: replay it timed.
    """

    def __init__(
        self,
        worker: Supervisor,
        budget: Budget,
        on_timing: Callable[[int, float], None] = lambda *_: None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.all_fit = False
        self._worker, self._budget, self._on_timing, self._clock = worker, budget, on_timing, clock
        self._pool = Pool(budget.seconds, budget.seed)
        self._differing: list[int] = []
        self._blocked_differently = 0
        self._differing_rules: Counter[str] = Counter()

    def close(self) -> None:
        self._pool.close()

    def lot(self) -> Lot:
        # An engine that cannot start should say so before all the verdicts have been found.
        self._worker.wait_until_open()
        return self._pool.lot()

    def absorb(self, lot: Lot, numbers: Sequence[int]) -> None:
        self._pool.absorb(lot, numbers)

    def finish(self, recorder: Recorder, facts: Facts) -> None:
        if not self._pool.counts:
            facts.timed = True  # No request finished, which is what readers should say.
            return
        seconds = self._budget.seconds
        survey = Survey(
            self._pool,
            min(seconds, SECONDS_AFTER_CTRL_C) if facts.partial else seconds,
            self._worker.run,
            self._keep,
            lambda share: self._on_timing(recorder.requests, share),
            self._clock,
        )
        try:
            self.all_fit = survey.pilot() and not facts.partial
            if self.all_fit:
                return
            survey.complete()
        except KeyboardInterrupt:
            facts.partial = True
        if not survey.is_whole:
            facts.warnings.append(_NO_COSTS)
        elif not any(each.moments.count for each in survey.groups):
            facts.timed = True
            facts.warnings.append(_NONE_FINISHED)
        else:
            self._record(survey, recorder, facts)

    def _keep(self, number: int, candidate: Candidate, outcome: Outcome) -> None:
        self._pool.keep_outcome(number, Outcome(cost_ns=outcome.cost_ns, rule_ns=outcome.rule_ns))
        rules = set(candidate.rules).symmetric_difference(outcome.logged_rules)
        if rules or candidate.blocked != outcome.blocked:
            self._differing.append(number)
            self._blocked_differently += candidate.blocked != outcome.blocked
            self._differing_rules.update(sorted(rules))

    def _record(self, survey: Survey, recorder: Recorder, facts: Facts) -> None:
        loaded, seconds = self._worker.wait_until_open(), survey.spent
        found = estimate(survey.groups)
        for rule in loaded.rules:
            recorder.discovered.rules.setdefault(rule.id, rule)
        recorder.discovered.add(survey.discoveries)
        places = {code: n for n, each in enumerate(survey.groups, 1) for code in each.group.codes}
        recorder.add_sample(
            ((number, places[code]) for number, code in self._pool.strata()),
            self._timed(survey),
            max(each.weight for each in survey.groups if each.moments.count),
            found.totals,
        )
        first = recorder.id_of(min(self._differing)) if self._differing else None
        facts.sampling = Sampling(
            self._budget.seconds,
            self._budget.is_default,
            round(seconds, 3),
            len(survey.groups),
            sum(each.moments.count for each in survey.groups),
            found.requests,
            found.total_ns,
            found.error,
            speed_error(survey.groups),
            facts.engine,
            Differences(
                len(self._differing), self._blocked_differently, dict(self._differing_rules), first
            ),
            dict(survey.failures),
        )
        facts.timed, facts.engine = True, loaded.engine
        facts.notes += [note for note in loaded.notes if note not in facts.notes]
        facts.warnings += [each for each in loaded.warnings if each not in facts.warnings]
        facts.host = replace(host_here(), score=score_of(list(self._worker.paces.values())))

    def _timed(self, survey: Survey) -> Iterator[tuple[int, Exchange, Outcome, float]]:
        for each in survey.groups:
            for number in each.order[: each.tried]:
                if outcome := self._pool.outcome(number):
                    yield number, self._pool.candidate(number).exchange, outcome, each.weight
