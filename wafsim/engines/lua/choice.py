"""`--engine luajit` runs nginx's scripts and ModSecurity's. Their text tells them apart."""

import re
from pathlib import Path

from wafsim.engines.kinds import kind_of
from wafsim.engines.lua.files import read_source
from wafsim.engines.protocol import EngineOptions, EngineSpec

_COMMENT = re.compile(rb"--\[(=*)\[.*?(?:\]\1\]|\Z)|--[^\n]*", re.DOTALL)
_DEFINES_MAIN = re.compile(rb"\bfunction\s+main\s*\(|\bmain\s*=\s*function\b")
_CALLS_MAIN = re.compile(rb"(?<![\w.:])main\s*\(|\bx?pcall\s*\(\s*main\b")
_USES_NGINX = re.compile(rb"\bngx\s*[.\[]|=\s*ngx\b")


def choose_host(options: EngineOptions) -> EngineSpec:
    if all(kind_of(path) == "seclang" or _is_for_modsecurity(Path(path)) for path in options.rules):
        from wafsim.engines.lua.modsecurity.alone import spec_for_scripts

        return spec_for_scripts(options)
    from wafsim.engines.lua.nginx.engine import NginxLuaSpec

    return NginxLuaSpec.from_options(options)


def _is_for_modsecurity(path: Path) -> bool:
    if not path.is_file():
        return False
    code = _COMMENT.sub(b"", read_source(path))
    rest, definitions = _DEFINES_MAIN.subn(b"", code)
    return definitions > 0 and not _USES_NGINX.search(code) and not _CALLS_MAIN.search(rest)
