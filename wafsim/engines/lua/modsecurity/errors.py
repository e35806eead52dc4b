"""Lua's error messages, as sentences with a file and a line, and without traffic."""

import re
from pathlib import Path

from wafsim.engines.lua.runtimes import syntax_error
from wafsim.model.display import printable
from wafsim.model.errors import Position, WafsimError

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
    if error := syntax_error(source, runtime):
        line, cause = error
        raise WafsimError(f"not valid in {runtime}: {cause[:200]}", Position(str(path), line))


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
