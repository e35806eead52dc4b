"""Describes SecLang rules in the engine-neutral terms of a run."""

from collections.abc import Iterator, Sequence

from wafsim.model.rules import RuleInfo
from wafsim.model.variables import parts_of
from wafsim.seclang.actions import Assignment, parse_assignment
from wafsim.seclang.effective import EffectiveRule
from wafsim.seclang.syntax import Link, Target
from wafsim.seclang.vocabulary import COLLECTIONS

# CRS 4's names, then those of CRS 3 and most other scoring rule sets.
INBOUND_SCORES = ("blocking_inbound_anomaly_score", "anomaly_score")
OUTBOUND_SCORES = ("blocking_outbound_anomaly_score", "outbound_anomaly_score")


def describe(rule: EffectiveRule) -> RuleInfo:
    inspected = [target for target in rule.links[0].targets if not target.excludes]
    parts = [() if target.counts else parts_of(target.name) for target in inspected]
    return RuleInfo(
        id=rule.id or str(rule.rule.position),
        file=rule.rule.position.file,
        line=rule.rule.position.number,
        phase=rule.phase,
        message=rule.message,
        tags=rule.tags,
        logs=rule.logs,
        blocks=rule.blocks,
        sums_score=_sums_score(rule),
        parts=tuple(dict.fromkeys(part for each in parts for part in each)) if all(parts) else (),
        source=rule.rule.source,
        not_evaluated=rule.rule.not_evaluated,
    )


def keeps_state(rule: EffectiveRule) -> bool:
    return any(assignment.collection != "TX" for assignment in assignments(rule))


def reads_clock(rule: EffectiveRule) -> bool:
    return any(each.variable.startswith("TIME") for link in rule.links for each in link.targets)


def reads_traffic(link: Link) -> bool:
    return any(parts_of(target.name) for target in link.targets if not target.excludes)


def cause_link(links: Sequence[Link]) -> int:
    """The link that picks the offending variable; the others set conditions or look closer."""
    readers = [index for index, link in enumerate(links) if reads_traffic(link)]
    choosers = [index for index in readers if any(map(offers_choice, links[index].targets))]
    return choosers[-1] if choosers else next(iter(readers), 0)


def offers_choice(target: Target) -> bool:
    is_open = target.variable in COLLECTIONS and (target.key is None or target.is_regex)
    return is_open and not (target.counts or target.excludes) and bool(parts_of(target.name))


def scores_silently(rule: EffectiveRule) -> bool:
    """It detects something and adds to a score, but leaves no line in the log."""
    return not (rule.logs or _sums_score(rule)) and any(map(adds_score, assignments(rule)))


def stored_keys(rule: EffectiveRule) -> set[str]:
    return {each.key.lower() for each in assignments(rule) if each.collection == "TX"}


def adds_score(assignment: Assignment) -> bool:
    return (
        assignment.collection == "TX"
        and "score" in assignment.key.lower()
        and (assignment.value or "").startswith("+")
    )


def _sums_score(rule: EffectiveRule) -> bool:
    """It reads only what other rules stored, and either adds no score or adds up other scores."""
    if any(link.script is not None or link.inspects_files for link in rule.links):
        return False
    targets = [target for link in rule.links for target in link.targets]
    return all(target.variable == "TX" for target in targets) and not (
        rule.logs and any(map(adds_score, assignments(rule)))
    )


def assignments(rule: EffectiveRule) -> Iterator[Assignment]:
    for index in range(len(rule.links)):
        for action in rule.actions_of(index):
            if action.name == "setvar":
                yield parse_assignment(action.value or "")
