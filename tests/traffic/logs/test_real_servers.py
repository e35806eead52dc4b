"""Every byte that a server accepts is sent to it, and must come back from its log."""

import time

import pytest

from tests.nginx import nginx_with
from tests.traffic.logs.servers import apache_logging, caddy_logging, haproxy_logging
from tests.traffic.logs.support import ANY_HEADER, ANY_TARGET, LOOK_ALIKES, header, start, wire

BODY = bytes(range(256)) + LOOK_ALIKES
APACHE_HEADER = ANY_HEADER.replace(b"\v\f", b"")
COOKIE = b"Cookie: sid=a1; theme=dark"
JSON_FIELDS = (
    """'{"time":"$time_iso8601","remote_addr":"$remote_addr","method":"$request_method",'\n"""
    """  '"uri":"$request_uri","protocol":"$server_protocol","status":$status,'"""
    """  '"up":$upstream_addr,'"""
    """  '"agent":"$http_user_agent","content_length":"$content_length","body":"$request_body"}'"""
)
QUOTED = (
    """'$remote_addr [$time_local] "$request" $status "$http_user_agent" '\n"""
    """  '"$content_length" "$request_body"'"""
)
NGINX_FORMATS = {
    "quoted": QUOTED,
    "quoted_json": "escape=json " + QUOTED,
    "json": "escape=json " + JSON_FIELDS,
    "not_json": "escape=default " + JSON_FIELDS,
    "tabs": r'"$msec\t$remote_addr\t$request\t$status\t$http_user_agent"'
    r' "\t$content_length\t$request_body"',
    "raw": "escape=none '$msec|$remote_addr|$status|$request_method $request_uri $server_protocol '"
    " '${http_user_agent}'",
    "pieces": "'$msec $remote_addr:$remote_port $request_method $scheme://$host$uri$is_args$args "
    "$server_protocol $status $upstream_addr $cookie_sid $sent_http_content_type $request_id'",
}
APACHE_FORMATS = {
    "combined": r'"%h %l %u %t \"%r\" %>s %b \"%{Referer}i\" \"%{User-Agent}i\""',
    "tabs": r'"%a\t%{%Y-%m-%dT%T}t.%{usec_frac}t%{%z}t\t%r\t%s\t%{User-Agent}i\t%D"',
    "json": r'"{\"time\":\"%{msec}t\",\"client_ip\":\"%a\",\"request\":\"%r\",\"status\":%>s,'
    r'\"user_agent\":\"%{User-Agent}i\"}"',
    "pieces": r'"%V %{c}a %{remote}p %{begin:sec}t.%{msec_frac}t \"%m %U%q %H\" %>s %{sid}C '
    r'\"%200{User-Agent}i\" \"%!200{Cookie}i\" %{X}e %{X}n 100%%"',
}


def send_all(server, agent=ANY_HEADER):
    return [
        server.send(wire(ANY_TARGET, b"User-Agent: " + agent)),
        server.send(wire(b"/a%20b%25/caf%C3%A9", b"User-Agent: " + LOOK_ALIKES, body=BODY)),
        server.send(wire(b"/plain?q=%27", COOKIE)),
        server.send(wire(b"/plain", body=b"a" * 100_000)),
    ]


def check(exchanges, statuses, agent=ANY_HEADER):
    assert [start(exchange) for exchange in exchanges] == [
        b"GET %s HTTP/1.1" % ANY_TARGET,
        b"POST /a%20b%25/caf%C3%A9 HTTP/1.1",
        b"GET /plain?q=%27 HTTP/1.1",
        b"POST /plain HTTP/1.1",
    ]
    assert [exchange.response.status for exchange in exchanges] == statuses
    assert {exchange.client for exchange in exchanges} == {"127.0.0.1"}
    if agent:
        agents = [header(exchange, "user-agent") for exchange in exchanges[:3]]
        assert agents == [(agent, "recorded"), (LOOK_ALIKES, "recorded"), (None, "recorded")]
    for exchange in exchanges:
        slack = 15 * 3600 if exchange.mark("time") == "assumed" else 900
        assert exchange.time == pytest.approx(time.time(), abs=slack, rel=0)


@pytest.fixture(scope="module")
def nginx():
    formats = {name: f"log_format {name} {text};" for name, text in NGINX_FORMATS.items()}
    names = [*formats, "combined"]
    logs = "".join(f"access_log @home@/{name} {name};" for name in names)
    with nginx_with(server=logs, http="\n".join(formats.values())) as server:
        statuses = send_all(server)
        return statuses, {name: (server.log(name, 4), formats.get(name)) for name in names}


@pytest.fixture(scope="module")
def apache():
    formats = {name: f"LogFormat {text} {name}" for name, text in APACHE_FORMATS.items()}
    logs = [f"CustomLog {name} {name}" for name in formats]
    with apache_logging("\n".join([*formats.values(), *logs])) as server:
        statuses = send_all(server, APACHE_HEADER)
        return statuses, {name: (server.log(name, 4), formats[name]) for name in formats}


@pytest.mark.parametrize(
    ("name", "is_given"),
    [
        *((name, True) for name in NGINX_FORMATS if name != "pieces"),
        *((name, False) for name in ("combined", "json", "not_json")),
    ],
)
def test_nginx(load, nginx, name, is_given):
    statuses, logs = nginx
    log, directive = logs[name]
    exchanges, recording = load(log, log_format=directive if is_given else None, strict=True)
    assert (recording.format == "custom-log") == is_given
    check(exchanges, statuses)
    if name not in ("combined", "raw"):
        bodies = [(exchange.body, exchange.mark("body")) for exchange in exchanges[1:]]
        assert bodies == [(BODY, "recorded"), (b"", "recorded"), (b"", "truncated")]


def test_nginx_with_a_decoded_path(load, nginx):
    statuses, logs = nginx
    exchanges, _ = load(logs["pieces"][0], log_format=logs["pieces"][1], strict=True)
    assert [exchange.uri for exchange in exchanges] == [
        ANY_TARGET.partition(b"#")[0],
        b"/a%20b%25/caf%C3%A9",
        b"/plain?q=%27",
        b"/plain",
    ]
    assert [each.mark("uri") for each in exchanges[1:]] == ["assumed", "recorded", "recorded"]
    plain = exchanges[2]
    assert header(plain, "cookie") == (b"sid=a1", "truncated")
    assert header(plain, "host") == (b"shop.example", "recorded")
    assert plain.response.status == statuses[2]
    assert plain.response.headers == ((b"Content-Type", b"text/plain"),)
    assert (len(plain.id), plain.client_port > 1023) == (32, True)


@pytest.mark.parametrize(
    ("name", "is_given"),
    [("combined", True), ("combined", False), ("json", True), ("json", False), ("tabs", True)],
)
def test_apache(load, apache, name, is_given):
    statuses, logs = apache
    log, directive = logs[name]
    exchanges, recording = load(log, log_format=directive if is_given else None, strict=True)
    assert (recording.format == "custom-log") == is_given
    check(exchanges, statuses, APACHE_HEADER)
    assert exchanges[0].mark("time") == "recorded"


def test_apache_with_pieces_and_conditions(load, apache):
    statuses, logs = apache
    exchanges, _ = load(logs["pieces"][0], log_format=logs["pieces"][1], strict=True)
    assert [each.uri for each in exchanges[1:]] == [
        b"/a%20b%25/caf%C3%A9",
        b"/plain?q=%27",
        b"/plain",
    ]
    assert statuses[1] != 200
    assert header(exchanges[1], "user-agent")[1] == "assumed"
    assert header(exchanges[2], "cookie") == (b"sid=a1; theme=dark", "recorded")
    assert header(exchanges[2], "host") == (b"shop.example", "recorded")
    assert any(exchange.time % 1 for exchange in exchanges)


@pytest.mark.parametrize(
    ("option", "wrapper"),
    [("httplog", "rfc3164"), ("httpslog", "rfc5424"), ("httplog", "short"), ("httplog clf", "raw")],
)
def test_haproxy(load, option, wrapper):
    with haproxy_logging(f"option {option}", wrapper) as server:
        statuses = send_all(server)
        exchanges, _ = load(server.log("output", 4), strict=True)
    check(exchanges, statuses, agent=None)
    assert header(exchanges[0], "user-agent")[1] == "assumed"


def test_haproxy_with_captures_and_cut_lines(load):
    names = "Host", "X-Forwarded-For", "User-Agent"
    captures = "".join(f"\ncapture request header {name} len 300" for name in names)
    agent = b"Mozilla/5.0 " + ANY_HEADER
    with haproxy_logging("option httplog" + captures) as server:
        server.send(wire(b"/", b"User-Agent: " + agent, b"X-Forwarded-For: 192.0.2.1, 10.0.0.1"))
        server.send(wire(b"/" + b"\xff" * 400))
        server.send(b"\x16\x03 junk\r\n\r\n")
        (whole, cut), recording = load(server.log("output", 3), client_header="X-Forwarded-For")
    assert header(whole, "user-agent") == (agent, "recorded")
    assert header(whole, "host") == (b"shop.example", "recorded")
    assert whole.client == "192.0.2.1"
    assert (set(cut.uri), cut.mark("uri"), cut.mark("version")) == (
        {47, 255},
        "truncated",
        "assumed",
    )
    assert header(cut, "user-agent") == (None, "recorded")
    assert [(skip.first.number, skip.count) for skip in recording.skips] == [(3, 1)]


@pytest.mark.parametrize("encoder", ["json", "console"])
def test_caddy(load, encoder):
    text = bytes(range(33, 127)) + "é\u2028😀".encode()
    with caddy_logging(encoder) as server:
        server.send(wire(b"/?" + text, b"User-Agent: a\t" + text, b"X-A: 1", b"X-A: 2", COOKIE))
        server.send(wire(b"/?\xff", b"User-Agent: \xff", body=b"a=1"))
        (exact, replaced), _ = load(server.log("access.log", 2), strict=True)
    assert (exact.uri, exact.provenance.assumed - {"time"}) == (b"/?" + text, set())
    assert sorted(exact.headers) == [
        (b"Connection", b"close"),
        (b"Host", b"shop.example"),
        (b"User-Agent", b"a\t" + text),
        (b"X-A", b"1"),
        (b"X-A", b"2"),
    ]
    assert (exact.mark("header:cookie"), replaced.mark("header:cookie")) == ("absent", "recorded")
    assert replaced.provenance.assumed - {"time"} == {"uri", "header:user-agent"}
    assert (header(replaced, "content-length")[0], replaced.mark("body")) == (b"3", "absent")
    assert exact.time == pytest.approx(time.time(), abs=900, rel=0)
