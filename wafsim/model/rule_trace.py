"""How one rule came to match one exchange, step by step. Values are whole, and not masked."""

from dataclasses import dataclass

from wafsim.model.exchange import Mark

MAX_VALUES_PER_LINK = 1000


@dataclass(frozen=True, slots=True)
class ValueTrace:
    """A value that matched. `steps` has each transformation's name and result, and `span` is the
    place in `tested` that the operator found, if it names one.
    """

    variable: bytes
    original: bytes
    steps: tuple[tuple[str, bytes], ...]
    tested: bytes
    span: tuple[int, int] | None


@dataclass(frozen=True, slots=True)
class LinkTrace:
    """`operator` is such as `!@within`, and `argument` has its macros expanded."""

    operator: str
    argument: bytes
    values: tuple[ValueTrace, ...]


@dataclass(frozen=True, slots=True)
class RuleTrace:
    """`causes` are the variables to blame, all of the link at `cause_link`.

    In a chain they can be fewer than those that matched: a first link may take every header, for
    the next to object to one.
    """

    rule: str
    logs: bool
    blocks: bool
    score: int | None
    evidence: Mark
    links: tuple[LinkTrace, ...]
    cause_link: int
    causes: tuple[bytes, ...]

    @property
    def blamed(self) -> list[ValueTrace]:
        """The first value that matched for each of the causes."""
        values = reversed(self.links[self.cause_link].values)
        first = {value.variable: value for value in values}
        return [first[cause] for cause in self.causes]
