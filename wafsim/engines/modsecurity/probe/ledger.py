"""The totals that the probe keeps in C, and their way into `RuleCost`."""

import ctypes
import re
import struct
import weakref
from collections.abc import Sequence
from functools import cache

from wafsim.engines.modsecurity.probe.binding import MAX_NAME, load_binary
from wafsim.model.cost import OTHER_VARIABLES, RuleCost, Totals, Work
from wafsim.seclang.vocabulary import TRANSFORMATIONS

# A `Line` of ledger.c: step, name, calls, size and ns.
_LINE = struct.Struct("5q")
_FIXED_LINES = 4
_TRANSFORMATION, _VARIABLE = 4, 5
_CLASS_NAME = re.compile(r"15transformations\d+(\w+)E$")


class Ledger:
    def __init__(self, rule_ids: Sequence[str]) -> None:
        self._binary = binary = load_binary()
        self._rule_ids = rule_ids
        self.address = binary.ledger_new(len(rule_ids))
        if not self.address:
            raise MemoryError
        weakref.finalize(self, binary.ledger_free, self.address)
        most_lines = ctypes.c_int32.in_dll(binary, "most_lines_per_rule").value
        self._lines = ctypes.create_string_buffer(most_lines * _LINE.size)
        self._text = ctypes.create_string_buffer(most_lines * MAX_NAME)

    def take(self) -> Totals:
        """The rules' costs and matches since the last call."""
        totals = Totals()
        for index, rule in enumerate(self._rule_ids):
            squares = self._binary.ledger_squares(self.address, index)
            if count := self._binary.ledger_take(self.address, index, self._lines, self._text):
                totals.matches[rule], totals.rules[rule] = self._account(count)
                totals.rules[rule].squares = squares
        return totals

    def _account(self, line_count: int) -> tuple[int, RuleCost]:
        lines = list(_LINE.iter_unpack(memoryview(self._lines)[: line_count * _LINE.size]))
        evaluations, targets, operator, actions = (Work(*line[2:]) for line in lines[:_FIXED_LINES])
        cost = RuleCost(evaluations.calls, targets, {}, operator, actions)
        text, at = memoryview(self._text), 0
        for step, name, calls, size, ns in lines[_FIXED_LINES:]:
            if step == _VARIABLE:
                cost.variables[text[at : at + name].tobytes()] = Work(calls, size, ns)
                at += name
            elif step == _TRANSFORMATION:
                cost.transformations[_transformation_name(name)] = Work(calls, size, ns)
            else:
                cost.variables[OTHER_VARIABLES] = Work(calls, size, ns)
        return evaluations.size, cost


@cache
def _transformation_name(kind: int) -> str:
    mangled: str = load_binary().probe_kind_name(kind).decode()
    found = _CLASS_NAME.search(mangled)
    name = found[1] if found else mangled
    return TRANSFORMATIONS.find(name) or name
