"""The changed verdicts of two runs: counted, grouped by the rules responsible, and explained."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields

from wafsim.analysis.pairing import Pairing
from wafsim.analysis.request_record import rule_info
from wafsim.analysis.summary import MAX_LISTED
from wafsim.analysis.verdict_changes import VerdictChange, changes_in
from wafsim.model.errors import WafsimError
from wafsim.runs.run import Run
from wafsim.workflows.diffing.verdict_causes import Cause, Causes
from wafsim.workflows.stored.retracing import retraced

_KINDS = {
    ("newly_blocked", "benign"): "new_false_positives",
    ("newly_allowed", "attack"): "newly_missed_attacks",
    ("newly_allowed", "benign"): "fixed_false_positives",
    ("newly_blocked", "attack"): "newly_caught_attacks",
}

_Key = tuple[str, str | None, bool, tuple[str, ...]]


@dataclass(frozen=True, slots=True)
class ExplainedChange(VerdictChange):
    causes: list[Cause]


@dataclass(frozen=True, slots=True)
class VerdictCounts:
    """A change `on_assumptions` counts as newly blocked or allowed, but under no label."""

    newly_blocked: int = 0
    newly_allowed: int = 0
    new_false_positives: int = 0
    newly_missed_attacks: int = 0
    fixed_false_positives: int = 0
    newly_caught_attacks: int = 0
    unlabelled: int = 0
    on_assumptions: int = 0
    bytes_not_compared: int = 0


@dataclass(frozen=True, slots=True)
class ChangeGroup:
    """The `requests` that changed as the `example` did, with its label and by its rules."""

    requests: int
    message: str
    causes: list[Cause]
    example: VerdictChange


@dataclass(frozen=True, slots=True)
class VerdictReport:
    counts: VerdictCounts
    groups: list[ChangeGroup]
    listed: list[ExplainedChange]


def report_verdicts(pairing: Pairing, causes: Causes, show_secrets: bool) -> VerdictReport:
    counts, sizes = Counter[str](), Counter[_Key]()
    examples: dict[_Key, VerdictChange] = {}
    listed: list[VerdictChange] = []
    for change in changes_in(pairing, show_secrets):
        kind = _KINDS.get((change.change, change.label or ""), "unlabelled")
        counts.update((change.change, "on_assumptions" if change.on_assumptions else kind))
        counts["bytes_not_compared"] += not change.bytes_compared
        sizes[_key(change)] += 1
        examples.setdefault(_key(change), change)
        if counts[change.change] <= MAX_LISTED:
            listed.append(change)
    explained = with_causes(listed, (pairing.before, pairing.after), causes)
    found: dict[_Key, dict[Cause, None]] = {}
    for each in explained:
        found.setdefault(_key(each), {}).update(dict.fromkeys(each.causes))
    groups = []
    for key, size in sizes.most_common(MAX_LISTED):
        example = examples[key]
        run = pairing.after if example.change == "newly_blocked" else pairing.before
        message = rule_info(run, example.rules[0]).message if example.rules else ""
        why = list(found[key]) if key in found else causes.of(example, (None, None))
        groups.append(ChangeGroup(size, message, why, example))
    return VerdictReport(VerdictCounts(**counts), groups, explained)


def _key(change: VerdictChange) -> _Key:
    return change.change, change.label, change.on_assumptions, tuple(change.rules)


def with_causes(
    changes: Sequence[VerdictChange], runs: tuple[Run, Run], causes: Causes
) -> list[ExplainedChange]:
    old, new = (_silent_matches(changes, runs, causes, side) for side in (0, 1))
    return [
        ExplainedChange(
            **{field.name: getattr(change, field.name) for field in fields(change)},
            causes=causes.of(change, (old.get(place), new.get(place))),
        )
        for place, change in enumerate(changes)
    ]


def _silent_matches(
    changes: Sequence[VerdictChange], runs: tuple[Run, Run], causes: Causes, side: int
) -> dict[int, set[str]]:
    """A run does not record which exclusions a request met, so the tracer has to tell."""
    run, matched = runs[side], dict[int, set[str]]()
    exchanges = {
        place: exchange
        for place, each in enumerate(changes)
        if causes.steering(each, side)
        and (
            exchange := runs[0].exchange(each.before.number) or runs[1].exchange(each.after.number)
        )
    }
    # The tracer reports no rule that reads nothing of the traffic.
    blind = {info.id for info in run.rules.values() if info.sums_score}
    with suppress(WafsimError):
        for place, outcome in zip(exchanges, retraced(run, list(exchanges.values())), strict=True):
            if outcome.status == "finished":
                matched[place] = blind | {trace.rule for trace in outcome.traces}
    return matched
