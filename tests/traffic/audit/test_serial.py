"""What the parts of a serial entry become."""

import gzip

import pytest

from tests.traffic.audit.writers import (
    CHUNKED,
    FORM,
    HOST,
    PRODUCER,
    SECOND,
    coraza_alert,
    coraza_entry,
    noted,
    rules,
    sized,
    v2_alert,
    v2_entry,
    v3_alert,
    v3_entry,
)
from tests.traffic.support import skips
from wafsim.model.exchange import Response
from wafsim.model.production import Alert, Production
from wafsim.traffic.limits import MAX_HEADER_LINES

DENIED = b"Access denied with code 403 (phase 2)."


@pytest.fixture
def one(load):
    def one(content):
        (exchange,), _ = load(content, strict=True)
        return exchange

    return one


def test_the_summary_and_headers(one):
    headers = (HOST, (b"X-Empty", b""), (b"x-two", b"a: b\xff"), (b":path", b"/"))
    exchange = one(v2_entry(b"/a b", headers=headers))
    assert (exchange.id, exchange.time, exchange.uri) == ("id0a1b2c3d", SECOND, b"/a b")
    assert (exchange.client, exchange.client_port) == ("203.0.113.7", 4000)
    assert (exchange.server, exchange.server_port) == ("10.0.0.1", 80)
    assert exchange.headers == headers
    assert [exchange.mark(part) for part in ("body", "header:cookie")] == ["recorded"] * 2


@pytest.mark.parametrize(
    ("time", "seconds"), [(b"04:00:00 --0400", SECOND), (b"13:30:00.500000 +0530", SECOND + 0.5)]
)
def test_times(one, time, seconds):
    assert one(v2_entry(A=b"[15/Jan/2027:%s] id ::1 1 ::1 2" % time)).time == seconds


@pytest.mark.parametrize("headers", [sized(b"a=1"), (HOST, CHUNKED)])
def test_a_body_that_is_declared_but_not_logged_is_truncated(load, headers):
    (exchange,), recording = load(v3_entry(headers=headers))
    assert exchange.mark("body") == "truncated"
    assert "version 3 writes nothing for I" in recording.gaps[0].remedy


def test_version_3_without_part_f_has_a_line_feed_more(one):
    assert one(v3_entry(body=b"a\n", C=b"a\n\n\n", F=None)).body == b"a\n"


def test_a_body_longer_than_declared_is_assumed(one):
    assert one(v2_entry(body=b"a=12", headers=sized(b"a=1"))).mark("body") == "assumed"


@pytest.mark.parametrize("alert", [b"Message: " + v2_alert(), v3_alert()])
@pytest.mark.parametrize(
    "damage", [(b"Warning", b"?"), (b"] [id", b"]\xc2\xa0[id"), (b"e", b"E", 1)]
)
def test_a_damaged_alert_is_missed(load, alert, damage):
    (exchange,), recording = load(v2_entry(H=alert.replace(*damage) + b"\n"))
    assert (rules(exchange), exchange.production.complete) == ([], False)
    assert noted(recording, "left out: 1")


def test_too_many_headers(one):
    exchange = one(v2_entry(headers=[HOST] * 3000))
    assert (len(exchange.headers), exchange.mark("headers")) == (MAX_HEADER_LINES, "truncated")


def test_entries_without_a_request_are_skipped(load):
    _, recording = load(v2_entry(B=None) + v2_entry(B=b"\x16\x03\x01\n") + v2_entry())
    assert [reason[:32] for reason, _, _ in skips(recording)] == [
        "the audit log entry has no part ",
        "part B of the audit log entry do",
    ]


def test_multipart_is_rebuilt_from_parts_i_and_j(load):
    headers = (HOST, (b"Content-Type", b'multipart/form-data; boundary="b"'), sized(bytes(9))[2])
    entry = v2_entry(headers=headers, I=b"a+%22=1%26", J=b'2,4,"x\\xe9.txt","<Unknown>"\nTotal,4\n')
    (exchange,), recording = load(entry)
    assert exchange.body == (
        b'--b\r\nContent-Disposition: form-data; name="a \\""\r\n\r\n1&\r\n'
        b'--b\r\nContent-Disposition: form-data; name="file"; filename="x\xe9.txt"\r\n\r\n\r\n'
        b"--b--\r\n"
    )
    assert "body" in exchange.provenance.assumed & exchange.provenance.truncated
    assert noted(recording, "rebuilt from part I")


PAGE = b"<p>caf\xc3\xa9</p>\n" * 40
ZIPPED = gzip.compress(PAGE, mtime=0)


@pytest.mark.parametrize(
    ("header", "logged", "body", "mark"),
    [
        (b"Content-Length: %d" % len(PAGE), PAGE, PAGE, "recorded"),
        (b"Content-Length: 9999", PAGE, PAGE, "truncated"),
        (b"Content-Length: 9999", b"", b"", "absent"),
        (b"Content-Length: 0", None, b"", "recorded"),
        (b"Transfer-Encoding: chunked", None, b"", "absent"),
        (b"Content-Encoding: gzip\nContent-Length: 50", PAGE, PAGE, "recorded"),
        (b"Content-Encoding: gzip", ZIPPED, PAGE, "recorded"),
        (b"Content-Encoding: gzip", ZIPPED[:-4], PAGE, "truncated"),
        (b"Content-Encoding: compress", b"\x1f\x9d\x90", b"", "absent"),
    ],
)
def test_response_bodies(one, header, logged, body, mark):
    exchange = one(v2_entry(F=b"HTTP/1.1 200 OK\n" + header + b"\n", E=logged))
    assert (exchange.response.body, exchange.mark("response.body")) == (body, mark)


def test_version_3_escapes_the_response_body(one):
    exchange = one(v3_entry(E=b"\\x41 \\xc3\\xa9\\x0a\n"))
    assert exchange.response == Response(
        200, ((b"Content-Type", b"text/html"),), b"\\x41 \xc3\xa9\n"
    )


def test_no_part_f_is_no_response(one):
    assert one(v2_entry(F=None)).response is None


@pytest.mark.parametrize(
    ("uri", "body", "assumed"),
    [
        (b"/?pw=****", b"a=*", {"uri", "header:x-key"}),
        (b"/?a=*", b"pw=****&a=1", {"body", "header:x-key"}),
    ],
)
@pytest.mark.parametrize("has_trailer", [True, False])
def test_sanitised_values_are_assumed(one, uri, body, assumed, has_trailer):
    trailer = b'Sanitised-Args: "PW".\nSanitised-Request-Headers: "X-Key", "Cookie".\n'
    headers = (*sized(body), (b"X-Key", b"*****"), (b"Accept", b"*"))
    entry = v2_entry(uri, body, headers, H=PRODUCER + trailer if has_trailer else None)
    assert one(entry).provenance.assumed == assumed


def test_version_2_alerts_come_once_and_other_messages_not_at_all(one):
    lines = [
        b"Message: " + v2_alert(data=b"a\\x22\\x5c"),
        b'Message: Rule 7f1 [id "11"][file "/r.conf"][line "4"] - Execution error - PCRE limits',
        b"Message: " + v2_alert(b"12", DENIED),
        b'Apache-Error: [file "a.c"] [line 1] [level 3] ModSecurity: ' + v2_alert(),
    ]
    alerts = Alert("10", b"Odd", b"ARGS:q", b'a"\\'), Alert("12", b"Odd", b"ARGS:q", b"x")
    production = one(v2_entry(H=b"\n".join(lines) + b"\n" + PRODUCER)).production
    assert production == Production(alerts, True, True, "modsecurity2", "Own/1.0")


@pytest.mark.parametrize(
    ("trailer", "status", "blocked"),
    [
        (b"Message: " + v2_alert(), 403, False),
        (b"Message: " + v2_alert(action=b"Access allowed (phase 1)."), 200, False),
        (b"Action: Intercepted (phase 2)", 403, True),
        (b"Message: Request body is larger than the configured limit (9).", 413, True),
        (b"Message: Request body is larger than the configured limit (9).", 200, False),
    ],
)
def test_whether_version_2_blocked(one, trailer, status, blocked):
    entry = v2_entry(F=b"HTTP/1.1 %d No\n" % status, H=trailer + b"\n")
    assert one(entry).production.blocked == blocked


@pytest.mark.parametrize(
    ("trailer", "status", "blocked", "complete"),
    [
        (v3_alert() + b"\n", 200, False, True),
        (v3_alert(action=DENIED) + b"\n", 403, True, True),
        (b"", 403, False, False),
        (None, 200, False, False),
    ],
)
def test_what_version_3_tells(one, trailer, status, blocked, complete):
    production = one(v3_entry(F=b"HTTP/1.1 %d\n" % status, H=trailer)).production
    assert (production.blocked, production.complete) == (blocked, complete)
    assert production.engine == "modsecurity3"


@pytest.mark.parametrize("version", ["3.8", "3.7"])
def test_coraza(one, version):
    alerts = [coraza_alert()] * 2 + [coraza_alert(b"11", b"Access denied (phase 2).")]
    exchange = one(coraza_entry(version, b"/\\n", b"a", (FORM, (b"X", b"\\r")), alerts))
    assert (exchange.uri, exchange.headers[1]) == (b"/\\n", (b"x", b"\\r"))
    assert (exchange.id, exchange.client, exchange.server) == ("idA", "::1", None)
    assert (exchange.time, exchange.mark("time")) == (SECOND, "assumed")
    data = b'x found within ARGS:q: "\xc2\xa0\xff'
    alerts = tuple(Alert(rule, b"Odd", b"ARGS:q", data) for rule in ("10", "11"))
    assert exchange.production == Production(alerts, True, True, "coraza", "Own/1.0")


def test_a_line_feed_in_corazas_message_forges_nothing(one):
    words = b"a\n" + coraza_alert(b"666", b"Access denied (phase 1).", b"guess") + b"\nb"
    exchange = one(coraza_entry("3.7", alerts=[coraza_alert(words=words)]))
    assert rules(exchange) == ["10"]
    assert (exchange.production.blocked, exchange.production.complete) == (False, True)


def test_early_coraza_has_alerts_only_in_part_k_and_no_status(load):
    (exchange,), recording = load(coraza_entry("3.3", letters="BCFHK")[:-1], strict=True)
    assert (exchange.id, rules(exchange), exchange.production.complete) == ("idA", ["10"], False)
    assert exchange.mark("response") == "assumed"
    assert not noted(recording, "end early")


def test_corazas_default_parts_have_no_summary(one):
    exchange = one(coraza_entry("3.8", alerts=[coraza_alert()], letters="BCFH"))
    assert (exchange.id, exchange.time, exchange.production.complete) == ("idA", None, True)
