"""Lua's error messages, as sentences with a file and a line, and without traffic."""

import re
from pathlib import Path

from wafsim.engines.lua.runtimes import lupa_module
from wafsim.model.display import printable
from wafsim.model.errors import Position, WafsimError

_SYNTAX_ERROR = re.compile(r"script:(\d+): (.*)", re.DOTALL)
_PLACE = re.compile(rb"(?:[^\n]{0,200}?:\d+: )?")
# What Lua and the sandbox say themselves. It names variables and functions, never their values.
_OWN_WORDS = re.compile(
    rb"attempt to [^\n]*|bad argument #\d+ to '[^']*'(?: \([\w ]+ expected(?:, got [\w ]+)?\))?"
    rb"|module '[\w.-]+' not found|error loading module [^\n]*|[\w.]+ is not available in [^\n]*"
    rb"|(?:C )?stack overflow|(?:malformed|invalid) (?:pattern|capture)|unfinished capture"
    rb"|assertion failed|number has no integer representation|'for' [\w ]+|table index is \w+"
    rb"|invalid value \([\w ]+\)|m\.setvar takes [\w ]+|the script defines no function main"
)
_LONGEST = 1000
_MOST_WORDS = 30


def check_syntax(source: bytes, path: Path, runtime: str) -> None:
    lupa = lupa_module(runtime)
    try:
        lupa.LuaRuntime(encoding=None).compile(source, name=b"=script", mode=b"t")
    except lupa.LuaError as error:
        found = _SYNTAX_ERROR.search(printable(error.args[0]))
        line, cause = (int(found[1]), found[2]) if found else (0, printable(error.args[0]))
        raise WafsimError(
            f"not valid in {runtime}: {cause[:200]}", Position(str(path), line)
        ) from None


def is_out_of_memory(message: bytes) -> bool:
    return _without_place(message).startswith(b"not enough memory")


def cause_of(message: bytes, source: bytes) -> str:
    """Of a message that the script made up, only the words that stand in its source are told."""
    message = _without_place(message)
    if own := _OWN_WORDS.match(message):
        return printable(own[0])
    words = message.split(b" ")
    for count in range(min(len(words), _MOST_WORDS), 0, -1):
        if (start := b" ".join(words[:count])) and start in source:
            return printable(start) + (" ..." if count < len(words) else "")
    return "an error whose text is not shown, as it can hold traffic"


def _without_place(message: bytes) -> bytes:
    return _PLACE.sub(b"", message[:_LONGEST], count=1)
