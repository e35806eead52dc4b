import json

import pytest

from tests.traffic.audit.writers import (
    SECOND,
    V3_ID,
    apache_id,
    apache_line,
    coraza_alert,
    nginx_line,
    noted,
    rules,
    v2_alert,
    v3_alert,
)
from tests.traffic.support import LOG_LINE
from wafsim.model.errors import WafsimError
from wafsim.model.exchange import find_header
from wafsim.model.production import Alert, Production
from wafsim.traffic.audit import limits

DENIED = b"Access denied with code 403 (phase 2)."
NGINX_NOISE = b"2027/01/15 09:00:00 [notice] 7#7: start worker processes\n"
APACHE_NOISE = b"[Fri Jan 15 03:00:00.1 2027] [core:notice] [pid 7:tid 7] AH00094: Command line\n"


@pytest.fixture
def one(load):
    def one(content):
        (exchange,), recording = load(content, strict=True)
        assert recording.format == "error-log"
        return exchange

    return one


def nginx(rule, transaction, connection=1, **fields):
    alert = v3_alert(b"%d" % rule, unique_id=V3_ID[:-1] + b"%d" % transaction, **fields)
    return nginx_line(alert, connection=connection)


def test_nginx(one):
    more = b', upstream: "http://a/", host: "shop.example:81", referrer: "a", host: "\xff"'
    log = [nginx_line(v3_alert(), b'PUT /a?q=" HTTP/1.0', more), NGINX_NOISE, b"#0 PHP trace\n"]
    log.append(nginx_line(b"[client 203.0.113.7] " + v3_alert(b"11", DENIED), more=b""))
    exchange = one(b"".join(log))
    assert (exchange.method, exchange.uri, exchange.version) == (b"PUT", b'/a?q="', b"HTTP/1.0")
    assert exchange.headers[:2] == ((b"Host", b"shop.example:81"), (b"Referer", b'a", host: "\xff'))
    assert (exchange.id, exchange.client) == (V3_ID.decode(), "203.0.113.7")
    assert (exchange.time, exchange.response.status) == (SECOND, 403)
    marks = [
        exchange.mark(part) for part in ("time", "uri", "header:accept", "header:cookie", "body")
    ]
    assert marks == ["recorded", "recorded", "assumed", "absent", "absent"]
    alerts = tuple(Alert(rule, b"Odd", b"ARGS:q", b"x") for rule in ("10", "11"))
    assert exchange.production == Production(alerts, True, True, "modsecurity3", "Own/1.0")


def test_the_blocking_rule_alone_is_incomplete(load):
    (exchange,), recording = load(nginx(11, 1, action=DENIED))
    assert (exchange.production.complete, noted(recording, "error_log ... info")) == (False, True)


def test_whatever_nginx_cuts_off_is_marked(load):
    sent = {b"host": b"shop.example:81", b"referer": b"http://a/b"}
    more = b', host: "shop.example:81", referrer: "http://a/b"'
    room = 2048 - len(nginx_line(v3_alert(words=b""), more=more))
    last = len(nginx_line(v3_alert(), more=more).split(V3_ID + b'"]')[1]) - 1
    for cut in range(-3, last + 1):
        alert = v3_alert(words=b"m" * (room + cut), path=b"/")
        (exchange,), _ = load(nginx_line(alert, more=more), strict=True)
        assert (exchange.id, rules(exchange)) == (V3_ID.decode(), ["10"]), cut
        assert exchange.client in ("203.0.113.7", None)
        assert b"/a?q=x".startswith(exchange.uri)
        assert exchange.uri == b"/a?q=x" or exchange.mark("uri") == "truncated", cut
        for name, value in sent.items():
            if exchange.mark(f"header:{name.decode()}") == "recorded":
                assert find_header(exchange.headers, name) == value, cut


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["cut", (11, 1)], [(["10", "11"], True)]),
        ([(9, 1), "cut", (11, 1)], [(["9", "10", "11"], True)]),
        ([(9, 1), "cut", (11, 2)], [(["9"], False), (["11"], False)]),
        ([(9, 1), "cut"], [(["9"], False)]),
        (["cut", (11, 1, 2)], [(["11"], True)]),
    ],
)
def test_a_line_cut_before_its_id_joins_only_a_certain_transaction(load, lines, expected):
    cut = nginx(10, 1, words=b"m" * 3000)
    exchanges, recording = load(b"".join(cut if n == "cut" else nginx(*n) for n in lines))
    assert [(rules(each), each.production.complete) for each in exchanges] == expected
    assert noted(recording, "left out: 1") == ("10" not in expected[0][0])


def test_interleaved_transactions_come_in_the_order_of_their_first_lines(load):
    exchanges, _ = load(nginx(1, 2) + nginx(2, 1, 5) + nginx(3, 1, 5) + nginx(4, 2))
    assert [(rules(each), each.position.number) for each in exchanges] == [
        (["1", "4"], 1),
        (["2", "3"], 2),
    ]


def test_the_window_and_the_alerts_are_bounded(load, monkeypatch):
    monkeypatch.setattr(limits, "MAX_OPEN_TRANSACTIONS", 1)
    monkeypatch.setattr(limits, "MAX_ALERTS", 2)
    exchanges, _ = load(nginx(1, 1) + nginx(2, 2) + nginx(3, 1) * 5)
    assert [rules(each) for each in exchanges] == [["1"], ["2"], ["3", "3"]]
    assert not exchanges[2].production.complete


def test_apache(one):
    alert = v2_alert(data=b"\\x22\\xff")
    exchange = one(APACHE_NOISE + apache_line(alert, more=b', referer: http://a/"\\'))
    assert (exchange.uri, exchange.time) == (b"/a", SECOND + 0.25)
    assert (exchange.client, exchange.client_port) == ("203.0.113.7", 4000)
    assert exchange.headers[:2] == ((b"Host", b"shop.example"), (b"Referer", b'http://a/"\\'))
    marks = [
        exchange.mark(part) for part in ("method", "uri", "version", "header:host", "response")
    ]
    assert marks == ["assumed", "truncated", "assumed", "recorded", "absent"]
    alerts = (Alert("10", b"Odd", b"ARGS:q", b'"\xff'),)
    assert exchange.production == Production(alerts, False, True, "modsecurity2")


def test_apaches_decoded_path_is_encoded_again(one):
    exchange = one(apache_line(v2_alert(), path=b"/a b?\\xc3\\xa9%"))
    assert (exchange.uri, exchange.mark("uri")) == (b"/a%20b%3F%C3%A9%25", "assumed")


@pytest.mark.parametrize(
    ("start", "client", "port"),
    [
        (b"[Fri Jan 15 03:00:00 2027] [error] [client 2001:db8::1] ", "2001:db8::1", None),
        (b"[Fri Jan 15 03:00:00.1 2027] [:error] [pid 7] [client ::1:4000] ", "::1", 4000),
        (b"Jan 15 03:00:00 web httpd[7]: [security2:error] [pid 7] [client ::2:1] ", "::2", 1),
        (b"[2027-01-15 03:00:00.1] [-:error] 10.0.0.2:1 [client 10.0.0.2] ", "10.0.0.2", None),
        (b"2027/01/15 09:00:00 [error] 7#0: [client 10.0.0.2] ", "10.0.0.2", None),
    ],
)
def test_other_starts_of_version_2s_line(one, start, client, port):
    exchange = one(start + b"ModSecurity" + apache_line(v2_alert()).split(b"ModSecurity")[1])
    assert (rules(exchange), exchange.client, exchange.client_port) == (["10"], client, port)


def test_an_id_in_the_old_alphabet_gives_the_zone_too(one):
    old = apache_id(62 << 16).replace(b"-", b"@")
    assert (b"@" in old, one(apache_line(v2_alert(), old)).mark("time")) == (True, "recorded")
    assert one(apache_line(v2_alert(), apache_id(second=9))).mark("time") == "assumed"


def test_a_whole_alert_in_the_referer_forges_nothing(load):
    fake = b"ModSecurity" + apache_line(v2_alert(b"666"), b"x").split(b"ModSecurity")[1].strip()
    log = apache_line(v2_alert(), more=b", referer: " + fake)
    fake = v3_alert(b"666", unique_id=b"x") + b", client: 1.1.1.1"
    log += nginx_line(v3_alert(), more=b', referrer: "%s"' % fake)
    exchanges, _ = load(log)
    assert [(each.client, rules(each)) for each in exchanges] == [("203.0.113.7", ["10"])] * 2


def test_an_alert_that_another_message_quotes_is_none(load):
    quoting = nginx_line(b'FastCGI sent in stderr: "' + v3_alert(b"666", unique_id=b"x"))
    (exchange,), recording = load(quoting + nginx(10, 1), strict=True)
    assert (rules(exchange), noted(recording, "not where an engine logs them: 1")) == (["10"], True)


@pytest.mark.parametrize(
    "template",
    [
        lambda alert: json.dumps({"level": "error", "ts": SECOND + 0.0, "msg": alert}),
        lambda alert: f"[2027-01-15 08:00:00.000][7][critical][wasm] wasm log waf: {alert}",
        lambda alert: f"2027/01/15 08:00:00.000\tERROR\thttp.handlers.waf\t{alert}\t{{}}",
    ],
)
def test_coraza(one, template):
    alerts = coraza_alert(), coraza_alert(b"11", b"Access denied (phase 2).")
    exchange = one("\n".join(template(alert.decode()) for alert in alerts).encode())
    assert (exchange.uri, exchange.mark("uri"), exchange.time) == (b"/a?q=x", "recorded", SECOND)
    assert (rules(exchange), exchange.production.blocked) == (["10", "11"], True)


def test_wrapped_by_docker(one):
    text = nginx(10, 1).decode()
    assert rules(one(json.dumps({"log": text, "stream": "stderr"}).encode())) == ["10"]


@pytest.mark.parametrize("noise", [NGINX_NOISE, APACHE_NOISE])
def test_a_log_without_alerts_says_so(load, noise):
    with pytest.raises(WafsimError, match="no requests: it is a web server's error log without"):
        load(noise * 2, strict=True)


def test_alerts_in_an_unknown_form_are_named_as_the_cause(load):
    with pytest.raises(WafsimError, match="its alerts are not in the form"):
        load(nginx_line(b"\x1b[31m" + v3_alert()))


def test_an_access_log_wins_over_the_error_lines_in_it(load):
    quoting = LOG_LINE.replace(b"curl/8.0", coraza_alert().replace(b'"', b"\\x22"))
    assert load(NGINX_NOISE + nginx(10, 1) + LOG_LINE + quoting)[1].format == "access-log"
