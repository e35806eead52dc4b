"""What the names of variables and transformations mean when a script gives them."""

from collections.abc import Iterable
from typing import NamedTuple

from wafsim.engines.native.variables import Collector, compile_variable
from wafsim.model.errors import WafsimError
from wafsim.seclang.dialect import Dialect
from wafsim.seclang.syntax import Target
from wafsim.seclang.vocabulary import (
    COLLECTIONS,
    PERSISTENT_COLLECTIONS,
    TRANSFORMATIONS,
    V2_ONLY_VARIABLES,
    VARIABLES,
)

STORES = PERSISTENT_COLLECTIONS | {"TX"}

# libmodsecurity 3.0.9 has its own, shorter list for scripts. Any other name aborts its process.
_UNKNOWN_TO_LIBRARY = frozenset({
    "ARGS_GET_NAMES", "ARGS_NAMES", "ARGS_POST_NAMES", "DURATION", "ENV", "HIGHEST_SEVERITY",
    "MODSEC_BUILD", "MSC_PCRE_ERROR", "MSC_PCRE_LIMITS_EXCEEDED", "MULTIPART_BOUNDARY_QUOTED",
    "MULTIPART_BOUNDARY_WHITESPACE", "MULTIPART_DATA_BEFORE", "MULTIPART_INVALID_PART",
    "MULTIPART_LF_LINE", "MULTIPART_MISSING_SEMICOLON", "MULTIPART_PART_HEADERS", "REMOTE_USER",
    "REQUEST_HEADERS_NAMES", "RESPONSE_HEADERS_NAMES", "RULE", "STATUS", "STATUS_LINE", "WEBAPPID",
    "XML",
})  # fmt: skip
_LIBRARY_SPELLINGS = {
    "cmd_line": "cmdLine",
    "compress_whitespace": "compressWhitespace",
    "normalisePath": "normalizePath",
    "normalisePathWin": "normalizePathWin",
}


class Variable(NamedTuple):
    """`target` is None for a name that means nothing."""

    target: Target | None
    collect: Collector
    crashes_library: bool


def variable_named(name: str, dialect: Dialect, for_all_values: bool) -> Variable:
    """A key is always a plain one: neither version takes a pattern or a count here."""
    if dialect.apache_lua:
        head, separator, key = name.removeprefix("&").removeprefix("!").partition(".")
    else:
        head, separator, key = name.partition("." if "." in name else ":")
    variable = VARIABLES.find(head)
    if variable is None or (separator and variable not in COLLECTIONS):
        return Variable(None, lambda _: [], not dialect.apache_lua)
    crashes = not dialect.apache_lua and _crashes_library(variable, bool(separator), for_all_values)
    needs_key = variable in STORES or (dialect.apache_lua and variable in ("GEO", "RULE"))
    if needs_key and not separator and not crashes:
        return Variable(None, lambda _: [], False)
    target = Target(variable, key if separator else None)
    try:
        return Variable(target, compile_variable(target, dialect), crashes)
    except WafsimError:
        return Variable(None, lambda _: [], crashes)


def _crashes_library(variable: str, has_key: bool, for_all_values: bool) -> bool:
    if variable in STORES:
        return for_all_values and (has_key or variable != "RESOURCE")
    is_unknown = variable in _UNKNOWN_TO_LIBRARY or variable in V2_ONLY_VARIABLES
    return is_unknown or variable.startswith("TIME") or has_key != (variable in COLLECTIONS)


def transformation_named(name: str, dialect: Dialect, known: Iterable[str]) -> str | None:
    if dialect.apache_lua:
        found = TRANSFORMATIONS.find(name)
        return None if name == "cmd_line" or found in ("phpArgsNames", "uppercase") else found
    # libmodsecurity compares only the start of the name, and with regard to case.
    spellings = {each: each for each in known if each not in ("cmdLine", "phpArgsNames")}
    spellings |= {"none": "none", **_LIBRARY_SPELLINGS}
    return spellings.get(max(filter(name.startswith, spellings), key=len, default=""))
