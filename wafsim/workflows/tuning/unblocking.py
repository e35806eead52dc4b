"""Takes one step for a benign request that is still blocked: a new cause, or another form."""

from collections.abc import Sequence

from wafsim.engines.seclang_rules import offers_choice, stored_keys
from wafsim.model.exchange import Exchange
from wafsim.model.outcome import Outcome
from wafsim.model.rule_trace import RuleTrace
from wafsim.workflows.tuning.cases import Case, Casebook, Reach
from wafsim.workflows.tuning.causes import Cause, Diagnosis, Sighting, objected_arguments
from wafsim.workflows.tuning.exclusions import Exclusion
from wafsim.workflows.tuning.objections import objection_to_name, objection_to_rule
from wafsim.workflows.tuning.rulebook import Rulebook

_NOT_RECORDED = "what blocks it is a part that the recording does not hold"


def weight(trace: RuleTrace) -> float:
    """What one value that matches adds to the score."""
    return (trace.score or 0) / (len(trace.links[-1].values) or 1)


class Unblocking:
    """One round, under the `exclusions` that the requests were traced with."""

    def __init__(self, book: Rulebook, casebook: Casebook, exclusions: Sequence[Exclusion]) -> None:
        self._book, self._casebook = book, casebook
        self._in_force = {cause: each for each in exclusions for cause in each.causes}
        self._failed: set[Cause] = set()

    def advance(self, case: Case, exchange: Exchange, outcome: Outcome) -> None:
        if outcome.status != "finished":
            case.held = f"it could not be traced: {outcome.failure}"
        elif not outcome.blocked:
            case.held = (
                "the native engine, which finds the causes, does not block it on its own; the "
                "block may depend on earlier requests"
            )
        elif outcome.blocking_rule is None:
            case.held = "a limit on the size of bodies rejects it, not a rule"
        else:
            traces = tuple(each for each in outcome.traces if each.rule in self._book.rules)
            if case.suspected and case.vouched is None:
                case.vouched = {(each.rule, name) for each in traces for name in each.causes}
            self._advance(case, Diagnosis(self._book, exchange, traces), traces)

    def conclude(self) -> None:
        """Moves on from each form that had no effect."""
        for cause in self._failed:
            attempt = self._casebook.attempts[cause]
            if any(field.any_number for field in self._in_force[cause].fields) and attempt.reach:
                attempt.reach = Reach.AS_SEEN
            else:
                del attempt.untried[0]

    def _advance(self, case: Case, diagnosis: Diagnosis, traces: Sequence[RuleTrace]) -> None:
        obstacles: list[str] = []
        tiers = [
            [each for trace in tier for each in self._open(case, diagnosis, trace, obstacles)]
            for tier in self._tiers(traces)
        ]
        if chosen := next(filter(None, tiers), None):
            # A field that needs an exclusion anyway does not keep its lesser false positives.
            fields = {cause.variable for cause, _ in chosen}
            lesser = [each for tier in tiers[:-2] for each in tier if each[0].variable in fields]
            for cause, sighting in dict(chosen + lesser).items():
                if cause not in case.sightings:
                    self._casebook.add(case, cause, sighting)
                elif cause in self._in_force:
                    self._failed.add(cause)
            return
        judge = next((each.rule for each in traces if each.blocks), "")
        opaque = (
            f"rule {judge} blocks it on behalf of other rules, and none of those can be excluded"
        )
        sound = [each for each in obstacles if each != _NOT_RECORDED]
        case.held = next(iter(sound or obstacles), opaque)
        case.may_pass_live = case.held == _NOT_RECORDED

    def _tiers(self, traces: Sequence[RuleTrace]) -> list[list[RuleTrace]]:
        """The detection rules, those that most surely cause the block first. The last two tiers
        have no score: rules that set a flag for the one that blocks, and rules that only log.
        """
        raised = {key for t in traces if self._searches(t) for key in self._stored_by(t)}
        judging = {each.rule for each in traces if self._judges(each, raised)}
        judges = [each for each in traces if each.blocks and each.rule in judging]
        found = [each for each in traces if each.rule not in judging]
        blockers = [each for each in found if each.blocks]
        if not judges:
            return [blockers, [], []]
        flags = {key for each in judges for key in self._book.keys_read_by(each.rule)}
        rest = [each for each in found if not each.blocks]
        weights = sorted({weight(each) for each in rest if weight(each) > 0}, reverse=True)
        unscored = [each for each in rest if weight(each) <= 0]
        return [
            blockers,
            *([each for each in rest if weight(each) == tier] for tier in weights),
            [each for each in unscored if flags & self._stored_by(each)],
            [each for each in unscored if each.logs and not weights and self._stored_by(each)],
        ]

    def _judges(self, trace: RuleTrace, raised: set[str]) -> bool:
        """`raised` are the flags of rules that found something in the request."""
        acts_on_flag = trace.blocks and bool(self._book.keys_read_by(trace.rule) & raised)
        return self._book.judges_others(trace.rule) or (acts_on_flag and not self._searches(trace))

    def _searches(self, trace: RuleTrace) -> bool:
        return any(map(offers_choice, self._book.rules[trace.rule].links[trace.cause_link].targets))

    def _stored_by(self, trace: RuleTrace) -> set[str]:
        return stored_keys(self._book.rules[trace.rule])

    def _open(
        self, case: Case, diagnosis: Diagnosis, trace: RuleTrace, obstacles: list[str]
    ) -> list[tuple[Cause, Sighting]]:
        """The causes that can still be worked on. The others add to `obstacles`."""
        doubt = None if trace.evidence == "recorded" else _NOT_RECORDED
        if obstacle := doubt or objection_to_rule(self._book, trace, case.uri):
            obstacles.append(obstacle)
            return []
        found, arguments = [], objected_arguments(trace)
        for value in trace.blamed:
            cause = diagnosis.cause(trace, value)
            if case.vouched is not None and (cause.rule, cause.variable) not in case.vouched:
                obstacles.append(f"rule {cause.rule} matches it too, and nothing speaks for that")
            elif obstacle := objection_to_name(trace.rule, value) or self._dead_end(cause):
                obstacles.append(obstacle)
            else:
                found.append((cause, diagnosis.sighting(trace, value, arguments)))
        new = [each for each in found if each[0] not in case.sightings]
        # While the rule has another reason to match, a guard has not failed: it rightly holds back.
        return new if new or len(found) < len(trace.causes) else found

    def _dead_end(self, cause: Cause) -> str | None:
        attempt = self._casebook.attempts.get(cause)
        if attempt and attempt.frees:
            return f"to exclude rule {cause.rule} would let attack {attempt.frees[0]} through"
        if not (attempt.untried if attempt else cause.forms):
            return f"ModSecurity has no narrow way to exclude this match of rule {cause.rule}"
        return None
