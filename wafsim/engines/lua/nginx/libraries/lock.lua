-- Makes `resty.lock`. Requests run one after another, so a lock that is held is never waited for.
local DEFAULT_SECONDS = 30

return function(ngx)
    local lock = {}
    local lock_type = { __index = lock }

    function lock.new(_, name, options)
        local dictionary = ngx.shared[name]
        if not dictionary then return nil, "dictionary not found" end
        local seconds = options and options.exptime or DEFAULT_SECONDS
        return setmetatable({ dict = dictionary, exptime = seconds }, lock_type)
    end

    function lock.lock(self, key)
        if not key then return nil, "nil key" end
        if self.key then return nil, "locked" end
        local added, cause = self.dict:add(key, true, self.exptime)
        if not added then return nil, cause == "exists" and "timeout" or cause end
        self.key = key
        return 0
    end

    function lock.unlock(self)
        if not self.key then return nil, "unlocked" end
        self.dict:delete(self.key)
        self.key = nil
        return 1
    end

    function lock.expire(self, seconds)
        if not self.key then return nil, "unlocked" end
        local replaced, cause = self.dict:replace(self.key, true, seconds or self.exptime)
        if not replaced then return nil, cause end
        return true
    end

    return lock
end
