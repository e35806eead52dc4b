"""Calls that a Dask worker makes by unpickling them. So the scheduler needs no wafsim."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Call:
    """Unpickles as its result."""

    function: Callable[..., Any]
    arguments: tuple[object, ...] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return self.function, self.arguments


def packed(value: object) -> bytes:
    return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
