"""Joins the paths on which one cause recurs, once there are too many for them to be all."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from itertools import takewhile

from wafsim.workflows.tuning.cases import Reach
from wafsim.workflows.tuning.scopes import ANY_NAME, EVERYWHERE, Scope, is_plain

SIBLINGS = 10
SCATTERED = 20
# A browser sends a cookie or a header to every page alike.
SCATTERED_FOR_HEADERS = 5

# The empty segment before the first slash, and the one after it: /{name} would cover /admin.
_FIXED_SEGMENTS = 2


def widened(scopes: Collection[Scope], reach: Reach, is_header: bool) -> dict[Scope, Scope]:
    """The scope to use for each of the given ones."""
    chosen = {scope: scope for scope in scopes}
    if reach == Reach.AS_SEEN:
        return chosen
    if len(chosen) >= SIBLINGS:
        deepest = max(len(scope.segments) for scope in scopes)
        for position in reversed(range(_FIXED_SEGMENTS, deepest)):
            chosen = _then(chosen, _siblings(set(chosen.values()), position))
    if reach == Reach.SIBLINGS:
        return chosen
    chosen = _then(chosen, _subtrees(set(chosen.values())))
    if len(set(chosen.values())) >= (SCATTERED_FOR_HEADERS if is_header else SCATTERED):
        return dict.fromkeys(chosen, EVERYWHERE)
    return chosen


def _then(first: dict[Scope, Scope], second: dict[Scope, Scope]) -> dict[Scope, Scope]:
    return {scope: second.get(wider, wider) for scope, wider in first.items()}


def _siblings(scopes: set[Scope], position: int) -> dict[Scope, Scope]:
    families = defaultdict(list)
    for scope in scopes:
        segments = scope.segments
        if position < len(segments) and is_plain(segments[position]):
            wider = (*segments[:position], ANY_NAME, *segments[position + 1 :])
            families[replace(scope, segments=wider)].append(scope)
    return {s: wider for wider, kin in families.items() if len(kin) >= SIBLINGS for s in kin}


def _subtrees(scopes: set[Scope]) -> dict[Scope, Scope]:
    families = defaultdict(list)
    for scope in scopes:
        top = Scope(scope.segments[:_FIXED_SEGMENTS], True, scope.absolute)
        if len(scope.segments) > _FIXED_SEGMENTS and top.covers(scope):
            families[top].append(scope)
    joined: dict[Scope, Scope] = {}
    for top, kin in families.items():
        if len(kin) >= SCATTERED:
            columns = zip(*(scope.segments for scope in kin), strict=False)
            common = tuple(each[0] for each in takewhile(lambda c: len(set(c)) == 1, columns))
            joined |= dict.fromkeys(kin, replace(top, segments=common))
    return joined
