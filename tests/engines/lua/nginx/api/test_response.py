import pytest

from tests.engines.lua.nginx.api.support import CLOSED, agree, real_status, request

# An answer that nginx never finishes would leave an open connection waiting.
EXCHANGES = [
    request(b"/", (b"Connection", b"close")),
    request(version=b"HTTP/1.0"),
    request(method=b"HEAD"),
]
BEFORE = [
    "",
    "ngx.status = 406",
    "ngx.say 'x'",
    "ngx.status = 406 ngx.say 'x'",
    "ngx.say 'x' ngx.status = 406",
    "ngx.print ''",
    "ngx.send_headers()",
    "ngx.status = 406 ngx.say 'x' ngx.eof()",
]
CODES = (0, -1, 200, 201, 204, 301, 304, 403, 408, 444, 494, 499, 503, 600)
ENDINGS = [
    "",
    "error 'x'",
    "ngx.exit(ngx.status)",
    "ngx.redirect '/x'",
    "ngx.redirect('https://other.example/', 307)",
    *(f"ngx.exit({code})" for code in CODES),
]


def our_status(twins, code, exchange):
    status = twins.ours(code, exchange).status
    return 444 if status in CLOSED else status


@pytest.mark.parametrize("exchange", EXCHANGES, ids=["1.1", "1.0", "HEAD"])
@pytest.mark.parametrize("before", BEFORE)
def test_the_status_after_each_way_to_end(twins, before, exchange):
    codes = [f"{before} {ending}" for ending in ENDINGS]
    real = {code: real_status(twins, code, exchange) for code in codes}
    assert {code: our_status(twins, code, exchange) for code in codes} == real


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("ngx.exit(ngx.DECLINED) ngx.exit(403)", None),
        ("pcall(ngx.exit, 403) ngx.exit(404)", 403),
        ("xpcall(function() ngx.exit(403) end, function() ngx.exit(404) end)", 403),
        ("coroutine.wrap(function() pcall(ngx.exit, 403) end)() ngx.exit(404)", 403),
        ("coroutine.resume(coroutine.create(coroutine.wrap(ngx.exit)), 403) ngx.exit(404)", 403),
        ("coroutine.wrap(function() ngx.exit(ngx.OK) end)() ngx.exit(404)", None),
        ("coroutine.yield() ngx.exit(403)", 403),
        ("string.gsub('a', 'a', function() ngx.exit(403) end)", 500),
        ("pcall(string.gsub, 'a', 'a', function() ngx.exit(403) end)", None),
        ("ngx.thread.spawn(function() ngx.exit(403) end) ngx.exit(404)", 403),
        ("ngx.thread.spawn(function() ngx.sleep(0.01) ngx.exit(403) end)", 403),
        ("ngx.thread.spawn(function() ngx.sleep(9) ngx.exit(403) end) ngx.exit(0)", None),
        ("ngx.thread.spawn(function() error 'x' end)", None),
        ("ngx.exit(403.9)", 403),
        ("ngx.exit('403')", 500),
        ("ngx.exit()", 500),
        ("ngx.exit(ngx.AGAIN)", 500),
        ("ngx.status = '403' ngx.exit(200)", 403),
        ("return 403", None),
    ],
)
def test_exit_from_odd_places(twins, code, status):
    code = code.replace("coroutine.wrap(ngx.exit)", "function(s) coroutine.wrap(ngx.exit)(s) end")
    assert (twins.ours(code).status, real_status(twins, code)) == (status, status)


@pytest.mark.parametrize("output", ["ngx.say 'x' ngx.flush()", "ngx.say(('x'):rep(2000))"])
def test_what_was_flushed_reaches_the_client_before_an_error(twins, output):
    code = f"ngx.status = 403 {output} error 'x'"
    assert (twins.ours(code).status, real_status(twins, code)) == (403, "cut off")


def test_output(twins):
    code = """
        show(ngx.say(1, 2.5, -0.0, 1e15, 2^31, 1/3, 1e100, nil, true, false, ngx.null, "x"))
        show(ngx.print({ "a", { 1, { true } }, nil, ngx.null }, {}), ngx.print(), ngx.say())
        for _, bad in ipairs { print, { a = 1 }, { [0] = 1 }, { print }, coroutine.create(show) } do
            try(ngx.say, "a", bad)
        end
        show(ngx.flush(), ngx.flush(true), ngx.send_headers())
        try(ngx.flush, 1) try(ngx.flush, true, true) try(ngx.eof, 1)
        try(ngx.redirect, "/x") try(ngx.exec, "/x")
    """
    agree(twins, code)


def test_results_before_any_output(twins):
    code = r"""
        local seen = { ngx.status, ngx.headers_sent, { ngx.flush() } }
        local function tried(...) seen[#seen + 1] = select(2, pcall(...)):gsub("^.-:%d+: ", "") end
        tried(ngx.redirect) tried(ngx.redirect, "/x", 200) tried(ngx.redirect, "/\n")
        tried(ngx.redirect, {}) tried(ngx.redirect, "/x", nil)
        tried(ngx.exec) tried(ngx.exec, "") tried(ngx.exec, "/a/%2e./b") tried(ngx.exec, "/a", true)
        tried(ngx.exit, ngx.DONE) tried(ngx.exit, "403") tried(ngx.exit)
        tried(function() ngx.status = "x" end) tried(function() ngx.ctx = 1 end)
        ngx.send_headers()
        ngx.status = 404
        show(seen, ngx.status, ngx.headers_sent, ngx.flush())
    """
    agree(twins, code)


def test_nothing_follows_the_end(twins):
    code = "ngx.say 'a' ngx.eof() after_eof = { { ngx.say 'b' }, { ngx.flush() }, { ngx.eof() } }"
    assert agree(twins, code) == b"a\n"
    assert b"seen eof" in agree(twins, "show(after_eof)")


def test_headers(twins):
    code = r"""
        local header, seen = ngx.header, {}
        local function see(...) seen[#seen + 1] = { ... } end
        see(header.content_type, ngx.resp.get_headers())
        header.content_type = { "a/b", "text/html" }
        header.X_One, header["X-Many"], header.x_gone = 1, { "a", "b" }, "x"
        header["X-GONE"], header.x_empty, header.x_none, header["X A"] = nil, "", {}, "a\r\nb"
        require("ngx.resp").add_header("x-many", "c")
        see(header["Content-Type"], header["x-one"], header.x_many, header.x_gone, header.x_empty)
        see(ngx.var.sent_http_x_one, ngx.var.sent_http_content_type)
        see(ngx.resp.get_headers(), ngx.resp.get_headers().X_One, ngx.resp.get_headers(0, true))
        see(ngx.resp.get_headers(4))
        see((pcall(function() header.content_length = "x" end)))
        ngx.send_headers()
        header.x_late = "ignored"
        show(seen, ngx.resp.get_headers())
    """
    agree(twins, code)
    own = set(twins.ours(code).headers)
    added = (b"Server", b"Date", b"Transfer-Encoding", b"Connection")
    assert own == {header for header in twins.real(code).headers if header[0] not in added}


def test_a_redirect_has_its_location(twins):
    code = "ngx.header.set_cookie = 'a=1' ngx.redirect 'https://other.example/?a=1'"
    own = twins.ours(code).headers
    assert len(own) == 2
    assert set(own) <= set(twins.real(code).headers)


def test_exec_ends_the_script_and_is_warned_about(twins):
    code = "if not ngx.req.is_internal() then ngx.exec('/other', { a = 1 }) ngx.exit(403) end"
    answer = twins.ours(code)
    assert (answer.status, twins.real(code).status, answer.diverted_to) == (None, None, b"/other")
    assert "ngx.exec" in twins.server.vm.access.warnings.take()[0]


def test_the_log(twins):
    code = """
        local named = setmetatable({}, { __tostring = function() return "named" end })
        try(ngx.log, ngx.ERR, "logged ", 1.5, nil, true, ngx.null, named)
        try(ngx.log, ngx.WARN, "quiet", {}) try(print, "quiet", {})
        try(ngx.log, ngx.ERR, "a", {}) try(ngx.log, ngx.ERR, show) try(ngx.log, 9) try(ngx.log, "x")
    """
    agree(twins, code)
    (line,) = twins.ours(code).logged
    assert line + b", client" in twins.nginx.log("output")
    assert b"quiet" not in twins.nginx.log("output")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("\nlocal x = nil + 1", ":2: attempt to perform arithmetic on a nil value"),
        ("\nerror('bare', 0)", ":2: bare"),
        ("\nerror {}", ":2: unknown reason"),
        ("\n\nngx.req.get_post_args()", ":3: no request body found"),
        ("\nngx.shared.d:set('k', 1, 'x')", ":2: attempt to compare"),
        ("\nngx.socket.tcp()", ":2: ngx.socket.tcp is not available"),
        ("return ngx.redirect()", ": expecting one or two arguments"),
    ],
)
def test_an_error_starts_with_the_script_and_its_line(alone, code, message):
    answer = alone.run(code)
    assert answer.status == 500
    assert answer.error.decode().partition("access.lua")[2].startswith(message)
    assert alone.run("").error is None
