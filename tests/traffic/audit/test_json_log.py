import json

import pytest

from tests.traffic.audit.writers import (
    SECOND,
    coraza_alert,
    coraza_record,
    line,
    noted,
    ocsf_record,
    rules,
    uris,
    v2_alert,
    v2_entry,
    v2_record,
    v3_record,
)
from tests.traffic.support import LOG_LINE, skips
from wafsim.model.production import Alert, Production

CRS = "OWASP_CRS/4.0.0"


@pytest.fixture
def one(load):
    def one(record):
        (exchange,), recording = load(record if isinstance(record, bytes) else line(record))
        assert (recording.format, recording.skips) == ("audit-json", [])
        return exchange

    return one


def test_version_2(one):
    headers = {"Z": "\udcff", "Content-Length": "8195"}
    record = v2_record("/a", ["a" * 8192, "\udce9\n1"], headers, messages=[v2_alert().decode()])
    exchange = one(record)
    assert exchange.headers == ((b"Z", b"\xff"), (b"Content-Length", b"8195"))
    assert (exchange.body, exchange.mark("body")) == (b"a" * 8192 + b"\xe9\n1", "recorded")
    assert (exchange.id, exchange.time, exchange.client_port) == ("idA", SECOND + 0.25, 4000)
    alerts = (Alert("10", b"Odd", b"ARGS:q", b"x"),)
    assert exchange.production == Production(alerts, False, True, "modsecurity2", "Own/1.0")


def test_version_2_cuts_each_chunk_at_a_nul(one):
    exchange = one(v2_record("/", ["a" * 8192, "b", "c"], {"Transfer-Encoding": "chunked"}))
    assert (exchange.body, exchange.mark("body")) == (b"a" * 8192 + b"b", "truncated")


def test_version_2_without_part_h_and_with_a_silent_block(one):
    assert not one(v2_record() | {"audit_data": {}}).production.complete
    assert one(v2_record(action={"intercepted": True})).production.blocked


def test_version_3_repeats_keys_and_has_local_time(one):
    exchange = one(line(v3_record(rules=[("10", "")])).replace(b'"Host":"a"', b'"X":"1","X":"2"'))
    assert exchange.headers == ((b"X", b"1"), (b"X", b"2"))
    assert (exchange.time, exchange.mark("time")) == (SECOND, "recorded")
    alerts = (Alert("10", b"Odd", b"ARGS:q", b"x"),)
    assert exchange.production == Production(alerts, False, True, "modsecurity3", "Own/1.0")


def test_an_id_without_the_second_leaves_the_zone_assumed(one):
    assert one(v3_record(unique_id="7f" * 16)).mark("time") == "assumed"


@pytest.mark.parametrize(("logged", "version"), [(2, b"2.0"), (1.0, b"1.0"), ("1.1", b"1.1")])
def test_version_3s_protocol(one, logged, version):
    record = v3_record()
    record["transaction"]["request"]["http_version"] = logged
    assert one(record).version == b"HTTP/" + version


def test_without_part_b_a_browsers_headers_are_assumed(one):
    record = v3_record()
    del record["transaction"]["request"]["headers"]
    exchange = one(record)
    assert (exchange.mark("header:host"), exchange.mark("header:cookie")) == ("assumed", "absent")


@pytest.mark.parametrize(
    ("fields", "blocked", "complete"),
    [
        ({"code": 403, "rules": [("942100", CRS), ("949110", CRS)]}, True, True),
        ({"code": 403, "rules": [("949110", CRS)], "mode": "DetectionOnly"}, False, True),
        ({"code": 403, "rules": [("920350", CRS)]}, False, False),
        ({"code": 403, "rules": [("10", "")]}, True, True),
        ({"code": 403, "rules": [("10", "")], "is_interrupted": False}, False, True),
        ({"code": 302, "is_interrupted": True}, True, True),
    ],
)
def test_whether_version_3_blocked(one, fields, blocked, complete):
    production = one(v3_record(**fields)).production
    assert (production.blocked, production.complete) == (blocked, complete)


@pytest.mark.parametrize(
    ("content_type", "body", "mark"),
    [
        ("application/json", "{}", "recorded"),
        ("image/png", "PNG", "truncated"),
        ("multipart/form-data; boundary=b", "--b\r\n", "truncated"),
        ("multipart/form-data; boundary=b", "--b--\r\n", "recorded"),
    ],
)
def test_a_chunked_body_may_have_ended_at_a_nul(one, content_type, body, mark):
    headers = {"Transfer-Encoding": "chunked", "Content-Type": content_type}
    assert one(v3_record(body=body, headers=headers)).mark("body") == mark


@pytest.mark.parametrize(
    "message",
    [{"error_message": coraza_alert().decode(), "data": None}, {"data": {"id": 10, "msg": "Odd"}}],
)
def test_coraza(one, message):
    record = coraza_record("a\0", {"x": ["1", "2"]}, [message] * 2, interrupted=True)
    exchange = one(record)
    assert (exchange.version, exchange.body) == (b"HTTP/2.0", b"a\0")
    assert (exchange.headers, exchange.response) == (((b"x", b"1"), (b"x", b"2")), None)
    assert exchange.time == pytest.approx(SECOND + 0.25, abs=1e-6, rel=0)
    assert (rules(exchange), exchange.production.blocked) == (["10"], True)


def test_corazas_silence_counts_only_in_a_log_that_has_alerts(load):
    quiet, loud = coraza_record(), coraza_record(messages=[{"actionset": "", "data": {"id": 1}}])
    assert not load(line(quiet))[0][0].production.complete
    assert load(line(quiet) + line(loud))[0][0].production.complete


def test_replaced_bytes_are_assumed(one):
    exchange = one(coraza_record("a\ufffd", {"content-length": ["2"], "x": ["\ufffd"]}))
    assert (exchange.body, exchange.provenance.assumed) == (b"a\xff", {"body", "header:x"})
    assert one(coraza_record("a\ufffd", {"content-length": ["4"]})).mark("body") == "recorded"


def test_corazas_legacy_layout(one):
    record = v2_record(messages=["Odd"])
    record["transaction"]["time"], record["request"]["request_line"] = "2027/01/15 08:00:00", "A / "
    exchange = one(record)
    assert exchange.provenance.assumed == {"time", "version"}
    assert (exchange.production.engine, exchange.production.complete) == ("coraza", False)


def test_ocsf(one):
    exchange = one(ocsf_record())
    assert (exchange.uri, exchange.headers[1]) == (b"/a?q=x", (b"x-empty", b""))
    assert (exchange.time, exchange.client, exchange.id) == (SECOND, "203.0.113.7", "idA")
    assert exchange.mark("body") == "truncated"
    alerts = (Alert("10", b"Odd", b"", b"x"),)
    assert exchange.production == Production(alerts, True, True, "coraza", "Own/1.0")


RECORDS = [v2_record("/one"), v3_record("/two")]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2, sort_keys=True),
        "\n".join(json.dumps(record, indent=1) for record in RECORDS),
        "".join(f"Jan 15 08:00:00 web waf[7]: {json.dumps(each)}\n" for each in RECORDS),
        "".join(f"[critical][wasm] wasm log: AuditLog:{json.dumps(each)}\n" for each in RECORDS),
        "\n".join(
            json.dumps({"log": piece, "stream": "stdout", "time": "2027-01-15T08:00:00Z"})
            for each in map(json.dumps, RECORDS)
            for piece in (each[:99], each[99:] + "\n")
        ),
    ],
)
def test_documents_and_wrappers(load, content):
    assert uris(load(content.encode(), strict=True)[0]) == [b"/one", b"/two"]


def test_entries_win_over_the_access_lines_among_them(load):
    log = LOG_LINE * 3 + line(RECORDS[1]) + b'{"level": "info"}\n'
    exchanges, recording = load(log, strict=True)
    assert uris(exchanges) == [b"/two"]
    assert noted(recording, "passed over: 4")
    layout = '%h %l %u %t "%r" %>s %b "%{Referer}i" "%{User-Agent}i"'
    assert uris(load(log, log_format=layout)[0]) == [b"/a?b=1"] * 3


def test_bad_records_are_skipped(load):
    good = line(RECORDS[0])
    bad = [
        good[40:],
        b"junk\n",
        line(RECORDS[0] | {"request": 7}),
        b'{"transaction":1}\n',
        good[:99],
    ]
    exchanges, recording = load(good + b"".join(bad))
    assert (len(exchanges), [number for _, number, _ in skips(recording)]) == (1, [2, 3, 4, 5, 6])


def test_a_trace_that_quotes_entries_and_alerts_is_a_trace(load):
    texts = line(RECORDS[0]), v2_entry(), coraza_alert()
    quoting = [{"method": "A", "uri": "/", "body": t.decode(), "msg": t.decode()} for t in texts]
    assert load(b"".join(map(line, quoting)), strict=True)[1].format == "trace"
