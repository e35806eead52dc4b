"""All that decides how long a link's operator takes. It pickles to a worker."""

from dataclasses import dataclass

from wafsim.seclang.dialect import Dialect
from wafsim.workflows.slow_rules.reach import Reach
from wafsim.workflows.slow_rules.recipe import Recipe


@dataclass(frozen=True, slots=True)
class Subject:
    """`limits` are the configured ones of steps and depth. `hints` are inputs to try as well."""

    operator: str
    pattern: bytes
    transformations: tuple[str, ...]
    reach: Reach
    dialect: Dialect
    limits: tuple[int, ...]
    hints: tuple[Recipe, ...] = ()
