"""A cache for what traffic repeats, such as headers. A hit costs no more than a look-up."""

from collections.abc import Callable, Hashable
from typing import TypeVar

_Key = TypeVar("_Key", bound=Hashable)
_Value = TypeVar("_Value")


class Remembered(dict[_Key, _Value]):
    """Works out a missing value, and keeps it if `is_small`. It is emptied when it is full."""

    def __init__(
        self, work_out: Callable[[_Key], _Value], is_small: Callable[[_Key], bool], capacity: int
    ) -> None:
        self._work_out, self._is_small, self._capacity = work_out, is_small, capacity

    def __missing__(self, key: _Key) -> _Value:
        value = self._work_out(key)
        if self._is_small(key):
            if len(self) >= self._capacity:
                self.clear()
            self[key] = value
        return value
