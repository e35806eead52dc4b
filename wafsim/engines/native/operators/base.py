"""What an operator is: built once from its argument, then a test of one value."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from wafsim.engines.native.transaction import Transaction
from wafsim.seclang.ruleset import RuleSet


class Found(NamedTuple):
    """`captures` go to TX:0, TX:1, ... if the rule asks; None is a group that took no part."""

    span: tuple[int, int] | None = None
    captures: Sequence[bytes | None] = ()


FOUND = Found()

Test = Callable[[bytes, Transaction], Found | None]
Builder = Callable[[bytes, RuleSet], Test]


class UnavailableError(Exception):
    """The operator cannot run on this machine or with these files."""
