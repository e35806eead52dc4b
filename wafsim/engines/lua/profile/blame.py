"""Which patterns led to a block.

Many patterns match without deciding anything: they split a header, pick a parser or tidy a log
line. So the request is tried again, in a VM of its own, with matches taken away.
"""

from collections.abc import Callable, Collection
from typing import Literal

from wafsim.engines.lua.profile.catalog import Catalog
from wafsim.engines.lua.profile.judge import Hearing

MOST_CANDIDATES = 32

# Hears the same request again, with the given rules made not to match.
Retrial = Callable[[Collection[int]], Hearing]
_Result = Literal["blocked", "escaped", "failed"]


def culprits(hearing: Hearing, catalog: Catalog, retry: Retrial) -> list[int]:
    """The rules behind a block, in the order in which they ran; the last is the one that tipped it.

    That is a line if no pattern did.
    """
    candidates = hearing.candidates[-MOST_CANDIDATES:]
    guarding = _guarding_test(hearing, catalog)
    if guarding is not None and (candidates == [guarding] or guarding not in candidates):
        return [guarding]
    trials = _Trials(hearing, catalog, retry)
    # A block that a fresh worker does not repeat is owed to earlier requests.
    if candidates and trials.without(()) == "blocked" and (found := trials.causes(candidates)):
        return found
    return [_deciding_line(hearing, catalog) if guarding is None else guarding]


class _Trials:
    def __init__(self, hearing: Hearing, catalog: Catalog, retry: Retrial) -> None:
        self._hearing, self._catalog, self._retry = hearing, catalog, retry
        self._latest = hearing

    def without(self, rules: Collection[int]) -> _Result:
        """A later block counts as an escape from this one. An earlier one tells nothing."""
        hearing = self._hearing
        self._latest = again = self._retry(rules)
        if again.error is not None:
            return "failed"
        if not again.blocked or not {*again.candidates} <= {*hearing.matched}:
            return "escaped"
        if again.frames == hearing.frames:
            return "blocked"
        is_earlier = again.tests < hearing.tests or _guarding_test(again, self._catalog) in rules
        return "failed" if is_earlier else "escaped"

    def causes(self, candidates: list[int]) -> list[int]:
        """Takes matches away from the last on, until the request escapes."""
        spared: list[int] = []
        for place, rule in reversed(list(enumerate(candidates))):
            result = self.without([*spared, rule])
            if result == "escaped":
                earlier = [each for each in candidates[:place] if self._adds(each, rule, spared)]
                later = [each for each in spared[::-1] if self._stands_in(each, rule, spared)]
                return [*earlier, *later, rule]
            if result == "blocked":
                spared.append(rule)
        return []

    def _adds(self, rule: int, tipping: int, spared: list[int]) -> bool:
        """A term of a score is needed for the block, but not for the tipping pattern to match."""
        passes = self.without([*spared, rule]) == "escaped" and not self._latest.blocked
        return passes and tipping in self._latest.matched

    def _stands_in(self, rule: int, tipping: int, spared: list[int]) -> bool:
        return self.without({*spared, tipping} - {rule}) == "blocked"


def _guarding_test(hearing: Hearing, catalog: Catalog) -> int | None:
    """The last pattern, if the answer stands in a branch of its own `if`."""
    if hearing.last_test is None:
        return None
    rule, matched = hearing.last_test
    path, line = catalog.place(rule)
    for frame in hearing.frames:
        guard = catalog.guard(frame)
        if guard and frame[0] == path and line in guard.lines and (matched or guard.negated):
            return rule
    return None


def _deciding_line(hearing: Hearing, catalog: Catalog) -> int:
    """The innermost call that stands in a branch, and so not in a function that always denies."""
    sites = (catalog.site(frame) for frame in hearing.frames if catalog.guard(frame))
    return next((site for site in sites if site is not None), hearing.site)
