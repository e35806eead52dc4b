"""What holds for every kind of access log."""

import json
import random

import pytest

from tests.traffic.fuzzing import ROUNDS, count_exchanges, damaged
from tests.traffic.logs.samples import CADDY_RECORD, HAPROXY, LOGS, NGINX_RECORD, RECORDS
from tests.traffic.logs.support import TIME, header, json_lines
from tests.traffic.support import LOG_LINE, TRACE_LINE, skips
from wafsim.model.errors import WafsimError

each_log = pytest.mark.parametrize(("name", "log"), LOGS, ids=[name for name, _ in LOGS])
WRAPPERS = [
    lambda line: line,
    lambda line: b"\x1b[31m" + line.replace(b"GET", b"\x1b[m\x1b[KGET"),
    lambda line: b"Dec 25 05:10:04 web1 web[1]: " + line,
    lambda line: b"web-1  | 2026-12-25T05:10:04.000000000Z " + line,
    lambda line: json_lines({"log": line.decode(), "stream": "stdout", "time": "t"}),
]


def check(exchanges, count):
    assert len(exchanges) == count
    for exchange in exchanges:
        assert (exchange.method, exchange.uri, exchange.time) == (b"GET", b"/a?b=1", TIME)
        assert (exchange.client, exchange.response.status) == ("203.0.113.7", 200)
        assert header(exchange, "host") == (b"shop.example", "recorded")
        assert header(exchange, "user-agent") == (b"curl/8.0", "recorded")
        assert (exchange.mark("uri"), exchange.mark("body")) == ("recorded", "absent")


@each_log
def test_each_kind_reads_alike_in_each_wrapper(load, name, log):
    for wrap in WRAPPERS:
        exchanges, recording = load(b"".join(map(wrap, log.splitlines(True) * 2)), strict=True)
        assert recording.format == name
        check(exchanges, 2)
        assert all(gap.remedy for gap in recording.gaps)


@pytest.mark.parametrize("name", RECORDS)
def test_json_as_an_array_or_pretty_printed(load, name):
    records = [{"level": "info", "msg": "starting"}, *[RECORDS[name]] * 2]
    for text in (json.dumps(records), "".join(json.dumps(each, indent=2) for each in records)):
        exchanges, recording = load(text.encode(), strict=True)
        assert recording.format == name
        check(exchanges, 2)


@each_log
def test_bad_lines_are_skipped_with_their_position(load, name, log):
    lines = log.count(b"\n")
    content = log + b"junk\n" + log + log.splitlines()[-1][:50]
    exchanges, recording = load(content)
    assert (recording.format, len(exchanges)) == (name, 2)
    assert (skips(recording)[0][1], sum(skip.count for skip in recording.skips)) == (lines + 1, 2)
    with pytest.raises(WafsimError, match=f"input:{lines + 1}: "):
        load(content, strict=True)


def test_a_stray_line_does_not_decide_the_kind(load):
    exchanges, recording = load(HAPROXY + json_lines(NGINX_RECORD) + LOG_LINE * 2)
    assert (recording.format, len(exchanges)) == ("access-log", 2)
    assert load(json_lines(NGINX_RECORD) + TRACE_LINE)[1].format == "trace"


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (LOG_LINE, b"2026/12/25 05:10:04 [notice] 1#1: start worker processes"),
        (LOG_LINE, b"[Fri Dec 25 05:10:04.000000 2026] [core:notice] [pid 1] AH00094: x"),
        (LOG_LINE, b"2026-12-25T05:10:04Z INF Starting provider"),
        (HAPROXY, b"Server app/one is DOWN, reason: Layer4 timeout"),
        (HAPROXY, b"10.0.0.1:5 [25/Dec/2026:05:10:04.000] www/1: SSL handshake failure"),
        (HAPROXY, b"10.0.0.1:5 [25/Dec/2026:05:10:04.000] db db/one 1/0/9 20 -- 1/1/0/0/0 0/0"),
        (json_lines(CADDY_RECORD), b'{"level":"info","ts":1,"msg":"serving"}'),
        (json_lines(CADDY_RECORD), json_lines(CADDY_RECORD | {"logger": "http.log.error"})),
    ],
)
def test_the_servers_own_messages_are_only_counted(load, log, message):
    exchanges, recording = load(message + b"\n" + log, strict=True)
    assert len(exchanges) == 1
    assert any(note.endswith("not HTTP: 1.") for note in recording.notes)


@each_log
def test_damaged_logs(load, name, log):
    chance = random.Random(log)
    seeds = [b"".join(map(wrap, log.splitlines(True) * 2)) for wrap in WRAPPERS]
    contents = (damaged(chance.choice(seeds), chance) for _ in range(ROUNDS // 2))
    assert sum(count_exchanges(load, each, client_header="X-Forwarded-For") for each in contents)


@pytest.mark.parametrize("name", RECORDS)
def test_records_with_values_of_any_type(load, name):
    chance = random.Random(name)
    values = [None, True, -1, 1e999, 10**40, "", "-", "\ud800", "/", [], [[]], [1], {}, {"a": []}]

    def changed(value):
        if chance.random() < 0.12:
            return chance.choice(values)
        if isinstance(value, dict):
            return {key: changed(each) for key, each in value.items() if chance.random() < 0.95}
        return list(map(changed, value)) if isinstance(value, list) else value

    records = [RECORDS[name]] * 20 + [changed(RECORDS[name]) for _ in range(ROUNDS)]
    for content in (json_lines(*records), json.dumps(records).encode()):
        assert count_exchanges(load, content) > 20
