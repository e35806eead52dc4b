import pytest

from tests.traffic.logs.samples import ALB
from tests.traffic.logs.support import header

URL = b"https://shop.example:443/a?b=1"


@pytest.mark.parametrize(
    ("url", "uri", "host", "port"),
    [
        (b"http://shop.example:80/?u=http://b/", b"/?u=http://b/", b"shop.example", 80),
        (rb"https://[::1]:8443/\x22#a", b'/"#a', b"[::1]:8443", 8443),
    ],
)
def test_the_url_becomes_a_path_and_a_host(load, url, uri, host, port):
    (exchange,), _ = load(ALB.replace(URL, url))
    assert (exchange.uri, exchange.server_port, exchange.id) == (uri, port, "Root=1-a")
    assert header(exchange, "host") == (host, "recorded")


@pytest.mark.parametrize("request_line", [b"- - - ", b"- http://a:80- -", b"GET http://a:80- -"])
def test_what_it_could_not_parse_is_skipped(load, request_line):
    exchanges, recording = load(ALB + ALB.replace(b"GET " + URL + b" HTTP/2.0", request_line))
    assert (len(exchanges), recording.skips[0].first.number) == (1, 2)


def test_agents(load):
    logged = b"-", rb"a\x22b", b"a" * 8192
    exchanges, _ = load(b"".join(ALB.replace(b"curl/8.0", agent) for agent in logged))
    agents = [header(exchange, "user-agent") for exchange in exchanges]
    assert agents == [(None, "recorded"), (b'a"b', "recorded"), (logged[2], "truncated")]
