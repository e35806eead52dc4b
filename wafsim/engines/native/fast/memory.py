"""One bound for many caches: when it is reached, all of them are emptied."""

from collections.abc import Callable
from typing import Any, TypeVar

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")
# A dictionary's slot, and the head of its key.
_ENTRY_BYTES = 120


class Memory:
    def __init__(self, most_bytes: int) -> None:
        self._most = self._left = most_bytes
        self._caches: list[dict[Any, Any]] = []

    def holds(self, *caches: dict[Any, Any]) -> None:
        self._caches += caches

    def take(self, size: int, entries: int = 1) -> None:
        """Makes room for more."""
        self._left -= size + entries * _ENTRY_BYTES
        if self._left < 0:
            self._left = self._most
            for cache in self._caches:
                cache.clear()

    def cache(
        self, work_out: Callable[[_Key], _Value], size_of: Callable[[_Key], int]
    ) -> dict[_Key, _Value]:
        """A dictionary that works out what it lacks."""
        cache = _Cache(self, work_out, size_of)
        self.holds(cache)
        return cache


class _Cache(dict[_Key, _Value]):
    __slots__ = ("_memory", "_size_of", "_work_out")

    def __init__(
        self, memory: Memory, work_out: Callable[[_Key], _Value], size_of: Callable[[_Key], int]
    ) -> None:
        self._memory, self._work_out, self._size_of = memory, work_out, size_of

    def __missing__(self, key: _Key) -> _Value:
        value = self._work_out(key)
        self._memory.take(self._size_of(key))
        self[key] = value
        return value
