"""A quick look at each candidate. It errs towards suspicion, since a suspect is timed again."""

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from wafsim.workflows.slow_rules.candidates import Candidate
from wafsim.workflows.slow_rules.recipe import Recipe
from wafsim.workflows.slow_rules.stopwatch import Mode, Reading, Stopwatches

# A linear pattern that costs more for each byte is slow too: it has a large counted repeat.
COSTLY_NS_A_BYTE = 5_000

# A low match limit keeps each search short.
_STEPS = 200_000
_COUNTS = (16, 64, 256, 1024, 4096)
_LONGEST = 12_000
_FEWEST = 256
_CLEAR_NS, _LONG_NS = 100_000, 5_000_000
_SUSPECT_EXPONENT = 1.35
_TRIAL_COUNT = 6
_ALIKE = 3
_USUAL = Mode.UNCHECKED | Mode.JIT_ONLY


class Suspect(NamedTuple):
    """At so many `pumps` it gave `reading`, and seemed to grow with the power `degree`."""

    recipe: Recipe
    mode: Mode
    pumps: int
    reading: Reading
    degree: int

    @property
    def rank(self) -> tuple[int, float]:
        return self.degree, self.reading.ns / self.recipe.length(self.pumps) ** self.degree


class Screen:
    def __init__(self, stopwatches: Stopwatches, size_limit: int) -> None:
        self._stopwatches, self._size_limit = stopwatches, size_limit

    def failing_recipe(self, candidate: Candidate) -> Recipe:
        """With the first suffix that keeps the pattern from matching, if any does."""
        recipes = [Recipe(candidate.prefix, candidate.pump, each) for each in candidate.suffixes]
        failing = (r for r in recipes if not self._read(r, _TRIAL_COUNT, _USUAL).matched)
        return next(failing, recipes[0])

    def suspect(self, recipe: Recipe, mode: Mode = _USUAL) -> Suspect | None:
        most = min(recipe.most_within(self._size_limit), max(_FEWEST, recipe.most_within(_LONGEST)))
        shorter, steep = None, None
        for count in sorted({min(each, most) for each in _COUNTS}) if most > 0 else ():
            reading = self._read(recipe, count, mode)
            if reading.outgrew_jit:
                return self.suspect(recipe, Mode.UNCHECKED | Mode.INTERPRETED)
            if reading.gave_up:
                degree = math.ceil(math.log(_STEPS, max(count, 2)))
                return Suspect(recipe, mode, count, reading, degree)
            if _degree(shorter, count, reading):
                # The machine may have paused.
                reading = min(reading, self._read(recipe, count, mode))
                if degree := _degree(shorter, count, reading):
                    return Suspect(recipe, mode, count, reading, degree)
            is_steep = reading.ns > COSTLY_NS_A_BYTE * recipe.length(count)
            steep = Suspect(recipe, mode, count, reading, 1) if is_steep else None
            if is_steep and reading.ns > _LONG_NS:
                break
            shorter = count, reading
        return steep

    def past_the_check(self, suspect: Suspect, required: Sequence[bytes]) -> Recipe | None:
        """With one of those texts added, so that PCRE2 has its required byte and the same work."""
        seen, mode = suspect.reading, suspect.mode & ~Mode.UNCHECKED
        prefix, pump, suffix = suspect.recipe
        recipes = [Recipe(prefix, pump, suffix + each) for each in (b"", *required)]
        # After a wildcard it would complete the match, but one start can have it before that.
        for each in required[:1]:
            recipes += Recipe(prefix + each, pump, suffix), Recipe(each + prefix, pump, suffix)
        # Nor does PCRE2 search a value that is shorter than any match.
        counts = (suspect.pumps, 4 * suspect.pumps) if seen.gave_up else (suspect.pumps,)
        for count, recipe in product(counts, recipes):
            reading = self._read(recipe, count, mode)
            if reading.gave_up or (not seen.gave_up and reading.ns * _ALIKE > seen.ns):
                return recipe
        return None

    def _read(self, recipe: Recipe, count: int, mode: Mode) -> Reading:
        return self._stopwatches.whole((_STEPS,), mode)(recipe.text(count))


def _degree(shorter: tuple[int, Reading] | None, count: int, reading: Reading) -> int:
    """0 for what looks linear."""
    if shorter is None or reading.ns < _CLEAR_NS:
        return 0
    exponent = math.log(reading.ns / shorter[1].ns, count / shorter[0])
    return max(2, round(exponent - 0.1)) if exponent > _SUSPECT_EXPONENT else 0
