from tests.traffic.logs.samples import CLOUDFLARE_RECORD
from tests.traffic.logs.support import TIME, header, json_lines


def test_custom_fields(load):
    more = {"RequestHeaders": {"accept": "*/*"}, "Cookies": {"a": "1", "b": "2"}, "RayID": "r1"}
    (exchange,), _ = load(json_lines(CLOUDFLARE_RECORD | more | {"ClientRequestReferer": ""}))
    assert header(exchange, "accept") == (b"*/*", "recorded")
    assert header(exchange, "cookie") == (b"a=1; b=2", "truncated")
    assert (header(exchange, "referer"), exchange.id) == ((None, "recorded"), "r1")


def test_a_firewall_event(load):
    event = {"ClientRequestMethod": "PUT", "ClientRequestPath": "/a", "ClientRequestQuery": "?b"}
    (exchange,), _ = load(json_lines(event | {"Datetime": "2026-12-25T05:10:04Z"}))
    assert (exchange.method, exchange.uri, exchange.time) == (b"PUT", b"/a?b", TIME)
