"""One pattern from its structure to a confirmed measurement. This runs in a worker."""

from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import NamedTuple

from wafsim.engines.native import regex
from wafsim.engines.native.pattern_tree import UnknownSyntaxError
from wafsim.engines.native.transformations import Transformation
from wafsim.model.errors import WafsimError
from wafsim.workflows.slow_rules.candidates import Candidates
from wafsim.workflows.slow_rules.measurement import InterimListener, Measurement
from wafsim.workflows.slow_rules.recipe import Recipe
from wafsim.workflows.slow_rules.screening import Screen, Suspect
from wafsim.workflows.slow_rules.spelling import Speller
from wafsim.workflows.slow_rules.stopwatch import PROCESSOR_TIME, Clock, Mode, Stopwatches
from wafsim.workflows.slow_rules.structure import structure_of
from wafsim.workflows.slow_rules.subject import Subject
from wafsim.workflows.slow_rules.trial import Trial

_MOST_TRIALS = 4
# A suspect of this degree is tried at once: if it is exponential, no other can be worse.
_URGENT_DEGREE = 5


class Outcome(NamedTuple):
    """`gap` says why it is not known whether the pattern is slow."""

    measurement: Measurement | None = None
    gap: str | None = None


class Examiner:
    def __init__(
        self, transformations: Mapping[str, Transformation], clock: Clock = PROCESSOR_TIME
    ) -> None:
        self._transformations, self._clock = transformations, clock
        self._spellers: dict[tuple[tuple[str, ...], bytes], Speller] = {}

    def examine(self, subject: Subject, on_interim: InterimListener = lambda _: None) -> Outcome:
        """`on_interim` hears what is known so far, in case a later search does not end."""
        speller = self._speller(subject)
        try:
            regex.check_pattern(subject.pattern)
            tree = structure_of(subject.pattern, regex.line_flags(subject.dialect))
            candidates = Candidates(tree, speller, stops_at_match=subject.operator == "rx")
            stopwatches = Stopwatches(subject, self._clock)
            return _Examination(subject, speller, candidates, stopwatches, on_interim).outcome()
        except WafsimError as error:
            return Outcome(gap=error.cause)
        except (UnknownSyntaxError, RecursionError):
            return Outcome(gap="its pattern is too large, or has syntax that wafsim cannot read")

    def _speller(self, subject: Subject) -> Speller:
        names, forbidden = key = subject.transformations, subject.reach.forbidden
        if key not in self._spellers:
            steps = [(name, self._transformations[name]) for name in names]
            self._spellers[key] = Speller(steps, forbidden)
        return self._spellers[key]


class _Examination:
    def __init__(
        self,
        subject: Subject,
        speller: Speller,
        candidates: Candidates,
        stopwatches: Stopwatches,
        on_interim: InterimListener,
    ) -> None:
        self._subject, self._speller, self._candidates = subject, speller, candidates
        self._stopwatches, self._on_interim = stopwatches, on_interim
        self._screen = Screen(stopwatches, subject.reach.size_limit)

    def outcome(self) -> Outcome:
        found = self._search()
        hinted = self._at_any_length([*filter(None, map(self._suspect, self._subject.hints))])
        if measurements := [*filter(None, (found, *hinted))]:
            return Outcome(max(measurements, key=lambda each: each.power))
        if self._candidates.are_all:
            return Outcome()
        return Outcome(gap="its pattern has more repeats than were tried, which were linear")

    def _search(self) -> Measurement | None:
        recipes = chain(self._subject.hints, map(self._screen.failing_recipe, self._candidates))
        suspects, urgent_tries, found = [], _MOST_TRIALS, None
        for suspect in filter(None, map(self._suspect, recipes)):
            suspects.append(suspect)
            if suspect.degree >= _URGENT_DEGREE and urgent_tries:
                urgent_tries -= 1
                found = next(filter(None, self._at_any_length([suspect])), found)
                if found and found.growth == "exponential":
                    return found
        suspects.sort(key=lambda each: each.rank, reverse=True)
        for trials in (self._at_any_length(suspects), self._unchecked(suspects)):
            found = found or next(filter(None, islice(trials, _MOST_TRIALS)), None)
        return found

    def _suspect(self, recipe: Recipe) -> Suspect | None:
        suspect = self._screen.suspect(recipe)
        return suspect if suspect and self._speller.spell(recipe) else None

    def _at_any_length(self, suspects: list[Suspect]) -> Iterator[Measurement | None]:
        for suspect in suspects:
            wanted = self._screen.past_the_check(suspect, self._candidates.required)
            if wanted and (trial := self._trial(wanted)):
                mode = suspect.mode & Mode.INTERPRETED
                yield trial.leaping(mode) if mode else trial.steady()

    def _unchecked(self, suspects: list[Suspect]) -> Iterator[Measurement | None]:
        """For inputs that lack the required byte, which PCRE2 searches only if they are long."""
        for suspect in suspects:
            if trial := self._trial(suspect.recipe):
                yield trial.leaping(suspect.mode & ~Mode.JIT_ONLY)

    def _trial(self, wanted: Recipe) -> Trial | None:
        sent = self._speller.spell(wanted)
        transform, bound = self._speller.transform, self._candidates.largest_bound
        if sent is None:
            return None
        recipes, tell = (sent, wanted), self._on_interim
        return Trial(self._subject, self._stopwatches, recipes, transform, bound, tell)
