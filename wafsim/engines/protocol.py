"""What an engine must provide."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from wafsim.model.cost import Totals
from wafsim.model.errors import WafsimError
from wafsim.model.exchange import Exchange
from wafsim.model.lua_options import LuaOptions
from wafsim.model.outcome import Outcome
from wafsim.model.rules import Basis, Discoveries, LoadedRules

NO_REQUEST = -1
NO_RULE = -1
NAME_CELL = 3
HEARTBEAT_BYTES = 512


@dataclass(frozen=True, slots=True)
class EngineOptions:
    """Without `basis`, each engine gives the best figures that it has. `model` is a file of unit
    costs, and `timed` says whether the replay will ask for costs at all. An engine that can stop
    a request by itself does so before `timeout` seconds, when its worker would be killed.
    Workers that get one `yardstick_ns` model their costs for the same speed of this machine.
    """

    rules: tuple[str, ...]
    dialect: str = "v3"
    paranoia: int | None = None
    library: str | None = None
    basis: Basis | None = None
    model: str | None = None
    timed: bool = True
    timeout: float = 10.0
    lua: LuaOptions = field(default_factory=LuaOptions)
    yardstick_ns: int | None = None

    def check_basis(self) -> None:
        if self.basis not in (None, "measured", "modeled"):
            raise WafsimError(f"unknown basis '{self.basis}': use measured or modeled")


@dataclass(slots=True)
class Heartbeat:
    """Where an engine is. Its supervisor reads this to find a hang, and the culprit of a crash.

    An engine that finds its rules as it goes has no index for them. It writes the rule's id, ended
    by a NUL, from `NAME_CELL` on.
    """

    cells: memoryview = field(
        default_factory=lambda: memoryview(bytearray(HEARTBEAT_BYTES)).cast("q")
    )

    @property
    def request(self) -> int:
        return self.cells[0]

    @property
    def rule(self) -> int:
        return self.cells[1]

    @property
    def beats(self) -> int:
        return self.cells[2]

    @property
    def rule_name(self) -> str:
        return bytes(self.cells[NAME_CELL:]).partition(b"\0")[0].decode("utf-8", "replace")

    def rest(self) -> None:
        self.cells[0], self.cells[1], self.cells[NAME_CELL] = NO_REQUEST, NO_RULE, 0

    def through(self, batch: Iterable[Exchange]) -> Iterator[Exchange]:
        """Yields each exchange once it has been marked as the current request."""
        for index, exchange in enumerate(batch):
            self.begin_request(index)
            yield exchange

    def begin_request(self, index: int) -> None:
        self.cells[0] = index
        self.begin_step(NO_RULE)

    def begin_step(self, rule_index: int) -> None:
        self.cells[1] = rule_index
        self.cells[2] += 1


@dataclass(slots=True)
class BatchResult:
    """`state` holds what the batch changed in the engine's memory; None means deleted."""

    outcomes: list[Outcome]
    totals: Totals
    state: dict[Hashable, object] = field(default_factory=dict)
    discoveries: Discoveries = field(default_factory=Discoveries)

    def extend(self, later: "BatchResult") -> None:
        self.outcomes += later.outcomes
        self.totals.add(later.totals)
        self.discoveries.add(later.discoveries)


class Engine(Protocol):
    @property
    def loaded(self) -> LoadedRules: ...

    def run(self, batch: Sequence[Exchange], timed: bool, heartbeat: Heartbeat) -> BatchResult:
        """One outcome per exchange, in order."""

    def restore(self, state: Mapping[Hashable, object]) -> bool:
        """Takes over the state of a worker that died, or returns False if it cannot."""


class EngineSpec(Protocol):
    """Picklable, and complete: opening it reads no rule file."""

    @property
    def files(self) -> Sequence[Path]:
        """The files that the rules came from, which no output may replace."""

    def open(self) -> Engine: ...


EngineFactory = Callable[[EngineOptions], EngineSpec]
