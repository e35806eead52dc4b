from tests.traffic.logs.samples import ENVOY, ENVOY_RECORD
from tests.traffic.logs.support import header, json_lines

ISTIO = (
    b'[2026-12-25T05:10:04.000Z] "%s" 503 UF,URX upstream_reset{a_b} - "TLS error: 1 2" 0 5 2 - '
    b'"-" "curl/8.0" "id1" "shop" "10.0.0.2:80" inbound|80|| 127.0.0.6:4 10.0.0.2:80 10.0.0.9:5000 '
    b"- default\n"
)


def test_nothing_is_escaped(load):
    odd = rb'a\x41" "b'
    (exchange,), _ = load(ENVOY.replace(b"curl/8.0", odd).replace(b"b=1", rb'"\n'))
    assert (exchange.uri, header(exchange, "user-agent")[0]) == (rb'/a?"\n', odd)
    assert header(exchange, "host")[0] == b"shop.example"


def test_without_a_peer_the_last_hop_is_assumed(load):
    (exchange,), _ = load(ENVOY.replace(b"203.0.113.7", b"192.0.2.1, [::1]:80"))
    assert (exchange.client, exchange.mark("client")) == ("::1", "assumed")


def test_istio_and_json_mixed_with_tcp_connections(load):
    tcp = ENVOY_RECORD | {"method": None, "path": None, "protocol": None}
    log = ISTIO % b"GET / HTTP/2" + ISTIO % b"- - -" + json_lines(tcp, ENVOY_RECORD)
    (text, record), _ = load(log, strict=True)
    assert (text.client, text.client_port, text.server_port) == ("10.0.0.9", 5000, 80)
    assert (text.id, text.response.status, record.uri) == ("id1", 503, b"/a?b=1")
    assert header(text, "x-forwarded-for") == (None, "recorded")
