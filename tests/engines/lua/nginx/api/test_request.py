from random import Random

import pytest

from tests.engines.lua.nginx.api.support import agree, post, request
from wafsim.model.exchange import Exchange

HEADERS = request(
    b"/a?b=1",
    (b"User-Agent", b"x"),
    (b"X-Many", b"1"),
    (b"x-many", b"2"),
    (b"X-MANY", b"3"),
    (b"X-Empty", b""),
    (b"X.Dot", b"hidden"),
    (b"Cookie", b"a=\xff"),
)


def test_headers(twins):
    code = """
        local headers = ngx.req.get_headers()
        show(headers, headers.user_agent, headers["USER-AGENT"], headers.X_Many, headers.other)
        show(ngx.req.get_headers(nil, true), ngx.req.get_headers(0, true).user_agent)
        for _, limit in ipairs { -1, 0, 1, 3.7, 7, 8, "2", {}, false } do
            try(ngx.req.get_headers, limit)
        end
        try(function() return headers[1] end)
        show(ngx.req.raw_header()) show(ngx.req.raw_header(true))
    """
    agree(twins, code, HEADERS)


@pytest.mark.parametrize("count", [99, 100])
def test_the_limit_of_100_headers(twins, count):
    exchange = request(b"/", *((b"H%d" % n, b"v") for n in range(count)))
    shown = agree(twins, "show(ngx.req.get_headers()) show(ngx.req.get_headers(0))", exchange)
    assert (b"truncated" in shown) == (count == 100)


@pytest.mark.parametrize(
    "change",
    [
        'ngx.req.set_header, "X-New", "v"',
        'ngx.req.set_header, "x-many", 5',
        'ngx.req.set_header, "X-Many", { "a", 2 }',
        'ngx.req.set_header, "X-Many", {}',
        'ngx.req.set_header, "X-Many", ""',
        'ngx.req.set_header, "X-Many", nil',
        'ngx.req.set_header, "X-Many", false',
        'ngx.req.set_header, "User-Agent", { "a", "b" }',
        'ngx.req.set_header, "Cookie", { "a=1", "b=2" }',
        'ngx.req.set_header, "Host", "Other.Example:81"',
        'ngx.req.set_header, "Host", "a/b"',
        'ngx.req.set_header, "Content-Length", "x"',
        'ngx.req.set_header, "X_New", "v"',
        'ngx.req.set_header, nil, "v"',
        "ngx.req.set_header, ALL_BYTES, ALL_BYTES",
        'ngx.req.clear_header, "x-MANY"',
        'ngx.req.clear_header, "Host"',
        'ngx.req.clear_header, "Cookie"',
        "ngx.req.clear_header, nil",
        'require("ngx.req").add_header, "X-Many", "4"',
        'require("ngx.req").add_header, "User-Agent", "y"',
        'require("ngx.req").add_header, "X-Many", {}',
        'require("ngx.req").add_header, "X-Many"',
    ],
)
def test_changing_headers(twins, change):
    code = f"""
        local ALL_BYTES = "" for n = 0, 255 do ALL_BYTES = ALL_BYTES .. string.char(n) end
        try({change}) show(ngx.req.get_headers(0, true))
        local var = ngx.var
        show(var.host, var.http_x_many, var.http_x_new, var.http_user_agent, var.cookie_b)
    """
    agree(twins, code, HEADERS)


def test_random_queries(twins):
    random = Random(2)
    code = """
        for _, limit in ipairs { false, -1, 0, 1, 2, 3 } do show(ngx.req.get_uri_args(limit)) end
        local into = { old = 1 }
        show(ngx.req.get_uri_args(nil, into) == into, into)
    """
    pieces = [b"a", b"b", b"=", b"=", b"&", b"&", b"+", b"%41", b"%4", b"%", b"%26", b"?", b"\xe9"]
    for _ in range(150):
        query = b"".join(random.choices(pieces, k=random.randrange(12)))
        agree(twins, code, request(b"/?" + query))


@pytest.mark.parametrize("count", [100, 101])
def test_the_limit_of_100_arguments(twins, count):
    query = b"&".join(b"a%d=1" % n for n in range(count))
    code = 'show(ngx.req.get_uri_args()) try(ngx.req.get_uri_args, "1")'
    assert (b"truncated" in agree(twins, code, request(b"/?" + query))) == (count == 101)


@pytest.mark.parametrize("method", [b"GET", b"PATCH", b"PURGE"])
@pytest.mark.parametrize("version", [b"HTTP/1.0", b"HTTP/1.1", b"HTTP/1.2"])
def test_method_and_version(twins, method, version):
    code = """
        show(ngx.req.get_method(), ngx.req.http_version(), ngx.req.is_internal(), ngx.is_subrequest)
        show(math.abs(ngx.req.start_time() - ngx.now()) < 5)
        for _, method in ipairs { ngx.HTTP_PUT, ngx.HTTP_TRACE, 3, "GET" } do
            try(ngx.req.set_method, method) show(ngx.req.get_method(), ngx.var.request_method)
        end
        ngx.exit(200)
    """
    agree(twins, code, request(method=method, version=version))


def test_changing_the_uri(twins):
    code = r"""
        local var = ngx.var
        local function seen() show(var.uri, var.request_uri, var.args, var.is_args) end
        local ALL_BYTES = "" for n = 0, 255 do ALL_BYTES = ALL_BYTES .. string.char(n) end
        try(ngx.req.set_uri) try(ngx.req.set_uri, "") try(ngx.req.set_uri, {})
        try(ngx.req.set_uri, "/x", true) try(ngx.req.set_uri, "/x", 1) seen()
        for n = 1, 255 do try(ngx.req.set_uri, "/\"\\\233" .. string.char(n)) end
        try(ngx.req.set_uri, "/\n", false, true) try(ngx.req.set_uri, "/x", false, 1) seen()
        show(ngx.req.is_internal())
        for _, query in ipairs { "a=1 2", ALL_BYTES, 5, { k = { "a b", true } }, "", true } do
            try(ngx.req.set_uri_args, query) seen()
        end
        try(ngx.req.set_uri_args)
    """
    agree(twins, code, request(b"/a?b=1"))


def test_http_2(alone):
    headers = ((b"cookie", b"a=1"), (b"host", b"h"), (b"cookie", b"b=2"))
    exchange = Exchange(b"POST", b"/", b"HTTP/2", headers, b"x")
    assert alone.value("ngx.req.get_headers().cookie", exchange) == "a=1; b=2"
    assert alone.value("ngx.var.server_protocol .. ngx.req.http_version()", exchange) == "HTTP/2.02"
    assert b"not supported yet" in alone.run("ngx.req.raw_header()", exchange).error
    assert b"not supported yet" in alone.run("ngx.req.socket()", exchange).error
    assert alone.run("", exchange).refusal is None


def test_a_body_gets_the_length_that_a_trace_left_out(alone):
    assert alone.value("ngx.var.content_length", request(method=b"POST", body=b"abc")) == "3"


def test_hidden_headers_are_noted(alone):
    alone.run("", request(b"/", (b"X-A", b" padded ")))
    assert not alone.access.notes.take()
    alone.run("", request(b"/", (b"X_A", b"1")))
    assert "hidden from the script" in alone.access.notes.take()[0]


@pytest.mark.parametrize(
    ("code", "parts"),
    [
        ("ngx.exit(403)", ""),
        ("local _ = ngx.var.http_User_Agent, ngx.var.cookie_a", "header:user-agent header:cookie"),
        ("local _ = ngx.var.host, ngx.var.content_type", "header:host header:content-type"),
        ("local _ = ngx.var.remote_user", "header:authorization"),
        ("local _ = ngx.var.arg_a, ngx.var.binary_remote_addr", "uri client"),
        ("ngx.req.get_headers() ngx.req.get_method()", "headers method"),
        ("ngx.req.read_body()", ""),
        ("ngx.req.read_body() ngx.req.get_post_args()", "body"),
        ("ngx.req.get_uri_args() ngx.now()", "uri time"),
        ("ngx.shared.d:incr('k', 1, 0, 60)", "time"),
    ],
)
def test_parts_read(alone, code, parts):
    alone.run("ngx.req.http_version()")
    assert alone.run(code, post(b"a")).parts_read == set(parts.split())
