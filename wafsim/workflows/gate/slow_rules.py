"""The check for rules that have become slow. Only patterns that differ are measured."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from wafsim.analysis.gate.result import Check, Culprit, Status
from wafsim.analysis.gate.sides import Sides
from wafsim.model.display import counted
from wafsim.model.errors import Position
from wafsim.seclang.ruleset import RuleSet
from wafsim.workflows.slow_rules.job import ProgressListener, examine
from wafsim.workflows.slow_rules.links import PatternLink, pattern_links
from wafsim.workflows.slow_rules.measurement import Measurement
from wafsim.workflows.slow_rules.wording import slow_rule

_NAME = "slow_rules"
_MOST_SECONDS = 120
_MOST_NAMED = 100
# Exponents are measured to a few tenths, and a polynomial's is often still rising.
_CLEARLY_HIGHER = 0.7

NOT_SECLANG = Check(_NAME, "not_checked", "Only the patterns of SecLang rules are measured.")
_UNCHANGED = Check(_NAME, "passed", "No pattern is new or changed.")

_Found = tuple[PatternLink, Measurement]


def slow_rule_check(
    sides: Sides,
    rulesets: tuple[RuleSet, RuleSet],
    accepted: Collection[str],
    on_progress: ProgressListener = lambda *_: None,
) -> Check:
    """Both sides get the new settings, so that a raised size limit makes no rule newly slow."""
    old, new = rulesets
    if old.statements == new.statements:
        return _UNCHANGED
    gone, come = _differences(
        list(pattern_links(replace(old, settings=new.settings))), list(pattern_links(new))
    )
    if not come:
        return _UNCHANGED
    outcomes = list(zip(come, examine(new, come, on_progress, seconds=_MOST_SECONDS), strict=True))
    slow = [(link, each.measurement) for link, each in outcomes if each.measurement]
    former = _former(new, gone, slow, on_progress)
    newly, known, allowed = list[Culprit](), list[Culprit](), list[Culprit]()
    for link, measurement in slow:
        change = _change(link, measurement, [e for e in former if e[0].rule == link.rule])
        culprit = _culprit(sides, link, measurement, change or "was slow already")
        (known if not change else allowed if link.rule in accepted else newly).append(culprit)
    gaps = [sides.culprit(link.rule, f"is not measured: {e.gap}") for link, e in outcomes if e.gap]
    status: Status = "reported" if slow else "passed"
    status = "failed" if newly else "inconclusive" if gaps else status
    summary = _summary(len(come), len(newly), len(known), len(allowed), len(gaps))
    return Check(_NAME, status, summary, rules=(newly or gaps + allowed + known)[:_MOST_NAMED])


def _differences(
    old: Sequence[PatternLink], new: Sequence[PatternLink]
) -> tuple[list[PatternLink], list[PatternLink]]:
    """The links of each side that the other lacks. One may have moved to another id."""
    gone, come = _without(old, new, by_id=True), _without(new, old, by_id=True)
    return _without(gone, come, by_id=False), _without(come, gone, by_id=False)


def _without(
    links: Sequence[PatternLink], others: Sequence[PatternLink], by_id: bool
) -> list[PatternLink]:
    left = Counter((each.rule * by_id, each.subject) for each in others)
    unpaired = []
    for link in links:
        left[key := (link.rule * by_id, link.subject)] -= 1
        if left[key] < 0:
            unpaired.append(link)
    return unpaired


def _former(
    ruleset: RuleSet,
    gone: Sequence[PatternLink],
    slow: Sequence[_Found],
    on_progress: ProgressListener,
) -> list[_Found]:
    """What was slow in the rules that are slow now. Each also gets its successor's input."""
    links = []
    for link in gone:
        if hints := tuple(found.wanted for now, found in slow if now.rule == link.rule):
            links.append(replace(link, subject=replace(link.subject, hints=hints)))
    outcomes = examine(ruleset, links, on_progress, seconds=_MOST_SECONDS)
    return [(link, e.measurement) for link, e in zip(links, outcomes, strict=True) if e.measurement]


def _change(link: PatternLink, now: Measurement, former: Sequence[_Found]) -> str | None:
    """None if it is no worse than before."""
    if not former:
        return "is newly slow"
    worst = max((found for _, found in former), key=lambda found: found.power)
    if now.power > worst.power + _CLEARLY_HIGHER:
        return f"grows faster than before, when it was {worst.growth}"
    longest = max(before.subject.reach.size_limit for before, _ in former)
    if link.subject.reach.size_limit > longest:
        return f"is slow, and now reads values of more than {longest:,} bytes"
    return None


def _culprit(sides: Sides, link: PatternLink, measurement: Measurement, change: str) -> Culprit:
    culprit = sides.culprit(link.rule, change)
    # A run keeps the place of a rule, but not of its later links.
    found = slow_rule(replace(link, position=Position(culprit.file, culprit.line)), measurement)
    return replace(culprit, reason=f"{change}. {found.message.removesuffix('.')}", slow=found)


def _summary(patterns: int, newly: int, known: int, allowed: int, gaps: int) -> str:
    others = {"accepted": allowed, "slow as before": known, "not measured": gaps}
    parts = [f"{newly:,} of {counted(patterns, 'new or changed pattern')} newly slow"]
    parts += (f"{count:,} {what}" for what, count in others.items() if count)
    return ", ".join(parts) + "." + " --accept-slow-rule ID lets one pass." * bool(newly)
