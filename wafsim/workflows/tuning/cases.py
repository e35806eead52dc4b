"""The benign requests that are blocked, and how far the search has come with their causes."""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import IntEnum

from wafsim.workflows.tuning.causes import Cause, Form, Sighting


class Reach(IntEnum):
    """How far an exclusion may widen."""

    AS_SEEN = 0
    SIBLINGS = 1
    ANY = 2


@dataclass(slots=True, eq=False)
class Case:
    """`held` says why it stays blocked. Its causes then serve no purpose, and are dropped, unless
    `may_pass_live`: what still blocks it is something that the recording did not hold.

    Of a suspected one, `vouched` has the rules and variables that the evidence was about.
    """

    id: str
    client: str | None
    method: bytes
    uri: bytes
    status: int | None
    suspected: bool
    sightings: dict[Cause, Sighting] = field(default_factory=dict)
    vouched: set[tuple[str, bytes]] | None = None
    held: str | None = None
    may_pass_live: bool = False


@dataclass(slots=True)
class Attempt:
    """`frees` has the ids of the attacks that excluding the cause lets through, and
    `spoiled_free_text` that of one which kept its variable from being taken as free text.
    """

    untried: list[Form]
    reach: Reach = Reach.ANY
    frees: list[str] = field(default_factory=list)
    spoiled_free_text: str | None = None

    @property
    def form(self) -> Form | None:
        return self.untried[0] if self.untried and not self.frees else None


@dataclass(slots=True)
class Casebook:
    """`cases` go by the number of their request."""

    cases: dict[int, Case] = field(default_factory=dict)
    attempts: dict[Cause, Attempt] = field(default_factory=dict)

    def add(self, case: Case, cause: Cause, sighting: Sighting) -> None:
        case.sightings[cause] = sighting
        self.attempts.setdefault(cause, Attempt(list(cause.forms)))

    def wanted(self) -> dict[Cause, list[Case]]:
        """The causes to exclude, each with the cases that it is for."""
        by_cause = defaultdict(list)
        for case in self.cases.values():
            if case.held is None or case.may_pass_live:
                for cause in case.sightings:
                    if self.attempts[cause].form:
                        by_cause[cause].append(case)
        return dict(by_cause)
