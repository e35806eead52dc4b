-- Times a whole request, less any time for which the system took the processor away.
local host = ...
local clock = host.import "sandbox/clock"
local now, thread = clock.now, clock.thread or clock.now

return function(run, chunk)
    local cpu = thread()
    local start = now()
    run(chunk)
    local spent = now() - start
    return math.floor(math.max(math.min(spent, thread() - cpu), 1))
end
