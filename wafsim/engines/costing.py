"""Which figures the user asked a SecLang engine for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from wafsim.engines.native.cost_model.unit_costs import SHIPPED, UnitCosts
from wafsim.engines.protocol import EngineOptions
from wafsim.model.errors import WafsimError
from wafsim.model.rules import Basis


@dataclass(frozen=True, slots=True)
class Costing:
    """Without `timed`, an engine need not prepare to give costs."""

    timed: bool
    basis: Basis | None
    unit_costs: UnitCosts
    files: tuple[Path, ...] = ()
    yardstick_ns: int | None = None

    @classmethod
    def from_options(cls, options: EngineOptions) -> Self:
        options.check_basis()
        if options.model is None:
            return cls(
                options.timed, options.basis, UnitCosts.load(SHIPPED), (), options.yardstick_ns
            )
        if options.basis == "measured":
            raise WafsimError("--model gives modeled costs, so it cannot go with --basis measured")
        path = Path(options.model)
        return cls(options.timed, "modeled", UnitCosts.load(path), (path,), options.yardstick_ns)
