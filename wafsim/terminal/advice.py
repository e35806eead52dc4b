"""Why a rule is costly, and its fixes, as text."""

from collections.abc import Iterator, Sequence

from rich.console import Group

from wafsim.terminal.layout import Section, remarks, text
from wafsim.workflows.fixing import influence_words
from wafsim.workflows.fixing.advice import Advice
from wafsim.workflows.fixing.fix import Fix
from wafsim.workflows.fixing.influences import Influence

_CAUSES_SHOWN = 4
_OPTIMIZE = (
    "'wafsim optimize' tries naming the rules by id instead of by tag, and measures the saving."
)


def why_section(advice: Advice) -> Section:
    if advice.why:
        yield text("Why it costs that", "bold")
        yield text(" ".join(advice.why))


def influence_sections(advice: Advice) -> Iterator[Section]:
    yield remarks("What makes it dearer", dearer_sentences(advice), "")
    yield remarks("It makes other rules dearer", slowing_sentences(advice), "yellow")


def dearer_sentences(advice: Advice) -> list[str]:
    shown, more = advice.slowed_by[:_CAUSES_SHOWN], len(advice.slowed_by) - _CAUSES_SHOWN
    sentences = [each.sentence for each in shown] + [f"And {more:,} more."] * (more > 0)
    sentences += [] if _is_by_tag(advice.slows) else [_OPTIMIZE] * _is_by_tag(shown)
    return [*sentences, influence_words.unseen(advice.unseen)] if advice.unseen else sentences


def slowing_sentences(advice: Advice) -> list[str]:
    return [each.sentence for each in advice.slows] + [_OPTIMIZE] * _is_by_tag(advice.slows)


def _is_by_tag(influences: Sequence[Influence]) -> bool:
    return any(each.kind.startswith("ctl:") and each.kind.endswith("ByTag") for each in influences)


def fixes_section(advice: Advice) -> Section:
    if advice.fixes:
        yield text("Fixes, the least risky first", "bold")
    elif advice.why and advice.no_fix:
        yield text(advice.no_fix, "dim")
    for number, fix in enumerate(advice.fixes, 1):
        yield text(f"{number}. {fix.title}", "bold")
        yield from fix_lines(fix)
        for line in fix.directive.splitlines():
            # In one piece, so that it can be copied from a narrow terminal.
            whole = text(f"    {line}", "cyan")
            whole.no_wrap, whole.overflow = True, "ignore"
            yield Group(whole)


def fix_lines(fix: Fix) -> Section:
    yield text(fix.saving.sentence)
    yield text(fix.losses.sentence, "yellow" if fix.losses.matches else "")
    yield text(fix.gives_up)
    yield text(f"Load it {fix.place} the rules:", "dim")
