"""A `skipAfter` with nowhere to land."""

from collections.abc import Iterator
from difflib import get_close_matches
from itertools import islice

from wafsim.model.errors import Position
from wafsim.seclang.effective import EffectiveRule
from wafsim.seclang.syntax import Marker
from wafsim.workflows.linting.findings import Finding
from wafsim.workflows.linting.source import Source
from wafsim.workflows.stored.definitions import skips_to

_MOST_COMPARED = 200


def missing_markers(source: Source) -> Iterator[Finding]:
    if source.gap:
        return
    scoped = {each.name for each in source.scoped if isinstance(each, Marker)}
    markers = {each.name: each.position for each in source.entries if isinstance(each, Marker)}
    ids = {rule.id for rule in source.rules}
    for rule, name in lost_skips(source):
        if name not in scoped and "%{" not in name:
            reach = f"the rest of phase {rule.phase}"
            if source.dialect.skips_cross_phases and name not in markers:
                reach = "every later rule, in all phases"
            message = (
                f"skipAfter:{name} {_cause(name, markers, name in ids, source)}. "
                f"A match skips {reach}."
            )
            yield Finding.at(rule.rule.position, rule.id, "missing-marker", message)


def lost_skips(source: Source) -> Iterator[tuple[EffectiveRule, str]]:
    markers: set[str] = set()
    rules: set[tuple[str, int]] = set()
    for entry in reversed(source.entries):
        if isinstance(entry, Marker):
            markers.add(entry.name)
            continue
        name = None if entry.removed else skips_to(entry)
        if name is not None and name not in markers and (name, entry.phase) not in rules:
            yield entry, name
        if source.dialect.skips_after_rule_ids:
            rules.add((entry.id, entry.phase))


def _cause(name: str, markers: dict[str, Position], is_id: bool, source: Source) -> str:
    if name in markers:
        return f"looks only forward, and its marker stands before the rule ({markers[name]})"
    if is_id and source.dialect.skips_after_rule_ids:
        return "names a rule that does not follow in this phase"
    if is_id:
        return "names a rule, and ModSecurity 3 skips only to a SecMarker"
    spellings = {each.upper(): each for each in islice(markers, _MOST_COMPARED)}
    close = get_close_matches(name.upper(), spellings, n=1, cutoff=0.8)
    return "names no marker" + (f" (did you mean {spellings[close[0]]}?)" if close else "")
