from tests.traffic.logs.samples import TRAEFIK_RECORD
from tests.traffic.logs.support import header, json_lines


def test_kept_redacted_and_dropped_headers(load):
    more = {"request_Cookie": "REDACTED", "request_Referer": "r", "downstream_Server": "app"}
    (first, second), _ = load(json_lines(TRAEFIK_RECORD | more, TRAEFIK_RECORD))
    assert header(first, "cookie") == (None, "absent")
    assert first.response.headers == ((b"Server", b"app"),)
    assert header(second, "referer") == (None, "recorded")
    assert header(second, "accept")[1] == "assumed"


def test_a_client_host_from_a_proxy_is_its_header(load):
    log = json_lines(TRAEFIK_RECORD | {"ClientHost": "192.0.2.1,10.0.0.1"})
    (exchange,), _ = load(log)
    assert (exchange.client, exchange.client_port) == ("10.0.0.1", None)
    assert load(log, client_header="X-Forwarded-For")[0][0].client == "192.0.2.1"
