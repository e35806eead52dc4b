"""Advice on fields that may hold anything, where exclusions by rule never come to an end."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from wafsim.workflows.tuning.cases import Casebook
from wafsim.workflows.tuning.exclusions import Exclusion, Field
from wafsim.workflows.tuning.rulebook import Rulebook
from wafsim.workflows.tuning.writer import Written

_NAMED = 8


def unsettled_fields(entries: Iterable[Written]) -> Iterator[str]:
    """A field is unsettled while some request needs a rule excluded that no other does: tuned
    without that request, it would have been blocked.
    """
    by_field: dict[Field, list[Exclusion]] = defaultdict(list)
    for exclusion in (entry.exclusion for entry in entries):
        if exclusion.form == "target" and exclusion.fields[0].name.startswith(b"ARGS:"):
            by_field[exclusion.fields[0]].append(exclusion)
    shares = []
    for field, exclusions in by_field.items():
        cases = {case for each in exclusions for case in each.cases}
        if alone := {each.cases[0] for each in exclusions if len(each.cases) == 1}:
            shares.append(f"{field.title} ({len(alone):,} of {len(cases):,})")
    if shares:
        listed = ", ".join(shares[:_NAMED]) + ", ..." * (len(shares) > _NAMED)
        yield (
            "New values may match other rules, because some requests needed an exclusion that no "
            f"other did: {listed}. Tune on more traffic, or use --free-text for a field that may "
            "hold anything."
        )


def free_text_warnings(book: Rulebook, casebook: Casebook) -> Iterator[str]:
    for name in sorted(
        book.free_text.keys() - {c.variable.upper() for c in casebook.attempts if c.tag}
    ):
        yield (
            f"--free-text {book.free_text[name]} has no effect: no rule with a tag blocks a benign "
            "request for that variable."
        )
    for cause, attempt in casebook.attempts.items():
        if attempt.spoiled_free_text:
            yield (
                f"{Field(cause.variable).title} is not taken as free text on {cause.scope.title}: "
                f"attack {attempt.spoiled_free_text} would pass."
            )
