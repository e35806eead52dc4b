"""A quick look at one candidate. It errs towards suspicion, since each suspect is timed again."""

import math
from typing import NamedTuple

from wafsim.workflows.slow_rules.candidates import Candidate
from wafsim.workflows.slow_rules.recipe import Recipe
from wafsim.workflows.slow_rules.stopwatch import Reading, Stopwatch

# The match limit while screening, which keeps each search short.
SCREENING_STEPS = 200_000
# A linear pattern that costs more for each byte is slow too: it has a large counted repeat.
COSTLY_NS_A_BYTE = 5_000

_COUNTS = (16, 64, 256, 1024, 4096)
_LONGEST = 12_000
_FEWEST = 256
_CLEAR_NS = 100_000
_SUSPECT_EXPONENT = 1.45
_TRIAL_COUNT = 6


class Suspect(NamedTuple):
    """At so many `pumps`, the pattern gave `reading`. A higher `rank` promises a worse growth."""

    recipe: Recipe
    pumps: int
    reading: Reading
    rank: tuple[int, float]


def failing_recipe(candidate: Candidate, stopwatch: Stopwatch) -> Recipe:
    """With the first suffix that keeps the pattern from matching, if any does."""
    recipes = [Recipe(candidate.prefix, candidate.pump, each) for each in candidate.suffixes]
    return next((r for r in recipes if not stopwatch(r.text(_TRIAL_COUNT)).matched), recipes[0])


def screen(recipe: Recipe, stopwatch: Stopwatch, most: int) -> Suspect | None:
    """`most` is the count of pumps that fits the size limit."""
    most = min(most, max(_FEWEST, recipe.most_within(_LONGEST)))
    shorter = 0, Reading(1)
    for count in sorted({min(each, most) for each in _COUNTS}):
        text = recipe.text(count)
        reading = stopwatch(text)
        if reading.gave_up:
            # At 4,096 pumps even a linear pattern may take that many steps.
            degree = round(math.log(SCREENING_STEPS, max(count, 2)) + 0.5)
            return Suspect(recipe, count, reading, (degree, -len(text)))
        if reading.ns > _CLEAR_NS and _is_suspect(shorter, count, reading, len(text)):
            # The machine may have paused.
            reading = min(reading, stopwatch(text))
            if _is_suspect(shorter, count, reading, len(text)):
                degree = round(_exponent(shorter, count, reading) - 0.1)
                return Suspect(recipe, count, reading, (degree, reading.ns / len(text) ** degree))
        shorter = count, reading
    return None


def _is_suspect(shorter: tuple[int, Reading], count: int, reading: Reading, length: int) -> bool:
    is_costly = reading.ns > COSTLY_NS_A_BYTE * length
    return is_costly or _exponent(shorter, count, reading) > _SUSPECT_EXPONENT


def _exponent(shorter: tuple[int, Reading], count: int, reading: Reading) -> float:
    if not shorter[0]:
        return 1
    exponent = math.log(reading.ns / shorter[1].ns, count / shorter[0])
    # The step to the interpreter is no growth, though it may hide some.
    return exponent if reading.interpreted == shorter[1].interpreted else min(exponent, 1.55)
