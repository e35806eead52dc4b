"""For records that go to or from a worker by the thousand."""

from typing import ClassVar


class QuickToPickle:
    """The base of a dataclass with slots, which by itself pickles five times as slowly."""

    __slots__: ClassVar[tuple[str, ...]] = ()

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), tuple(map(self.__getattribute__, self.__slots__))
