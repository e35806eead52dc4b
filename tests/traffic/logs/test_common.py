import pytest

from tests.traffic.logs.support import header
from tests.traffic.support import LOG_LINE, skips
from wafsim.model.exchange import Response


@pytest.fixture
def parse(load):
    def parse(start=b"203.0.113.7 - -", request=b"GET / HTTP/1.1", end=b"200 5"):
        line = b'%s [25/Dec/2026:05:10:04 +0000] "%s" %s' % (start, request, end)
        (exchange,), _ = load(line)
        return exchange

    return parse


def test_a_combined_line(load):
    (exchange,), recording = load(LOG_LINE)
    assert (exchange.method, exchange.uri, exchange.version) == (b"GET", b"/a?b=1", b"HTTP/1.1")
    assert (exchange.client, exchange.time) == ("203.0.113.7", 1798175404)
    assert exchange.response == Response(200)
    assert header(exchange, "user-agent") == (b"curl/8.0", "recorded")
    assert header(exchange, "referer") == (b"http://shop.example/", "recorded")
    assert header(exchange, "cookie") == (None, "absent")
    assumed = {"host", "accept", "accept-language", "accept-encoding", "connection"}
    assert exchange.provenance.assumed == {f"header:{name}" for name in assumed}
    assert all(header(exchange, name)[0] for name in assumed)
    assert exchange.provenance.absent == {"headers", "body", "response.headers", "response.body"}
    assert recording.notes[0].endswith(
        "Host, Accept, Accept-Language, Accept-Encoding, Connection."
    )


def test_a_dash_is_known_not_to_have_been_sent(parse):
    exchange = parse(end=b'200 5 "-" "-"')
    assert header(exchange, "user-agent") == header(exchange, "referer") == (None, "recorded")


@pytest.mark.parametrize("end", [b"200 -", b"200 5 1234", b'200 5 "10.0.0.1"', b'200 5 "http://cu'])
def test_without_the_field_an_agent_is_assumed(parse, end):
    exchange = parse(end=end)
    assert header(exchange, "user-agent")[1] == "assumed"
    assert header(exchange, "referer") == (None, "absent")


@pytest.mark.parametrize(
    ("end", "agent"),
    [
        (b'"-" "a b" "10.0.0.1" rt=0.1 [up] "x', (b"a b", "recorded")),
        (b'"-" ""', (b"", "recorded")),
        (b'"-" "a \\" b\\\\"', (b'a " b\\', "recorded")),
        (b'"-" "a ("b" c)" "-"', (b'a ("b" c)', "recorded")),
        (b'"-" "Mozilla/5.0 (cu', (b"Mozilla/5.0 (cu", "truncated")),
    ],
)
def test_user_agents(parse, end, agent):
    assert header(parse(end=b"200 5 " + end), "user-agent") == agent


def test_host_comes_from_the_uri_before_the_virtual_host(parse):
    start = b"shop.example:8443 203.0.113.7 - -"
    assert header(parse(start), "host") == (b"shop.example", "recorded")
    proxied = parse(start, b"GET http://me@other.example:81/a HTTP/1.1")
    assert header(proxied, "host") == (b"other.example:81", "recorded")
    assert proxied.uri == b"http://me@other.example:81/a"


def test_headers_that_depend_on_the_request(parse):
    assert header(parse(request=b"PUT / HTTP/1.1"), "content-length") == (b"0", "assumed")
    assert header(parse(), "content-length") == (None, "absent")
    assert header(parse(request=b"GET / HTTP/2.0"), "connection") == (None, "absent")


@pytest.mark.parametrize(
    ("line", "parts"),
    [
        (b"GET /a b  c HTTP/1.0", (b"GET", b"/a b  c", b"HTTP/1.0")),
        (b"GET /old", (b"GET", b"/old", b"")),
        (b"geti / JUNK/1.0", (b"geti", b"/", b"JUNK/1.0")),
        (b'GET /?q="a"] "b HTTP/1.1', (b"GET", b'/?q="a"] "b', b"HTTP/1.1")),
        (b'GET /\\" 404 1 x HTTP/1.1', (b"GET", b'/" 404 1 x', b"HTTP/1.1")),
    ],
)
def test_odd_requests_are_kept(parse, line, parts):
    exchange = parse(request=line)
    assert (exchange.method, exchange.uri, exchange.version) == parts
    assert exchange.response.status == 200


@pytest.mark.parametrize("status", [b"-", b"000", b"009"])
def test_no_status_is_no_response(parse, status):
    assert parse(end=status + b" 0").response is None


def test_lines_without_a_request_are_counted_by_reason(load):
    empty = [b"-", b"", b"\\x16\\x03\\x01 \\x02\\x00"]
    lines = [LOG_LINE.replace(b"GET /a?b=1 HTTP/1.1", request) for request in empty]
    exchanges, recording = load(b"".join([b"title\n", *lines, LOG_LINE, LOG_LINE[:60]]))
    assert len(exchanges) == 1
    assert [(number, count) for _, number, count in skips(recording)] == [(1, 1), (2, 3), (6, 1)]


def test_colours_from_grep_are_not_part_of_the_request(parse):
    assert parse(request=b"GET /\x1b[01;31m\x1b[Kadmin\x1b[m\x1b[K HTTP/1.1").uri == b"/admin"
    assert parse(request=b"GET /\\x1b[m HTTP/1.1").uri == b"/\x1b[m"


def test_an_unreadable_time_is_noted_not_guessed(load):
    (exchange,), recording = load(LOG_LINE.replace(b"Dec", b"Dez"))
    assert exchange.time is None
    assert "without a time" in recording.notes[-1]


@pytest.mark.parametrize(
    ("start", "end", "client"),
    [
        (b"192.0.2.1, 10.0.0.2, 10.0.0.1", b"", "192.0.2.1"),
        (b'"192.0.2.1" 10.0.0.1', b"", "192.0.2.1"),
        (b"10.0.0.1", b' "-" "a" "<forged>, 192.0.2.1"', "192.0.2.1"),
        (
            b"10.0.0.1",
            b' "-" "a" "shop.example" up="192.0.2.9:80" xff="2001:db8::1"',
            "2001:db8::1",
        ),
        (b"10.0.0.1", b' "-" "192.0.2.1" "-"', "10.0.0.1"),
    ],
)
def test_forwarded_addresses_are_the_client_header_if_one_is_named(load, start, end, client):
    line = b'%s - - [25/Dec/2026:05:10:04 +0000] "GET / HTTP/1.1" 200 5%s' % (start, end)
    assert load(line, client_header="X-Forwarded-For")[0][0].client == client
    (unasked,), _ = load(line)
    assert (unasked.client, header(unasked, "x-forwarded-for")) == ("10.0.0.1", (None, "absent"))


def test_ingress_nginx_gives_the_request_id(parse):
    tail = b'200 5 "-" "a" 90 0.001 [shop-web-80] [] 10.1.0.5:80, 10.1.0.6:80 0, 5 0.0 502, 200 '
    assert parse(end=tail + b"ab" * 16).id == "ab" * 16


def test_traefik_escapes_nothing_and_drops_headers_by_default(load):
    line = rb'::1 - - [25/Dec/2026:05:10:04 +0000] "GET /?\x41"\n HTTP/1.1" 200 5 "-" "%s" 7 '
    line += b'"web@docker" "http://10.0.0.2:80" 3ms\n'
    (dropped, kept, unsent), recording = load(line % b"-" + line % rb'a\t" "b\"' + line % b"-")
    assert kept.uri == rb'/?\x41"\n'
    assert header(kept, "user-agent") == (rb'a\t" "b"', "recorded")
    assert header(dropped, "user-agent")[1] == "assumed"
    assert header(unsent, "user-agent") == (None, "recorded")
    assert header(unsent, "referer") == (None, "absent")
    assert "Traefik" in recording.gaps[0].remedy
