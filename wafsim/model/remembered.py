"""A cache for what traffic repeats, such as headers. A hit costs no more than a look-up."""

from collections.abc import Callable, Sized
from typing import TypeVar

_Key = TypeVar("_Key", bound=Sized)
_Value = TypeVar("_Value", bound=Sized)
_LONGEST = 600


class Remembered(dict[_Key, _Value]):
    """Works out a missing value, and keeps it unless it is long. It is emptied when it is full."""

    __slots__ = ("_capacity", "_work_out")

    def __init__(self, work_out: Callable[[_Key], _Value], capacity: int) -> None:
        self._work_out, self._capacity = work_out, capacity

    def __missing__(self, key: _Key) -> _Value:
        value = self._work_out(key)
        if len(key) + len(value) <= _LONGEST:
            if len(self) >= self._capacity:
                self.clear()
            self[key] = value
        return value
