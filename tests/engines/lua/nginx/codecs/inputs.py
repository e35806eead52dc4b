"""Many inputs for one request: Lua literals, and seeded random text."""

import random

from tests.engines.lua.nginx.api.support import literal

# `attempt(f, ...)` is `try` without what only C can tell: the callee's name, and "no value".
ATTEMPT = r"""
local function attempt(f, ...)
    local function shown(ok, ...)
        if ok then return show(...) end
        local cause = tostring((...)):gsub("^.-:%d+: ", ""):gsub("to '.-'", "to f")
        show("error", (cause:gsub("no value", "nil")))
    end
    shown(pcall(f, ...))
end
"""
ODD_VALUES = "nil, false, true, 12, -1.5, '', {}, print"
EVERY_BYTE = [bytes([byte]) for byte in range(256)]


def lua_value(value):
    if isinstance(value, str):
        value = value.encode()
    if isinstance(value, bytes):
        return literal(value)
    return "{" + ",".join(map(lua_value, value)) + "}"


def random_texts(pieces, count, longest, seed=0):
    draw = random.Random(seed)
    pieces = [piece.encode() if isinstance(piece, str) else piece for piece in pieces]
    return [b"".join(draw.choices(pieces, k=draw.randint(0, longest))) for _ in range(count)]


def for_each(inputs, body):
    """Lua that runs `body` with each input as `text`."""
    return f"{ATTEMPT} for _, text in ipairs({lua_value(inputs)}) do {body} end"


def for_odd_values(body):
    return f"{ATTEMPT} for n = 1, 8 do local value = select(n, {ODD_VALUES}) {body} end"
