"""The directives of nginx.conf that change what a script sees, from the `--lua-*` options."""

import re
from dataclasses import dataclass
from typing import Self

from wafsim.model.errors import WafsimError
from wafsim.model.lua_options import LuaOptions

_SIZE = re.compile(r"([0-9]{1,12})([kmg]?)", re.IGNORECASE)
_UNITS = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30}
_SMALLEST_DICTIONARY = 12 * 2**10


@dataclass(frozen=True, slots=True)
class ServerSettings:
    """Without `shared_sizes`, any dictionary exists. Without `body_buffer`, any body fits."""

    shared_sizes: tuple[tuple[str, int], ...] = ()
    body_buffer: int | None = None

    @classmethod
    def from_options(cls, options: LuaOptions) -> Self:
        sizes: dict[str, int] = {}
        for declaration in options.shared:
            option = f"--lua-shared {declaration}"
            name, equals, size = declaration.rpartition("=")
            if not (name and equals):
                raise WafsimError(f"{option}: write it as NAME=SIZE, such as limits=10m")
            if name in sizes:
                raise WafsimError(f"{option}: {name} is declared twice")
            sizes[name] = _bytes(size, option)
            if sizes[name] < _SMALLEST_DICTIONARY:
                raise WafsimError(f"{option}: nginx needs at least 12k for a dictionary")
        buffer = options.body_buffer
        body_buffer = None if buffer is None else _bytes(buffer, f"--lua-body-buffer {buffer}")
        return cls(tuple(sizes.items()), body_buffer)


def _bytes(size: str, option: str) -> int:
    found = _SIZE.fullmatch(size.strip())
    if found is None or int(found[1]) == 0:
        raise WafsimError(f"{option}: give a size above 0 as nginx.conf does, such as 16k or 10m")
    return int(found[1]) * _UNITS[found[2].lower()]
