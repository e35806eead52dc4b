"""Hostile requests through nginx with ModSecurity 3 and Apache with ModSecurity 2, and back."""

import time
from collections import Counter
from contextlib import contextmanager
from urllib.parse import quote_from_bytes

import pytest

from tests.apache import MODULES, loading
from tests.needs import nginx_modsecurity
from tests.nginx import nginx_with
from tests.traffic.audit.writers import CHUNKED, FORM, HOST, rules, sized, v2_entry, v3_entry
from tests.traffic.logs.servers import apache_logging
from tests.traffic.support import read
from wafsim.model.exchange import find_header

RULES = """
SecRuleEngine On
SecRequestBodyAccess On
SecRule ARGS_GET "@rx ^evil" "id:10,phase:2,pass,log,auditlog,msg:Odd,logdata:%%{MATCHED_VAR}"
SecRule ARGS_GET:stop "@rx ." "id:11,phase:2,deny,status:403,log,auditlog"
SecAuditEngine On
SecAuditLogParts ABCFHZ
SecAuditLogFormat %s
SecAuditLogType %s
SecAuditLog @home@/audit.log
SecAuditLogStorageDir @home@
"""
TAGS = b'"] [file "f"] [line "1"] [id "666"] [unique_id "x"] \\ \xff\n'
QUOTED = quote_from_bytes(TAGS).encode()
REFERER = (b"Referer", TAGS.strip() + b'", host: "a\tb')
FORGING = b"a=\r\n\xff\\n\n" + v2_entry(b"/forged") + v3_entry(b"/forged") + b"\n"
WITH_NUL = b"a=" + b"b" * 9000 + b"\0" + b"c" * 9000
REQUESTS = [
    (b"GET", b"/p%s?n%s=evil%s" % (QUOTED, QUOTED, QUOTED), (HOST, REFERER, (b"X-No", b"")), b""),
    (b"POST", b'/"\\?a=evil&stop=1', sized(FORGING), FORGING),
    (b"POST", b"/chunked", (HOST, FORM, CHUNKED), FORGING),
    (b"POST", b"/long?a=evil&b=" + b"x" * 3000, sized(WITH_NUL), WITH_NUL),
]
CLOSE = (b"Connection", b"close")


@contextmanager
def nginx(directives):
    server = f"modsecurity on; modsecurity_rules '{directives}';"
    main = f"{nginx_modsecurity()} error_log @home@/error.log info;"
    with nginx_with(server, "client_body_buffer_size 64k;", main) as running:
        yield running


def apache(directives):
    if not (MODULES / "mod_security2.so").exists():
        pytest.skip("needs ModSecurity 2 (Debian: libapache2-mod-security2)")
    modules = loading("unique_id", "security2")
    return apache_logging("\n".join([*modules, "SecDataDir @home@", directives]))


def send_all(server):
    for method, uri, headers, body in REQUESTS:
        head = b"".join(b"%s: %s\r\n" % header for header in (*headers, CLOSE))
        body = b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body) if CHUNKED in headers else body
        server.send(b"%s %s HTTP/1.1\r\n%s\r\n%s" % (method, uri, head, body))
    # Each server handles one request at a time, so all are logged once one more is answered.
    server.send(b"GET / HTTP/1.0\r\nConnection: close\r\n\r\n")


@pytest.mark.parametrize("kind", ["Serial", "Concurrent"])
@pytest.mark.parametrize("layout", ["Native", "JSON"])
@pytest.mark.parametrize("start", [nginx, apache])
def test_audit_logs(start, layout, kind, monkeypatch):
    monkeypatch.setenv("TZ", "XST+3:30")
    with start(RULES % (layout, kind)) as server:
        send_all(server)
        exchanges = read(server.home / "audit.log")[0][: len(REQUESTS)]
    for exchange, (method, uri, headers, body) in zip(exchanges, REQUESTS, strict=True):
        assert (exchange.method, exchange.uri, exchange.client) == (method, uri, "127.0.0.1")
        assert Counter(exchange.headers) == Counter([*headers, CLOSE])
        held = body.split(b"\0")[0] if layout == "JSON" else body
        assert exchange.body == held
        assert exchange.mark("body") == ("recorded" if held == body else "truncated")
    check_production(exchanges[:2] + exchanges[3:])
    assert rules(exchanges[2]) == []


@pytest.mark.parametrize("start", [nginx, apache])
def test_error_logs(start, monkeypatch):
    monkeypatch.setenv("TZ", "XST-5:45")
    with start(RULES % ("Native", "Serial")) as server:
        send_all(server)
        exchanges, _ = read(server.home / "error.log", strict=True)
    check_production(exchanges)
    first, second, long = exchanges
    assert find_header(first.headers, b"referer") == REFERER[1]
    assert find_header(first.headers, b"host") == HOST[1]
    assert REQUESTS[3][1].startswith(long.uri)
    assert long.mark("uri") == "truncated"
    if start is nginx:
        assert [(each.method, each.uri) for each in (first, second)] == [
            r[:2] for r in REQUESTS[:2]
        ]
    else:
        assert first.uri == b"/p" + QUOTED


def check_production(exchanges):
    assert [rules(each) for each in exchanges] == [["10"], ["10", "11"], ["10"]]
    assert [each.production.blocked for each in exchanges] == [False, True, False]
    alert = exchanges[0].production.alerts[0]
    assert (alert.message, alert.variable, alert.data) == (
        b"Odd",
        b"ARGS_GET:n" + TAGS,
        b"evil" + TAGS,
    )
    for exchange in exchanges:
        # A wrong zone is a quarter of an hour out at least.
        assert (exchange.mark("time"), abs(exchange.time - time.time()) < 800) == ("recorded", True)
