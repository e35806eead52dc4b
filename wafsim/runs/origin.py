"""How a run was made: enough to make it again from today's files."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

from wafsim.model.exchange import Label
from wafsim.model.lua_options import LuaOptions
from wafsim.model.read_options import ReadOptions
from wafsim.model.rules import Basis


@dataclass(frozen=True, slots=True)
class Origin:
    """Paths are as the user named them, from `folder`; so is `engine`, which may be `auto`. The
    rules' paths, the paranoia level and whether it was timed are facts of their own.

    A run may be someone else's, so `lua` never allows FFI. `needs_ffi` is only there to be told.
    """

    folder: str
    sources: tuple[tuple[str, Label | None], ...]
    reading: ReadOptions
    engine: str
    dialect: str
    library: str | None
    basis: Basis | None
    model: str | None
    lua: LuaOptions
    needs_ffi: bool
    jobs: int
    timeout: float
    is_demo: bool
    budget: float | None = None

    def __post_init__(self) -> None:
        # The command line's options are a subclass, with much else in it.
        own = {each.name: getattr(self.reading, each.name) for each in fields(ReadOptions)}
        object.__setattr__(self, "reading", ReadOptions(**own))
        object.__setattr__(self, "lua", replace(self.lua, allow_ffi=False))

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        nested: dict[str, Any] = {
            "sources": tuple((path, label) for path, label in values["sources"]),
            "reading": ReadOptions(**_with_tuples(values["reading"])),
            "lua": LuaOptions(**_with_tuples(values["lua"])),
        }
        return cls(**values | nested)


def _with_tuples(values: dict[str, Any]) -> dict[str, Any]:
    return {k: tuple(v) if isinstance(v, list) else v for k, v in dict(values).items()}
