"""Ids for generated rules."""

from collections.abc import Iterable, Iterator

from wafsim.model.errors import WafsimError
from wafsim.seclang.actions import ID_RANGE, split_control
from wafsim.seclang.syntax import Directive, Link, Rule, Statement

_LAST_ID = 2**31 - 1


def free_ids(statements: Iterable[Statement], first: int) -> Iterator[int]:
    """No rule has one of them, and nothing removes or updates one."""
    taken = sorted(_named_ids(statements), key=lambda ids: ids.start)
    at = first
    for ids in (*taken, range(_LAST_ID, _LAST_ID + 1)):
        yield from range(at, min(ids.start, _LAST_ID))
        at = max(at, ids.stop)
    raise WafsimError(f"no rule id from {first} on is free: each is used, or in a range of ids")


def _named_ids(statements: Iterable[Statement]) -> Iterator[range]:
    for statement in statements:
        texts: list[str] = []
        if isinstance(statement, Rule):
            texts = [statement.id, *(ids for link in statement.links for ids in _aims(link))]
        elif isinstance(statement, Directive) and statement.name.endswith("ById"):
            texts = list(statement.arguments)
        for low, high in ID_RANGE.findall(" ".join(texts)):
            yield range(int(low), int(high or low) + 1)


def _aims(link: Link) -> Iterator[str]:
    for option, value in map(split_control, link.values("ctl")):
        if option.endswith("ById"):
            yield value.partition(";")[0]
