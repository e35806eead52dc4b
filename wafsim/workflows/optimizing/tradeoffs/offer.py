"""A trade-off that is yet to be tried."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from wafsim.workflows.fixing.roles import other_role
from wafsim.workflows.optimizing.compiler.program import Program
from wafsim.workflows.tuning.rulebook import Rulebook


@dataclass(frozen=True, slots=True)
class Offer:
    """`edit` changes the original, which is then compiled; if it `goes_last`, the result.

    `refine` gets the URIs whose verdicts changed, and may know a narrower offer. One with an
    `objection` is only listed.
    """

    name: str
    title: str
    gives_up: str
    edit: Callable[[Program], Program]
    rules: tuple[str, ...] = ()
    details: tuple[str, ...] = ()
    goes_last: bool = False
    objection: str | None = None
    refine: Callable[[Sequence[bytes]], "Offer | None"] = lambda _: None


def only_detecting(program: Program, places: Sequence[int]) -> list[int]:
    """Those on which no other rule depends."""
    book = Rulebook(replace(program.base, statements=program.statements))
    live = (place for place in places if program.rules[place].id in book.rules)
    return [place for place in live if other_role(book, program.rules[place].id) is None]
