"""One pattern from its structure to a confirmed measurement. This runs in a worker."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from wafsim.engines.native import regex
from wafsim.engines.native.pattern_tree import Choice, UnknownSyntaxError
from wafsim.engines.native.transformations import Transformation
from wafsim.model.errors import WafsimError
from wafsim.workflows.slow_rules.candidates import Candidates
from wafsim.workflows.slow_rules.measurement import Measurement, Measurer
from wafsim.workflows.slow_rules.recipe import Recipe
from wafsim.workflows.slow_rules.screening import SCREENING_STEPS, Suspect, failing_recipe, screen
from wafsim.workflows.slow_rules.spelling import Speller
from wafsim.workflows.slow_rules.stopwatch import PROCESSOR_TIME, Clock, Stopwatches
from wafsim.workflows.slow_rules.structure import structure_of
from wafsim.workflows.slow_rules.subject import Subject

_MOST_CANDIDATES = 1500
_MOST_MEASURED = 4


class Outcome(NamedTuple):
    """`gap` says what is not known."""

    measurement: Measurement | None = None
    gap: str | None = None


class Examiner:
    def __init__(
        self, transformations: Mapping[str, Transformation], clock: Clock = PROCESSOR_TIME
    ) -> None:
        self._transformations, self._clock = transformations, clock
        self._spellers: dict[tuple[tuple[str, ...], bytes], Speller] = {}

    def examine(
        self, subject: Subject, on_finding: Callable[[Measurement], None] = lambda _: None
    ) -> Outcome:
        """`on_finding` hears of what is known so far, in case a later search does not end."""
        speller, stopwatches = self._speller(subject), Stopwatches(subject, self._clock)
        try:
            regex.check_pattern(subject.pattern)
            tree: Choice = structure_of(subject.pattern, regex.line_flags(subject.dialect))
            candidates = Candidates(tree, speller, subject.operator == "rx")
        except WafsimError as error:
            return Outcome(gap=error.cause)
        except (UnknownSyntaxError, RecursionError):
            return Outcome(gap="its pattern is too large, or has syntax that wafsim cannot read")
        suspects, are_all = _suspects(subject, candidates, speller, stopwatches)
        measurer = Measurer(subject, speller, stopwatches, candidates, on_finding)
        for measurement in measurer.confirmed(suspects, _MOST_MEASURED):
            return Outcome(measurement)
        if are_all and candidates.are_all:
            return Outcome()
        return Outcome(gap="its pattern has more repeats than were tried; those tried are linear")

    def _speller(self, subject: Subject) -> Speller:
        names, forbidden = key = subject.transformations, subject.reach.forbidden
        if key not in self._spellers:
            steps = [(name, self._transformations[name]) for name in names]
            self._spellers[key] = Speller(steps, forbidden)
        return self._spellers[key]


def _suspects(
    subject: Subject, candidates: Candidates, speller: Speller, stopwatches: Stopwatches
) -> tuple[list[Suspect], bool]:
    """The most promising first; and whether all candidates were screened."""
    stopwatch = stopwatches.whole((SCREENING_STEPS,), always_searches=True)

    def recipes() -> Iterator[Recipe]:
        yield from subject.hints
        yield from (failing_recipe(each, stopwatch) for each in candidates)

    suspects: list[Suspect] = []
    are_all = True
    for number, recipe in enumerate(recipes()):
        if number >= _MOST_CANDIDATES:
            are_all = False
            break
        most = recipe.most_within(subject.reach.size_limit)
        suspect = screen(recipe, stopwatch, most) if most > 0 else None
        if suspect and speller.spell(recipe):
            suspects.append(suspect)
    return sorted(suspects, key=lambda each: each.rank, reverse=True), are_all
