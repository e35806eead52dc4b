"""Joins strata that are too small for a batch of their own, since each batch has a fixed cost.

Strata stay apart if they differ in their body, in having matched, or by a doubling of their work.
So a huge request is never hidden among small ones, however rare it is.
"""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass

from wafsim.replay.strata import Stratum

# A stratum stays by itself if its share of the budget is at least this.
_LEAST_SECONDS = 0.25
_MOST_BY_THEMSELVES = 100


@dataclass(frozen=True, slots=True)
class Group:
    """Strata that are sampled as one. `work` is guessed, for one of their `requests`."""

    codes: tuple[int, ...]
    requests: int
    work: float


def group_strata(counts: Mapping[int, int], seconds: float) -> list[Group]:
    """`counts` has the requests of each stratum. The lightest requests come first."""
    strata = {code: Stratum.from_code(code) for code in sorted(counts)}
    work = {code: counts[code] * stratum.typical_work for code, stratum in strata.items()}
    least = sum(work.values()) * max(_LEAST_SECONDS / seconds, 1 / _MOST_BY_THEMSELVES)
    groups: list[Group] = []
    for likeness in _LIKENESSES:
        alike: dict[Hashable, list[int]] = {}
        for code, stratum in strata.items():
            alike.setdefault(likeness(stratum), []).append(code)
        for codes in alike.values():
            whole = sum(work[code] for code in codes)
            if whole >= least or likeness is _LIKENESSES[-1]:
                requests = sum(counts[code] for code in codes)
                groups.append(Group(tuple(codes), requests, whole / requests))
                for code in codes:
                    del strata[code]
    return sorted(groups, key=lambda group: group.work)


def _doublings(stratum: Stratum) -> int:
    return int(math.log2(stratum.typical_work))


_LIKENESSES: tuple[Callable[[Stratum], Hashable], ...] = (
    lambda each: each,
    lambda each: (each.body, _doublings(each), each.verdict, each.values, bool(each.response)),
    lambda each: (each.body, _doublings(each), each.verdict, bool(each.response)),
    lambda each: (each.body, _doublings(each), bool(each.verdict)),
)
