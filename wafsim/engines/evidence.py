"""Whether a SecLang match rests on recorded traffic, or on what a reader filled in or lacked."""

from collections.abc import Iterable

from wafsim.model.exchange import Exchange, Mark
from wafsim.model.variables import parts_of


def evidence_for(exchange: Exchange, links: Iterable[Iterable[str]]) -> Mark:
    """`links` holds the variables that matched in each link; one sound variable bears a link."""
    for variables in links:
        marks = [_mark_of(exchange, variable) for variable in variables]
        if marks and "recorded" not in marks:
            return marks[0]
    return "recorded"


def _mark_of(exchange: Exchange, variable: str) -> Mark:
    marks = [exchange.mark(part) for part in parts_of(variable)]
    is_one_argument = variable.startswith(("ARGS", "FILES")) and ":" in variable
    if is_one_argument and "assumed" not in marks:
        # It was there, whatever else is missing.
        return "recorded"
    return next((mark for mark in marks if mark != "recorded"), "recorded")
