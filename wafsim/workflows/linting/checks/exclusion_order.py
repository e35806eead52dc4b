"""A directive before the rules that it changes, or a `ctl` that runs after them."""

from collections.abc import Iterator
from functools import cache

from wafsim.workflows.linting.exclusions import Selections, exclusions_of
from wafsim.workflows.linting.findings import Finding, Severity
from wafsim.workflows.linting.source import Source


def misplaced_exclusions(source: Source) -> Iterator[Finding]:
    """One that reaches some of the rules of a tag or range is left alone."""
    rules, selections = source.rules, Selections(source.rules, source.dialect)
    first_of = cache(min)
    in_words = cache(selections.in_words)

    @cache
    def last_to_run(numbers: frozenset[int]) -> tuple[int, int]:
        return max((rules[number].phase, number) for number in numbers)

    for exclusion in exclusions_of(source):
        for selector in exclusion.selectors():
            named = selections.named(exclusion.by, selector)
            if not named or exclusion.place is None:
                continue
            severity: Severity = "error"
            if exclusion.directive:
                if first_of(named) < exclusion.place:
                    continue
                effect = "so ModSecurity 2 cannot apply it"
                if not source.dialect.directives_apply_in_order:
                    effect, severity = "so it works in ModSecurity 3 only", "warning"
                where = rules[first_of(named)].rule.position
                fault = f"stands before {in_words(named)} ({where}), {effect}. Move it after"
            else:
                phase, (last_phase, last) = rules[exclusion.place].phase, last_to_run(named)
                if (last_phase, last) > (phase, exclusion.place) or last == exclusion.place:
                    continue
                if last_phase < phase:
                    when, remedy = f"in phase {phase}", f"Run it in phase {last_phase}, before"
                else:
                    when, remedy = f"later in phase {phase}", "Move it before"
                where = rules[last].rule.position
                fault = f"runs {when}, too late for {in_words(named)} ({where}). {remedy}"
            message = f"{exclusion.title} {fault} {'them' if len(named) > 1 else 'that rule'}."
            yield exclusion.finding(selector, "exclusion-order", message, severity)
