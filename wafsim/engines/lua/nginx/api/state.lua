-- What the API's modules share about the request in hand. `handler.prepare` fills it.
local host = ...
local fail = host.import("sandbox/checks").fail

local MOST_NOTES = 100

local state = {
    -- "init", "access" or "timer".
    phase = "init",
    request = {},
    response = {},
    -- The parts of the exchange that the script has read, by their names in `Provenance`.
    read = {},
}

-- The request, for a function that nginx allows only while there is one. `part` is read of it.
function state.current(part)
    if state.phase ~= "access" then
        fail(state.phase == "init" and "no request found" or "API disabled in the current context")
    end
    if part then state.read[part] = true end
    return state.request
end

-- The recording's clock in whole milliseconds, as nginx keeps it.
function state.milliseconds() return math.floor(host.time.now * 1000 + 0.001) end

-- nginx makes a Lua string of its own bytes at each call, at a cost that grows with their number.
local ffi_string = host.ffi.string
function state.copied(text) return text and ffi_string(text, #text) end

-- nginx first gathers a long text from its buffers, into memory that it allocates for that.
local new_buffer = host.buffer.new
function state.gathered(text)
    local buffer = new_buffer(#text)
    text = buffer:put(text):tostring()
    buffer:free()
    return text
end

-- A call to Python would end a compiled trace, so each sentence makes only one.
local noted, notes = {}, 0
function state.note(sentence)
    if not noted[sentence] and notes < MOST_NOTES then
        noted[sentence], notes = true, notes + 1
        host.python.note(sentence)
    end
end

return state
