"""Takes back what let a labelled attack through: first any widening, then one exclusion."""

import math
from collections.abc import Sequence

from wafsim.model.exchange import Exchange
from wafsim.model.outcome import Outcome
from wafsim.workflows.tuning.cases import Casebook, Reach
from wafsim.workflows.tuning.causes import Cause, Diagnosis
from wafsim.workflows.tuning.exclusions import Exclusion
from wafsim.workflows.tuning.rulebook import Rulebook
from wafsim.workflows.tuning.unblocking import weight


class Protecting:
    """One round. `exclusions` are those under which the attacks passed."""

    def __init__(self, book: Rulebook, casebook: Casebook, exclusions: Sequence[Exclusion]) -> None:
        self._book, self._casebook, self._exclusions = book, casebook, exclusions
        self._reach = {cause: attempt.reach for cause, attempt in casebook.attempts.items()}

    def restore_block(self, attack: Exchange, without_exclusions: Outcome) -> None:
        found = self._causes(attack, without_exclusions)
        applied = [each for each in self._exclusions if each.admits(attack.uri)]
        variables = {cause.variable.upper() for cause in found}
        if tagged := [
            e for e in applied if e.form == "tag" and e.fields[0].name.upper() in variables
        ]:
            for cause in (cause for exclusion in tagged for cause in exclusion.causes):
                attempt = self._casebook.attempts[cause]
                attempt.untried = [form for form in attempt.untried if form != "tag"]
                attempt.spoiled_free_text = attack.id
            return
        rules = {cause.rule for cause in found}
        silencing = [each for each in applied if each.rule in rules]
        if wide := [each for each in silencing if each.is_widened and _may_hide(each, found)]:
            for exclusion in wide:
                self._narrow(exclusion)
            return
        culprits = {
            cause: (-strength, len(cases))
            for exclusion in silencing
            for cause, cases in exclusion.causes.items()
            for own, strength in found.items()
            if _hides(cause, own)
        }
        if culprits:
            # One rule that still matches may be enough; the next round shows whether it is.
            dropped = [cause for cause in culprits if self._casebook.attempts[cause].frees]
            guilty = dropped or [min(culprits, key=culprits.__getitem__)]
        else:
            # The effect is indirect, as through a parser or a counter.
            guilty = [c for each in silencing or applied or self._exclusions for c in each.causes]
        for cause in guilty:
            self._casebook.attempts[cause].frees.append(attack.id)

    def _causes(self, attack: Exchange, outcome: Outcome) -> dict[Cause, float]:
        traces = tuple(each for each in outcome.traces if each.rule in self._book.rules)
        diagnosis = Diagnosis(self._book, attack, traces)
        return {
            diagnosis.cause(trace, value): math.inf if trace.blocks else weight(trace)
            for trace in traces
            for value in trace.blamed
        }

    def _narrow(self, exclusion: Exclusion) -> None:
        for cause in exclusion.causes:
            may_join_siblings = exclusion.scope.and_below and self._reach[cause] == Reach.ANY
            attempt = self._casebook.attempts[cause]
            attempt.reach = Reach.SIBLINGS if may_join_siblings else Reach.AS_SEEN


def _may_hide(exclusion: Exclusion, found: dict[Cause, float]) -> bool:
    own = [cause for cause in found if cause.rule == exclusion.rule]
    return any(field.any_number for field in exclusion.fields) or any(
        _hides(cause, each) for cause in exclusion.causes for each in own
    )


def _hides(cause: Cause, attack: Cause) -> bool:
    """Whether to exclude a cause hides the attack's, given that it is in scope."""
    is_bound = cause.condition is not None and cause.condition.is_bound
    if cause.rule != attack.rule or not (is_bound or cause.condition in (None, attack.condition)):
        return False
    if cause.change and attack.change and cause.change.kind == "raise":
        return int(cause.change.value) >= int(attack.change.value)
    return cause.variable.lower() == attack.variable.lower()
