"""The language of a rule file or directory, by its name, and the engines that run each."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from wafsim.model.errors import Position, WafsimError

Kind = Literal["seclang", "lua", "openapi"]

MODSECURITY2 = "modsecurity2"

LANGUAGES: dict[Kind, str] = {"seclang": "SecLang", "lua": "Lua", "openapi": "OpenAPI"}
# The first is the one that `auto` stands for.
ENGINES: dict[Kind, tuple[str, ...]] = {
    "seclang": ("auto", "native", "modsecurity", MODSECURITY2),
    "lua": ("luajit",),
    "openapi": ("openapi",),
}
_SUFFIXES: dict[str, Kind] = {
    ".conf": "seclang",
    ".lua": "lua",
    ".yaml": "openapi",
    ".yml": "openapi",
    ".json": "openapi",
}
_DIRECTIVE = re.compile(rb"\bSec[A-Z]|\bInclude")
_SNIFFED_BYTES = 2**20


def dialect_for(engine: str, asked: str) -> str:
    """Apache has one dialect, so nobody has to name it."""
    return "v2" if engine == MODSECURITY2 else asked


def kind_of(rules: str) -> Kind | None:
    """A directory is of the first kind that it has files of; a CRS checkout has YAML too."""
    path = Path(rules)
    if not path.is_dir():
        return _by_name(path)
    found = {_by_name(each) for each in path.glob("[!.]*")} - {None}
    found = found or {_by_name(each) for each in path.glob("[!.]*/[!.]*")}
    if any(map(_has_directives, path.glob("rules/*.conf"))):
        return "seclang"
    if "lua" in found and not any(map(_has_directives, path.glob("*.conf"))):
        return "lua"
    return next((kind for kind in LANGUAGES if kind in found), None)


def require_seclang(paths: Iterable[str], job: str) -> None:
    """`job` begins the message, as in "lint checks"."""
    for path in paths:
        if (kind := kind_of(path)) is not None and kind != "seclang":
            raise WafsimError(f"{job} SecLang rules, and this is {LANGUAGES[kind]}", Position(path))


def _has_directives(path: Path) -> bool:
    """Beside Lua, a .conf file may be nginx's."""
    try:
        with path.open("rb") as file:
            return bool(_DIRECTIVE.search(file.read(_SNIFFED_BYTES)))
    except OSError:
        return True


def _by_name(path: Path) -> Kind | None:
    return _SUFFIXES.get(Path(path.name.lower().removesuffix(".gz")).suffix)
