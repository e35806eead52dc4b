import base64
from dataclasses import replace
from random import Random

import pytest

from tests.engines.lua.nginx.api.support import agree, chunked, post, request
from tests.engines.lua.nginx.codecs.inputs import lua_value
from tests.engines.lua.nginx.twins import GET
from wafsim.model.exchange import Exchange

NAMES = """
uri document_uri request_uri args query_string is_args request request_method server_protocol scheme
https http2 host content_type content_length request_body request_body_file remote_user status pipe
request_completion bytes_sent body_bytes_sent connection_requests nginx_version limit_rate
request_length http_host http_user_agent http_cookie http_x_forwarded_for http_x_a http_x-a HTTP_X_A
http_x_empty http_ http_x_under arg_a arg_A arg_b arg_c arg_d arg_ cookie_id cookie_b cookie_ URI
remote_addr binary_remote_addr realip_remote_addr server_addr proxy_add_x_forwarded_for
upstream_addr upstream_http_x sent_http_x ssl_protocol no_such_variable
"""
BROWSER = request(
    b"/a/./b/../c%20d//e.php?a=1%202&B=&c&xd=4&a=5",
    (b"User-Agent", b"  first  "),
    (b"user-agent", b"second"),
    (b"Cookie", b"xid=0; ID = 7 ; c"),
    (b"X-A", b"1"),
    (b"X-A", b"2"),
    (b"X-Empty", b""),
    (b"X_Under", b"hidden"),
    (b"Cookie", b"a=1, b=2, c=3"),
    (b"X-Forwarded-For", b"10.0.0.1"),
    (b"X-Forwarded-For", b"10.0.0.2"),
    (b"Authorization", b"basic  " + base64.b64encode(b"ann:secret")),
)


def shown(names):
    return "".join(f'show("{name}", ngx.var["{name}"])' for name in names)


def on_loopback(exchange):
    return replace(exchange, client="127.0.0.1", server="127.0.0.1")


@pytest.mark.parametrize(
    "exchange",
    [
        GET,
        BROWSER,
        post(b"a=1", (b"Content-Type", b"text/plain"), (b"Content-Type", b"text/xml")),
        request(b"http://Other.Example.:8080/x?y"),
        request(b"http://other.example?y"),
        request(b"/?"),
        request(b"/a?#b"),
        Exchange(b"GET", b"/", headers=((b"host", b"[::1]:80"),)),
        Exchange(b"GET", b"/", b"HTTP/1.0"),
    ],
)
def test_variables_of_a_request(twins, exchange):
    # Output changes the status and the count of bytes, so all is read first.
    code = f"""
        local names, values = {lua_value(NAMES.split())}, {{}}
        for n, name in ipairs(names) do values[n] = ngx.var[name] end
        for n, name in ipairs(names) do show(name, values[n]) end
        ngx.exit(200)
    """
    agree(twins, code, on_loopback(exchange))


@pytest.mark.parametrize("exchange", [GET, post(b""), post(b"a=1\0"), chunked(b"abc")])
def test_variables_of_a_body_that_was_read(twins, exchange):
    agree(twins, "ngx.req.read_body()" + shown(["request_body", "content_length"]), exchange)


def test_random_cookies_and_arguments(twins):
    random = Random(1)
    code = shown(["cookie_a", "cookie_ab", "cookie_b", "arg_a", "arg_ab", "arg_b"])
    for _ in range(150):
        cookie = bytes(random.choices(b"aAb==; ,", k=random.randrange(14)))
        query = bytes(random.choices(b"aAb==&&%", k=random.randrange(10)))
        agree(twins, code, request(b"/?" + query, (b"Cookie", cookie)))


@pytest.mark.parametrize(
    "credentials",
    [b"Basic", b"Basic !", b"Basic YW5u", b"Basic OnB3", b"Bearer YTpi", b"BASIC YTo"],
)
def test_remote_user_of_odd_credentials(twins, credentials):
    agree(twins, "show(ngx.var.remote_user)", request(b"/", (b"Authorization", credentials)))


def test_variables_that_differ_each_time_have_the_same_form(twins):
    code = """
        for _, name in ipairs { "msec", "request_time", "connection_time", "time_iso8601" } do
            show((ngx.var[name]:gsub("%d", "0"):gsub("%-(00:00)$", "+%1")))
        end
        show((ngx.var.time_local:gsub("%d", "0"):gsub("%a", "a"):gsub(" %-", " +")))
        show((ngx.var.request_id:gsub("[0-9a-f]", "x")))
        for _, name in ipairs {
            "pid", "connection", "remote_port", "realip_remote_port", "server_port"
        } do show(ngx.var[name]:find("^%d+$") ~= nil) end
        show(type(ngx.var.hostname), type(ngx.var.server_name))
        show(ngx.var.request_filename == ngx.var.document_root .. ngx.var.uri)
    """
    agree(twins, code)


def test_assignment_and_bad_names(twins):
    code = """
        local function set(name, value) ngx.var[name] = value end
        try(set, "URI", "/x") try(set, "remote_addr", "1") try(set, 1, "x")
        try(function() return ngx.var[true] end) show(ngx.var[1])
        try(set, "args", "z=1") show(ngx.var.args, ngx.var.arg_z, ngx.req.get_uri_args())
        try(set, "limit_rate", 100000) show(ngx.var.limit_rate)
    """
    agree(twins, code, request(b"/?a=1"))


def test_an_assigned_variable_lasts_for_its_request(alone):
    code = "ngx.var.Verdict = 5 ngx.print(type(ngx.var.verdict), ngx.var.verdict)"
    assert alone.run(code).body == b"string5"
    assert not alone.access.notes.take()
    assert alone.value("ngx.var.verdict") == "nil"
    assert "$verdict, which nginx.conf" in alone.access.notes.take()[0]


def test_the_connection_comes_from_the_recording(alone):
    exchange = replace(GET, client="2001:db8::1", client_port=5, server="10.0.0.1", server_port=443)
    code = (
        "{ v.remote_addr, #v.binary_remote_addr, v.remote_port, v.server_addr, v.scheme, v.https }"
    )
    joined = f"(function(v) return table.concat({code}, ' ') end)(ngx.var)"
    assert alone.value(joined, exchange) == "2001:db8::1 16 5 10.0.0.1 https on"
    assert alone.value("ngx.var.remote_addr") == "192.0.2.1"
    assert alone.value("#ngx.var.binary_remote_addr", replace(GET, client="a.example")) == "4"
    assert alone.value("ngx.var.server_name") == "shop.example"


def test_request_ids_differ(alone):
    assert len({alone.value("ngx.var.request_id") for _ in range(50)}) == 50
