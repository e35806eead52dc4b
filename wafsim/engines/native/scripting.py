"""How a plan calls Lua scripts. `engines/lua/modsecurity` runs them."""

from collections.abc import Callable
from typing import Protocol

from wafsim.engines.native.transaction import Transaction


class ScriptCall(Protocol):
    def __call__(self, transaction: Transaction, value: bytes | None = None) -> bool:
        """Whether the script matched. `value` is what `@inspectFile` hands it."""


# Given a script's name, a rule's id, and the directive, operator or action that calls it.
ScriptBinder = Callable[[str, str, str], ScriptCall]


class ScriptFailedError(Exception):
    """When an operator fails, ModSecurity 2 gives up the rule, negated or not."""
