"""Which patterns led to a block.

Many patterns match without deciding anything: they split a header, pick a parser or tidy a log
line. So the request is tried again, in a VM of its own, with matches taken away or garbled.
"""

from collections.abc import Callable, Collection
from typing import Literal

from wafsim.engines.lua.profile.catalog import Catalog
from wafsim.engines.lua.profile.judge import Hearing

MOST_CANDIDATES = 32

# Hears the same request again. The given rules do not match, and one may give other text.
Retrial = Callable[[Collection[int], int | None], Hearing]
_Result = Literal["blocked", "escaped", "failed"]


def culprits(hearing: Hearing, catalog: Catalog, retry: Retrial) -> list[int]:
    """The rules behind a block. The last is the one that tipped it: a line, if no pattern did."""
    candidates, found = hearing.candidates[-MOST_CANDIDATES:], []
    if candidates:
        baseline = retry((), None)
        if baseline.blocked and baseline.frames == hearing.frames:
            found = _Trials(baseline, catalog, retry).causes(candidates)
        else:
            # A fresh worker does not repeat this block, so it is owed to earlier requests too.
            found = [rule for rule in candidates if _encloses(rule, hearing, catalog)][-1:]
    required = _failed_requirement(hearing, catalog)
    if required is not None and required not in found:
        found.append(required)
    return found or [_deciding_line(hearing, catalog)]


class _Trials:
    def __init__(self, baseline: Hearing, catalog: Catalog, retry: Retrial) -> None:
        self._baseline, self._catalog, self._retry = baseline, catalog, retry
        self._latest = baseline

    def causes(self, candidates: list[int]) -> list[int]:
        """Takes matches away from the last on, until the request escapes."""
        spared: list[int] = []
        for place, rule in reversed(list(enumerate(candidates))):
            result = self._without([*spared, rule])
            if result == "blocked":
                spared.append(rule)
            elif result == "escaped" and not self._extracts(rule, spared):
                earlier = [each for each in candidates[:place] if self._adds(each, rule, spared)]
                later = [each for each in spared[::-1] if self._stands_in(each, rule, spared)]
                return [*earlier, *later, rule]
        return []

    def _without(self, rules: Collection[int]) -> _Result:
        """A later block counts as an escape from this one. An earlier one tells nothing."""
        baseline = self._baseline
        self._latest = again = self._retry(rules, None)
        if again.error is not None:
            return "failed"
        if not again.blocked or not {*again.candidates} <= {*baseline.matched}:
            return "escaped"
        if again.frames == baseline.frames:
            return "blocked"
        is_required = _failed_requirement(again, self._catalog) in rules
        return "failed" if is_required or again.tests < baseline.tests else "escaped"

    def _extracts(self, rule: int, spared: list[int]) -> bool:
        """Whether the block depends on what the pattern found, and not only on its matching."""
        again = self._retry(spared, rule)
        return again.error is None and not (again.blocked and again.frames == self._baseline.frames)

    def _adds(self, rule: int, tipping: int, spared: list[int]) -> bool:
        """A term of a score is needed for the block, but not for the tipping pattern to match."""
        passes = self._without([*spared, rule]) == "escaped" and not self._latest.blocked
        return passes and tipping in self._latest.matched and not self._extracts(rule, spared)

    def _stands_in(self, rule: int, tipping: int, spared: list[int]) -> bool:
        return self._without({*spared, tipping} - {rule}) == "blocked"


def _encloses(rule: int, hearing: Hearing, catalog: Catalog) -> bool:
    """Whether the answer stands within an `if` that tests this pattern."""
    path, line = catalog.place(rule)
    for frame in hearing.frames:
        guard = catalog.guard(frame) if frame[0] == path else None
        while guard:
            if line in guard.matching:
                return True
            guard = guard.outer
    return False


def _failed_requirement(hearing: Hearing, catalog: Catalog) -> int | None:
    """The last pattern, if its failing is all that the innermost branch asks."""
    if hearing.last_test is None or hearing.last_test[1]:
        return None
    rule = hearing.last_test[0]
    for frame in hearing.frames:
        if guard := catalog.guard(frame):
            return rule if (frame[0], guard.failing) == catalog.place(rule) else None
    return None


def _deciding_line(hearing: Hearing, catalog: Catalog) -> int:
    """The innermost call that stands in a branch, and so not in a function that always denies."""
    sites = (catalog.site(frame) for frame in hearing.frames if catalog.guard(frame))
    return next((site for site in sites if site is not None), hearing.site)
