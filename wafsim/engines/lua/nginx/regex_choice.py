"""Which PCRE serves `ngx.re`. Their costs differ several times over on some patterns."""

from collections.abc import Iterable
from pathlib import Path

from wafsim.model.errors import WafsimError
from wafsim.model.lua_options import REGEX_LIBRARIES

_LUA_MODULES = tuple(
    Path(folder, "ngx_http_lua_module.so")
    for folder in ("/usr/lib/nginx/modules", "/usr/lib64/nginx/modules")
)


def regex_library(named: str | None, modules: Iterable[Path] = _LUA_MODULES) -> str:
    """PCRE2, unless the user names the other, or this machine's nginx is linked with it."""
    if named is None:
        return "pcre" if any(map(_links_pcre_8, modules)) else "pcre2"
    if named not in REGEX_LIBRARIES:
        raise WafsimError(f"unknown regex library '{named}': use {' or '.join(REGEX_LIBRARIES)}")
    return named


def _links_pcre_8(module: Path) -> bool:
    try:
        return b"libpcre.so." in module.read_bytes()
    except OSError:
        return False
