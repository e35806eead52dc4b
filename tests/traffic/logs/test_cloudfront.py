import pytest

from tests.traffic.logs.samples import CLOUDFRONT
from tests.traffic.logs.support import header


@pytest.mark.parametrize(
    ("logged", "sent"),
    [
        (b"q=a%2520b%252F", b"q=a%20b%2F"),
        (b"q=%3C%27%5B%C3%A9", "q=<'[é".encode()),
        (b"q=a%20b%2F%0A", b"q=a%20b%2F%0A"),
    ],
)
def test_only_its_own_encoding_is_undone_in_a_target(load, logged, sent):
    assert load(CLOUDFRONT.replace(b"b=1", logged))[0][0].uri == b"/a?" + sent


@pytest.mark.parametrize("logged", [b"a%20(%22b%22)", b"a%2520(%2522b%2522)"])
def test_an_agent_is_encoded_once_or_twice(load, logged):
    (exchange,), _ = load(CLOUDFRONT.replace(b"curl/8.0", logged))
    assert header(exchange, "user-agent") == (b'a ("b")', "recorded")


def test_a_dash_means_no_cookie_only_once_cookies_are_seen(load):
    with_cookie = CLOUDFRONT.replace(b"-\tHit\tid1", b"a=%2520;%20b=1\tHit\tid1")
    exchanges, _ = load(CLOUDFRONT + with_cookie + CLOUDFRONT)
    cookies = [header(exchange, "cookie") for exchange in exchanges]
    assert cookies == [(None, "absent"), (b"a=%20; b=1", "recorded"), (None, "recorded")]


def test_chosen_fields(load):
    (exchange,), recording = load(
        b"#Version: 1.0\n#Fields: cs-method x-edge-request-id cs-uri-stem cs-uri-query cs(Host) "
        b"x-forwarded-for\nPUT\tid1\t/a\t-\td1.cloudfront.net\t192.0.2.1,%2010.0.0.1\n"
    )
    assert (recording.format, exchange.method, exchange.id) == ("cloudfront", b"PUT", "id1")
    assert header(exchange, "x-forwarded-for") == (b"192.0.2.1, 10.0.0.1", "recorded")
    assert header(exchange, "host")[0] == b"d1.cloudfront.net"
