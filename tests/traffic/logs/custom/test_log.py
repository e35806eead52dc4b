import random

import pytest

from tests.traffic import wire
from tests.traffic.fuzzing import ROUNDS, count_exchanges, damaged
from tests.traffic.logs.samples import CADDY_RECORD, IIS
from tests.traffic.logs.support import TIME, header, json_lines, start
from tests.traffic.support import LOG_LINE, TRACE_LINE
from wafsim.model.errors import WafsimError

NGINX = '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
NGINX_TAIL = '"$http_referer" "$http_user_agent"'
APACHE = r"%h %l %u %t \"%r\" %>s %b \"%{Referer}i\" \"%{User-agent}i\""
SPELLINGS = [
    NGINX + NGINX_TAIL,
    f"'{NGINX}'\n    '{NGINX_TAIL}'",
    f"main '{NGINX}' '{NGINX_TAIL}';",
    f"log_format main escape=default '{NGINX}' # it's usual\n '{NGINX_TAIL}';",
    f"log_format short '$status $request';\nlog_format main '{NGINX}{NGINX_TAIL}';\naccess_log a;",
    '"' + (NGINX + NGINX_TAIL).replace('"', r"\"") + '"',
    APACHE,
    APACHE.replace("\\", "") + "\n",
    f'"{APACHE}" combined',
    f'  LogFormat "{APACHE[:12]}\\\n{APACHE[12:]}" combined',
    f'CustomLog "|/bin/rotate a" "{APACHE}" env=!quiet',
    "CustomLog ${APACHE_LOG_DIR}/access.log combined",
    "combined",
]


@pytest.mark.parametrize("log_format", SPELLINGS)
def test_a_format_however_it_is_pasted(load, log_format):
    for prefix in (b"", b"Dec 25 05:10:04 web1 nginx: "):
        (exchange,), recording = load(prefix + LOG_LINE, log_format=log_format)
        assert (recording.format, start(exchange)) == ("custom-log", b"GET /a?b=1 HTTP/1.1")
        assert (exchange.client, exchange.time) == ("203.0.113.7", TIME)
        assert header(exchange, "user-agent") == (b"curl/8.0", "recorded")


@pytest.mark.parametrize(
    ("log_format", "line"),
    [
        (
            "$time_iso8601 $remote_addr $request $http_user_agent",
            "2026-12-25T05:10:04+00:00 ::1 GET /a HTTP/1.1 a b",
        ),
        (
            "$remote_addr | $time_local | $request | $http_user_agent",
            "::1 | 25/Dec/2026:05:10:04 +0000 | GET /a HTTP/1.1 | a b",
        ),
        (
            "$msec,$remote_addr,$status,$request,$http_user_agent",
            f"{TIME}.000,::1,200,GET /a HTTP/1.1,a b",
        ),
        (
            "$msec $http_x_forwarded_for $remote_addr $http_user_agent $request_time "
            "$upstream_addr $request",
            f"{TIME} 10.0.0.1, 10.0.0.2 ::1 a b 0.1 x:1, y:2 : z:3 GET /a HTTP/1.1",
        ),
        (
            "t=$msec ua=$http_user_agent ip=$remote_addr m=$request_method "
            "u=$request_uri $dn $status",
            f"t={TIME} ua=a b ip=::1 m=GET u=/a CN=A B 200",
        ),
        (
            "$msec $remote_addr $request_method $http_host$uri?$args '$http_user_agent'",
            f"{TIME} ::1 GET s:81/a?- 'a b'",
        ),
        (
            "[%{%e %b %y %r %Z}t] %a %m %U%q %{User-Agent}i",
            "[25 Dec 26 05:10:04 AM UTC] ::1 GET /a a b",
        ),
        (
            "%{usec}t %a %{X}^ti %<s %r %{User-Agent}i",
            f"{TIME}000000 ::1 - 200 GET /a HTTP/1.1 a b",
        ),
    ],
)
def test_layouts_without_quotes(load, log_format, line):
    (exchange,), _ = load(line.encode(), log_format=log_format)
    assert (start(exchange), exchange.client) == (b"GET /a HTTP/1.1", "::1")
    assert (exchange.time, exchange.mark("time")) == (TIME, "recorded")
    assert header(exchange, "user-agent") == (b"a b", "recorded")


def test_a_path_alone_is_marked(load):
    (exchange,), recording = load(b"/a 200", log_format="$uri $status")
    marks = [exchange.mark(part) for part in ("method", "uri", "version")]
    assert marks == ["assumed", "truncated", "assumed"]
    assert any("without their query strings" in note for note in recording.notes)


@pytest.mark.parametrize(
    ("log_format", "cause"),
    [
        (' - [] ""', "single quotes"),
        ("$remote_addr $status", "cannot give a request"),
        ("%h %>s", "cannot give a request"),
        ("$request$http_referer", r"nothing between \$request and \$http_referer"),
        ("log_format a escape=xml '$request';", "escape=xml"),
        ("log_format a '$request;", "quote that is not closed"),
        ('LogFormat "%r', "quote that is not closed"),
        (r"%r\n%h", "line break"),
        (NGINX, r'input:1: .* after `.*" 200 5` the format ends, but the line has ` "http://shop'),
        ("$remote_addr [$time_local] $request", r"after `203.0.113.7 ` the format has `\[`, but"),
        (NGINX + NGINX_TAIL + " $request_time", "but the line ends"),
        ("$msec $request", r"the format has ` `, but the line has `.113.7"),
    ],
)
def test_a_format_that_cannot_work_is_one_error(load, log_format, cause):
    with pytest.raises(WafsimError, match=cause):
        load(LOG_LINE * 2, log_format=log_format)


def test_text_of_no_known_kind_is_held_against_the_format(load):
    with pytest.raises(WafsimError, match=r"at the start the format has `\$status`"):
        load(b"GET;/a;200\n", log_format="$status;$request_uri")


@pytest.mark.parametrize(
    ("content", "name", "warnings"),
    [
        (TRACE_LINE, "trace", 0),
        (b"GET / HTTP/1.1\nHost: shop.example\n\n", "raw-http", 0),
        (wire.pcap(wire.Flow().talk(wire.get(b"/"), wire.OK)), "pcap", 0),
        (json_lines(CADDY_RECORD), "caddy", 1),
        (IIS, "w3c", 1),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_that_describe_themselves_are_read_as_they_are(load, content, name, warnings):
    _, recording = load(content, log_format='$remote_addr "$request"')
    assert (recording.format, len(recording.warnings)) == (name, warnings)


@pytest.mark.parametrize("filler", [b" ", b"a ", b"1 ", b"a, ", b"\\", b" : "])
def test_a_hostile_line_does_not_hang(load, filler):
    log_format = "$a $remote_user $b $http_cookie $remote_addr $c $uri $d $status $e!"
    good = b"a u b c ::1 c /a d 200 e!\n"
    exchanges, recording = load(good + b"a " + filler * 10_000 + b"x", log_format=log_format)
    assert (len(exchanges), len(recording.skips)) == (1, 1)


def test_damaged_formats_and_lines(load):
    chance = random.Random(1)
    formats = [*SPELLINGS, '%h - - [%{%d/%b/%Y:%T %z}t] "%m %U%q %H" %s %{a}C']
    found = 0
    for _ in range(ROUNDS):
        log_format = chance.choice(formats)
        found += count_exchanges(load, damaged(LOG_LINE * 2, chance), log_format=log_format)
        log_format = damaged(log_format.encode(), chance).decode("utf-8", "surrogateescape")
        found += count_exchanges(load, LOG_LINE, log_format=log_format)
    assert found
