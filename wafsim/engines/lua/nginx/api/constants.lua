-- The constants of `ngx`.
local host = ...

local constants = {
    -- A light userdata of the null pointer, which Lua can make only from its serialised form.
    null = host.buffer.decode "\3",
    -- Each method's constant is the next power of two, from 2.
    METHODS = {
        "GET", "HEAD", "POST", "PUT", "DELETE", "MKCOL", "COPY", "MOVE", "OPTIONS", "PROPFIND",
        "PROPPATCH", "LOCK", "UNLOCK", "PATCH", "TRACE",
    },
}

local RESULTS = { OK = 0, ERROR = -1, AGAIN = -2, DONE = -4, DECLINED = -5 }
local LOG_LEVELS = { "STDERR", "EMERG", "ALERT", "CRIT", "ERR", "WARN", "NOTICE", "INFO", "DEBUG" }
local STATUSES = {
    CONTINUE = 100, SWITCHING_PROTOCOLS = 101,
    OK = 200, CREATED = 201, ACCEPTED = 202, NO_CONTENT = 204, PARTIAL_CONTENT = 206,
    SPECIAL_RESPONSE = 300, MOVED_PERMANENTLY = 301, MOVED_TEMPORARILY = 302, SEE_OTHER = 303,
    NOT_MODIFIED = 304, TEMPORARY_REDIRECT = 307, PERMANENT_REDIRECT = 308,
    BAD_REQUEST = 400, UNAUTHORIZED = 401, PAYMENT_REQUIRED = 402, FORBIDDEN = 403,
    NOT_FOUND = 404, NOT_ALLOWED = 405, NOT_ACCEPTABLE = 406, REQUEST_TIMEOUT = 408,
    CONFLICT = 409, GONE = 410, UPGRADE_REQUIRED = 426, TOO_MANY_REQUESTS = 429, CLOSE = 444,
    ILLEGAL = 451,
    INTERNAL_SERVER_ERROR = 500, NOT_IMPLEMENTED = 501, METHOD_NOT_IMPLEMENTED = 501,
    BAD_GATEWAY = 502, SERVICE_UNAVAILABLE = 503, GATEWAY_TIMEOUT = 504,
    VERSION_NOT_SUPPORTED = 505, INSUFFICIENT_STORAGE = 507,
}

function constants.install(ngx)
    ngx.null = constants.null
    for name, code in pairs(RESULTS) do ngx[name] = code end
    for place, name in ipairs(LOG_LEVELS) do ngx[name] = place - 1 end
    for name, status in pairs(STATUSES) do ngx["HTTP_" .. name] = status end
    for place, name in ipairs(constants.METHODS) do ngx["HTTP_" .. name] = 2 ^ place end
end

return constants
