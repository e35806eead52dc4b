"""Confirms a suspect as the engine would meet it: spelled for the transformations, and with the
configured limits.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from wafsim.workflows.slow_rules.candidates import Candidates
from wafsim.workflows.slow_rules.ladder import Ladder
from wafsim.workflows.slow_rules.recipe import Recipe
from wafsim.workflows.slow_rules.result import Growth
from wafsim.workflows.slow_rules.screening import COSTLY_NS_A_BYTE, SCREENING_STEPS, Suspect
from wafsim.workflows.slow_rules.spelling import Speller
from wafsim.workflows.slow_rules.steps import StepCounts
from wafsim.workflows.slow_rules.stopwatch import Reading, Stopwatch, Stopwatches
from wafsim.workflows.slow_rules.subject import Subject

_LEAST_NS = 500_000
_HIGHEST_QUADRATIC = 2.5
_LOWEST_QUADRATIC = 1.6
_ALIKE = 4
# Past these lengths, one version or mode of PCRE2 no longer looks for the required byte.
_UNCHECKED_FROM = (5_000, 500_000, 5_000_000)
_CLEAR_NS = 20_000_000


@dataclass(frozen=True, slots=True)
class Measurement:
    """`sent` becomes `wanted` by the transformations, and `readings` are by its count of pumps.

    The growth `carries_on` if nothing was found to end it before the size limit.
    """

    sent: Recipe
    wanted: Recipe
    growth: Growth
    exponent: float | None
    readings: dict[int, Reading]
    carries_on: bool = False


class Measurer:
    def __init__(
        self,
        subject: Subject,
        speller: Speller,
        stopwatches: Stopwatches,
        candidates: Candidates,
        on_finding: Callable[[Measurement], None],
    ) -> None:
        self._subject, self._speller, self._stopwatches = subject, speller, stopwatches
        self._candidates, self._on_finding = candidates, on_finding

    def confirmed(self, suspects: Sequence[Suspect], tries: int) -> Iterator[Measurement]:
        """Those that PCRE2 searches at any length are first."""
        unsearched = []
        for suspect in suspects:
            if tries and (wanted := self._with_required_byte(suspect)):
                tries -= 1
                if measurement := self._measure(wanted):
                    yield measurement
            elif tries:
                unsearched.append(suspect.recipe)
        yield from filter(None, map(self._measure_unchecked, unsearched[:tries]))

    def _with_required_byte(self, suspect: Suspect) -> Recipe | None:
        """The recipe, with an ending that makes PCRE2 do the work that the screening saw."""
        for ending in (b"", *self._candidates.required):
            wanted = suspect.recipe._replace(suffix=suspect.recipe.suffix + ending)
            reading = self._screening(wanted.text(suspect.pumps))
            is_alike = reading.gave_up or (
                not suspect.reading.gave_up and reading.ns * _ALIKE > suspect.reading.ns
            )
            if is_alike and self._speller.spell(wanted):
                return wanted
        return None

    def _measure(self, wanted: Recipe) -> Measurement | None:
        found = self._growth_of(wanted, always_searches=False)
        if found is None:
            return None
        measurement, ladder = found
        if self._subject.limits:
            ladder = self._ladder(measurement.sent, self._configured)
            ladder.climb()
        self._on_finding(replace(measurement, readings=ladder.readings))
        carries_on = self._seek_match_limit(measurement.sent, ladder)
        if measurement.growth != "exponential":
            ladder.reach_limit()
        if measurement.growth != "linear":
            carries_on &= ladder.top[0] > 2 * self._candidates.largest_bound
        return replace(measurement, readings=ladder.readings, carries_on=carries_on)

    def _measure_unchecked(self, wanted: Recipe) -> Measurement | None:
        """Short values lack the required byte and are not searched, so the time leaps at a length.

        The growth beyond that is too dear to time, and is taken from short values.
        """
        found = self._growth_of(wanted, always_searches=True)
        if found is None or found[0].growth == "linear":
            return None
        sent = found[0].sent
        ladder = self._ladder(sent, self._configured)
        most = sent.most_within(self._subject.reach.size_limit)
        width = len(self._text(sent, 2)) - len(self._text(sent, 1))
        for floor in _UNCHECKED_FROM:
            below = (floor - len(self._text(sent, 0)) - 1) // max(width, 1)
            if not 0 < below < most:
                continue
            before = min(ladder.measure(below), ladder.measure(below))
            for count in (min(below + 2**power, most) for power in range(1, 12)):
                reading = ladder.measure(count)
                if reading.gave_up or (
                    reading.ns > max(_CLEAR_NS, _ALIKE * before.ns)
                    and (ladder.measure(count).ns > max(_CLEAR_NS, _ALIKE * before.ns))
                ):
                    readings = {below: before, count: ladder.readings[count]}
                    return replace(found[0], readings=readings)
        return None

    def _growth_of(
        self, wanted: Recipe, always_searches: bool
    ) -> tuple[Measurement, Ladder] | None:
        """With PCRE2's default limit, since a low one leaves too little to time."""
        sent = self._speller.spell(wanted)
        most = sent.most_within(self._subject.reach.size_limit) if sent else 0
        if sent is None or most < 1:
            return None
        ladder = self._ladder(sent, self._always_searching if always_searches else self._unlimited)
        ladder.climb(self._candidates.largest_bound)
        count, top = ladder.top
        exponent = ladder.exponent if ladder.is_superlinear and top.ns > _LEAST_NS else None
        if top.gave_up or (exponent or 0) > _HIGHEST_QUADRATIC:
            steps = self._steps(sent, count, always_searches).exponent(min(most, 4 * count))
            if steps and steps > _LOWEST_QUADRATIC and (steps == math.inf or not exponent):
                exponent = steps
        if exponent is None and top.ns > max(COSTLY_NS_A_BYTE * sent.length(count), _CLEAR_NS):
            is_one_search = self._subject.operator == "rx"
            exponent = (ladder.exponent or 1) if is_one_search and not top.gave_up else None
        if exponent is None:
            return None
        shown = None if exponent == math.inf else round(exponent, 1)
        return Measurement(sent, wanted, _growth(exponent), shown, ladder.readings), ladder

    def _seek_match_limit(self, sent: Recipe, ladder: Ladder) -> bool:
        """Adds an input that gives up. True if the longest is searched like the others."""
        known, top = ladder.top
        if top.gave_up:
            return False
        most = sent.most_within(self._subject.reach.size_limit)
        steps = self._steps(sent, known, always_searches=False)
        hit, last = steps.limit_within(self._subject.limits, most)
        if hit:
            ladder.measure(hit)
        return last is not None and last.interpreted == top.interpreted

    def _ladder(self, sent: Recipe, stopwatch: Stopwatch) -> Ladder:
        most = sent.most_within(self._subject.reach.size_limit)
        return Ladder(lambda count: stopwatch(self._text(sent, count)), most)

    def _steps(self, sent: Recipe, known: int, always_searches: bool) -> StepCounts:
        head = len(self._text(sent, 2))
        return StepCounts(
            self._stopwatches, lambda count: self._text(sent, count), known, head, always_searches
        )

    def _text(self, sent: Recipe, count: int) -> bytes:
        return self._speller.transform(sent.text(count))

    @cached_property
    def _screening(self) -> Stopwatch:
        return self._stopwatches.whole((SCREENING_STEPS,))

    @cached_property
    def _unlimited(self) -> Stopwatch:
        return self._stopwatches.whole()

    @cached_property
    def _always_searching(self) -> Stopwatch:
        return self._stopwatches.whole(always_searches=True)

    @cached_property
    def _configured(self) -> Stopwatch:
        limits = self._subject.limits
        return self._stopwatches.whole(limits) if limits else self._unlimited


def _growth(exponent: float) -> Growth:
    if exponent <= _HIGHEST_QUADRATIC:
        return "linear" if exponent <= _LOWEST_QUADRATIC else "quadratic"
    return "exponential" if exponent == math.inf else "polynomial"
