"""Checks on what a caller passes, which for a command its parser does."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from numbers import Integral, Real
from reprlib import repr as brief
from typing import Any

from wafsim.model.errors import WafsimError
from wafsim.model.read_options import ReadOptions

PathName = str | os.PathLike[str]
Paths = PathName | Iterable[PathName]
Names = str | Iterable[str]


@dataclass(frozen=True, slots=True)
class Range:
    """Takes numpy's numbers too, since a frame's cells are such."""

    low: float
    high: float
    is_whole: bool = False

    def __call__(self, name: str, value: Any) -> Any:
        is_number = isinstance(value, Integral if self.is_whole else Real)
        if isinstance(value, bool) or not is_number or not self.low <= value <= self.high:
            kind = "a whole number" if self.is_whole else "a number"
            raise refusal(name, f"{kind} from {self.low:,} to {self.high:,}", value)
        return int(value) if self.is_whole else float(value)


@dataclass(frozen=True, slots=True)
class Choice:
    names: tuple[str, ...]

    def __call__(self, name: str, value: object) -> str:
        if not isinstance(value, str) or value not in self.names:
            raise refusal(name, f"one of {', '.join(self.names)}", value)
        return value


COUNT = Range(1, 2_000_000_000, is_whole=True)
PARANOIA = Range(1, 4, is_whole=True)


def refusal(name: str, wanted: str, value: object) -> WafsimError:
    return WafsimError(f"{name} takes {wanted}, not {brief(value)}")


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise refusal(name, "True or False", value)
    return value


def text(name: str, value: object) -> str:
    found = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(found, str):
        raise refusal(name, "a string or a path", value)
    return found


def optional_text(name: str, value: object) -> str | None:
    return None if value is None else text(name, value)


def identifier(name: str, value: object) -> str:
    """Ids are strings, but most look like numbers."""
    if isinstance(value, bool) or not isinstance(value, str | Integral):
        raise refusal(name, "an id", value)
    return str(value)


def several(value: object) -> Iterable[object]:
    """An option that can be repeated takes one value, or any number of them."""
    is_many = isinstance(value, Iterable) and not isinstance(value, str | bytes | os.PathLike)
    return value if is_many else [value]  # type: ignore[return-value]


def texts(name: str, value: object) -> tuple[str, ...]:
    return tuple(text(name, each) for each in several(value))


def patience(timeout: Any) -> float:
    if not (isinstance(timeout, Real) and float(timeout) > 0):
        raise refusal("timeout", "a number of seconds above 0", timeout)
    return float(timeout)


def budget_seconds(budget: Any) -> float | None:
    if budget is None:
        return None
    if isinstance(budget, str) and budget == "all":
        return float("inf")
    if isinstance(budget, bool) or not (isinstance(budget, Real) and float(budget) > 0):
        raise refusal("budget", "a number of seconds above 0, or 'all'", budget)
    return float(budget)


def read_options(
    *,
    labels: Paths,
    strict: bool,
    log_format: str | None,
    keylog: Paths,
    client_header: str | None,
    trusted_proxy: Names,
    host: Names,
    path: Names,
    since: str | datetime | None,
    until: str | datetime | None,
) -> ReadOptions:
    return ReadOptions(
        strict,
        optional_text("log_format", log_format),
        texts("keylog", keylog),
        optional_text("client_header", client_header),
        texts("trusted_proxy", trusted_proxy),
        texts("host", host),
        texts("path", path),
        None if since is None else str(since),
        None if until is None else str(until),
        texts("labels", labels),
    )
