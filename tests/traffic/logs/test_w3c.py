import pytest

from tests.traffic.logs.samples import IIS, IIS_ROW
from tests.traffic.logs.support import TIME, header
from wafsim.model.errors import WafsimError


@pytest.mark.parametrize(
    ("logged", "uri", "mark"),
    [
        (b"/a;b,c q=a+b%20", b"/a;b,c?q=a+b%20", "recorded"),
        ("/my+café -".encode(), b"/my%20caf%C3%A9", "assumed"),
        (b"/100%/%2e -", b"/100%25/%2e", "assumed"),
        (b"/a.asp id=1|12|80040e14|Syntax_error", b"/a.asp?id=1", "recorded"),
        (b'/a "b', b'/a?"b', "recorded"),
    ],
)
def test_targets(load, logged, uri, mark):
    (exchange,), _ = load(IIS.replace(b"/a b=1", logged))
    assert (exchange.uri, exchange.mark("uri"), exchange.mark("version")) == (uri, mark, "assumed")


def test_fields_change_and_plus_is_a_space_where_it_can_be(load):
    more = (
        b"#Fields: cs(Cookie) cs-uri-stem cs-uri-query cs(Referer) cs(User-Agent) cs-version\n"
        b"a=b+c;+d=e /b - http://s/?q=a+b Bot/1+(x;++http://s/) HTTP/1.0\n"
    )
    (_, second), _ = load(IIS + more)
    assert header(second, "cookie") == (b"a=b+c; d=e", "recorded")
    assert header(second, "referer")[0] == b"http://s/?q=a+b"
    assert header(second, "user-agent")[0] == b"Bot/1 (x; +http://s/)"
    assert (second.version, second.mark("method")) == (b"HTTP/1.0", "assumed")


def test_another_program_quotes_and_logs_the_path_as_sent(load):
    (exchange,), _ = load(
        b"#Software: Proxy\n#Fields: date-local time-local cs-method cs-uri-stem cs(User-Agent)\n"
        b'2026-12-25 05:10:04 GET /a+b "x+y ""z"""'
    )
    assert (exchange.uri, exchange.mark("uri")) == (b"/a+b", "truncated")
    assert header(exchange, "user-agent")[0] == b'x+y "z"'
    assert (exchange.time, exchange.mark("time")) == (TIME, "assumed")


def test_shifted_columns_are_not_read(load):
    _, recording = load(IIS + IIS_ROW.replace(b"/a", b"/a b"))
    assert [skip.reason for skip in recording.skips] == [
        "the line has more values than #Fields names"
    ]


def test_rows_without_their_heading_say_so(load):
    with pytest.raises(WafsimError, match="no #Fields line"):
        load(b"2026-12-25 05:10:04 10.0.0.2 GET /a - 80 - 203.0.113.7 curl/8.0 - 200 0 0 1")


def test_a_custom_column_can_be_the_client_header(load):
    log = IIS.replace(b"sc-status", b"sc-status OriginalIP").replace(
        b" 200", b" 200 192.0.2.1,+::1"
    )
    assert load(log, client_header="originalip")[0][0].client == "192.0.2.1"
