"""Confirms a suspect as the engine would meet it: through the transformations, with its limits."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from itertools import takewhile

from wafsim.model.slow_rules import Growth
from wafsim.workflows.slow_rules.ladder import Ladder
from wafsim.workflows.slow_rules.measurement import (
    LONGEST_SEARCH_NS,
    Interim,
    InterimListener,
    Measurement,
)
from wafsim.workflows.slow_rules.recipe import Recipe
from wafsim.workflows.slow_rules.screening import COSTLY_NS_A_BYTE
from wafsim.workflows.slow_rules.steps import LimitSearch, StepCounts, least_count, share_of
from wafsim.workflows.slow_rules.stopwatch import Limits, Mode, Reading, Stopwatches
from wafsim.workflows.slow_rules.subject import Subject

_LEAST_NS = 500_000
# Exponential growth is told by its steps. It takes few pumps, and times as a high power.
_FEW_PUMPS, _SURELY_POLYNOMIAL = 256, 5
_HIGHEST_LINEAR, _HIGHEST_QUADRATIC = 1.6, 2.4
# Past these lengths, some version or mode of PCRE2 no longer looks for the required byte.
_UNCHECKED_FROM = (5_000, 500_000, 5_000_000)
_LEAP, _LEAP_NS = 4, 10_000_000
_PUMPS_PAST_A_LEAP = [2**power for power in range(1, 12)]


class Trial:
    """Of one input. `largest_bound` is that of the pattern's counted repeats."""

    def __init__(
        self,
        subject: Subject,
        stopwatches: Stopwatches,
        recipes: tuple[Recipe, Recipe],
        transform: Callable[[bytes], bytes],
        largest_bound: int,
        on_interim: InterimListener,
    ) -> None:
        self._subject, self._stopwatches, self._largest_bound = subject, stopwatches, largest_bound
        self._sent, self._wanted = recipes
        self._on_interim = on_interim
        self._most = self._sent.most_within(subject.reach.size_limit)
        self._text = cache(lambda count: transform(self._sent.text(count)))

    def steady(self) -> Measurement | None:
        """For a time that grows from short values on."""
        stopwatch = self._stopwatches.whole()

        def read(count: int) -> Reading:
            # The interpreter can take over at any step, and grow faster than the JIT did.
            seen = self._found(ladder.exponent, ladder) if ladder.is_superlinear else None
            with self._presuming(seen, count):
                return stopwatch(self._text(count))

        ladder = Ladder(read, self._most)
        found = self._growth(ladder, Mode.REAL)
        if found is None:
            return None
        if self._subject.limits:
            ladder = self._ladder(self._subject.limits, Mode.REAL)
            ladder.climb()
        found = replace(found, readings=ladder.readings)
        self._on_interim(Interim(found))
        known, top = ladder.top
        search = LimitSearch() if top.is_cut_short else self._seek_limit(ladder, found)
        if not (search.hit or top.is_cut_short):
            ladder.reach_limit()
        is_past_bounds = found.growth == "linear" or known > 2 * self._largest_bound
        carries_on = search.escapes and is_past_bounds
        return replace(
            found,
            readings=ladder.readings,
            escapes_limit=search.escapes,
            carries_on=carries_on,
            outgrown=search.outgrown,
        )

    def _seek_limit(self, ladder: Ladder, found: Measurement) -> LimitSearch:
        """The ladder gets any input that gives up."""

        def gives_up(count: int) -> bool:
            # Before the start that gives up, there may be many that nearly do.
            with self._presuming(found, count, otherwise=found):
                return ladder.measure(count).gave_up

        limits, known, power = self._subject.limits, ladder.top[0], found.exponent
        within_share = self._stopwatches.whole(share_of(limits, known, self._most))
        share_suffices = not within_share(self._text(known)).gave_up
        steps = self._steps(known, Mode.REAL)
        foreseen = None if share_suffices or not power else steps.foreseen_hit(limits, power)
        if foreseen and gives_up(foreseen):
            return LimitSearch(foreseen)
        search = steps.limit_within(limits, share_suffices, power or 1)
        return LimitSearch() if search.hit and not gives_up(search.hit) else search

    def leaping(self, mode: Mode) -> Measurement | None:
        """For a time that leaps at the length from which PCRE2 works in that mode.

        The growth beyond is too dear to time. It is taken from short values in the same mode.
        """
        found = self._growth(self._ladder((), mode), mode)
        if found is None or found.growth == "linear":
            return None
        ladder = self._ladder(self._subject.limits, Mode.REAL)
        for below in takewhile(ladder.approach, self._before_leaps(mode)):
            before = ladder.measure(below)
            threshold = max(_LEAP_NS, _LEAP * before.ns)
            for count in sorted({min(below + more, self._most) for more in _PUMPS_PAST_A_LEAP}):
                with self._presuming(replace(found, readings={below: before}), count):
                    reading = ladder.measure(count)
                if threshold < reading.ns < _LEAP * threshold:
                    reading = ladder.measure(count)
                if reading.gave_up or reading.ns > threshold:
                    return replace(found, readings={below: before, count: reading})
        return None

    @contextmanager
    def _presuming(
        self, found: Measurement | None, count: int, otherwise: Measurement | None = None
    ) -> Iterator[None]:
        """For a search whose time nothing foretells: if it has to be ended, that is the finding."""
        # Its text is made first, so that only the search uses up the time.
        self._text(count)
        if found:
            readings = found.readings | {count: Reading(LONGEST_SEARCH_NS)}
            self._on_interim(Interim(replace(found, readings=readings), presumes=True))
        yield
        if found:
            self._on_interim(Interim(otherwise))

    def _before_leaps(self, mode: Mode) -> list[int]:
        if Mode.UNCHECKED in mode:
            width = max(len(self._text(2)) - len(self._text(1)), 1)
            counts = [(length - len(self._text(0)) - 1) // width for length in _UNCHECKED_FROM]
        else:
            compiled = self._stopwatches.whole(self._subject.limits, Mode.JIT_ONLY)
            most = self._most
            first = least_count(lambda count: compiled(self._text(count)).outgrew_jit, most, most)
            counts = [first - 1] if first else []
        return [count for count in counts if 0 < count < self._most]

    def _growth(self, ladder: Ladder, mode: Mode) -> Measurement | None:
        """The ladder has PCRE2's own match limit, since a low one leaves too little to time."""
        if self._most < 1:
            return None
        ladder.climb(self._largest_bound)
        count, top = ladder.top
        exponent = ladder.confirmed_exponent() if top.ns > _LEAST_NS else None
        if (top.gave_up or count <= _FEW_PUMPS) and (exponent or math.inf) > _SURELY_POLYNOMIAL:
            of_steps = self._steps(count, mode).exponent() or 0
            if of_steps == math.inf or (of_steps > _HIGHEST_LINEAR and not exponent):
                exponent = of_steps
        if exponent is None and self._is_steep(ladder):
            exponent = 1.0
        return None if exponent is None else self._found(exponent, ladder)

    def _found(self, exponent: float, ladder: Ladder) -> Measurement:
        shown = None if exponent == math.inf else round(exponent, 1)
        return Measurement(self._sent, self._wanted, _growth(exponent), shown, ladder.readings)

    def _is_steep(self, ladder: Ladder) -> bool:
        count, top = ladder.top
        threshold = max(COSTLY_NS_A_BYTE * self._sent.length(count), _LEAP_NS)
        # Other operators search once for each match, and each call from Python has its price.
        is_candidate = self._subject.operator == "rx" and self._largest_bound and not top.gave_up
        return bool(is_candidate) and ladder.exponent < _HIGHEST_LINEAR and top.ns > threshold

    def _ladder(self, limits: Limits, mode: Mode) -> Ladder:
        stopwatch = self._stopwatches.whole(limits, mode)
        return Ladder(lambda count: stopwatch(self._text(count)), self._most)

    def _steps(self, known: int, mode: Mode) -> StepCounts:
        def read(limits: Limits, count: int, offset: int) -> Reading:
            text = self._text(count)
            return self._stopwatches.one_start(limits, mode, text, min(offset, len(text)))

        return StepCounts(read, len(self._text(2)), known, self._most)


def _growth(exponent: float) -> Growth:
    if exponent <= _HIGHEST_QUADRATIC:
        return "linear" if exponent <= _HIGHEST_LINEAR else "quadratic"
    return "exponential" if exponent == math.inf else "polynomial"
