"""Real servers' logs against their manifests, and against what was really sent."""

import pytest

from tests.needs import shared
from tests.traffic.support import manifest, read, request, truth
from wafsim.model.exchange import find_header

FORMATS = {
    **dict.fromkeys(
        ["combined", "common", "vhost-combined", "ingress-nginx", "traefik-clf"], "access-log"
    ),
    **{name: name for name in ("nginx-json", "traefik-json", "envoy", "haproxy", "w3c")},
    "caddy-json": "caddy",
    "cloudfront": "cloudfront",
    "aws-alb": "aws-elb",
    "aws-elb": "aws-elb",
    "aws-waf-json": "aws-waf",
    "cloudflare-json": "cloudflare",
}
# Lines without a request, and one from a plugin.
SKIPPED = {"nginx-forwarded-lists.log": 1, "apache-common.log": 1, "traefik-json.log": 1}
COMBINED = ["user-agent", "referer"]
JSON = [*COMBINED, "host", "cookie", "x-forwarded-for", "content-type", "content-length"]


def test_other_peoples_logs_give_their_count_and_first_request():
    entries = [entry for entry in manifest("public").values() if entry["format"] in FORMATS]
    assert {entry["format"] for entry in entries} == set(FORMATS)
    for entry in entries:
        path = shared(f"public/{entry['file']}")
        exchanges, recording = read(path)
        assert (recording.format, len(exchanges)) == (FORMATS[entry["format"]], entry["requests"])
        assert sum(skip.count for skip in recording.skips) == SKIPPED.get(path.name, 0), path
        first, expected = exchanges[0], entry["first"]
        assert (first.method.decode(), first.uri.decode()) == (expected["method"], expected["uri"])
        if "url" in expected:
            assert f"//{find_header(first.headers, b'host').decode()}" in expected["url"]
        assert all(exchange.time for exchange in exchanges), path


@pytest.mark.parametrize(
    ("name", "held"),
    [
        ("apache-common", []),
        ("apache-combined", COMBINED),
        ("nginx-combined", COMBINED),
        ("apache-vhost_combined", [*COMBINED, "host"]),
        ("nginx-json", JSON),
        ("nginx-json-128k-buffer", JSON),
    ],
)
def test_recordings_give_each_field_that_they_hold(name, held):
    exchanges, recording = read(shared(f"recordings/access/{name}.log"))
    assert len(exchanges) == manifest("recordings")[f"access/{name}.log"]["requests"]
    assert recording.skips == []
    for number, (exchange, (expected, status)) in enumerate(
        zip(exchanges, truth(), strict=True), 1
    ):
        assert (request(exchange)[:3], exchange.response.status) == (expected[:3], status)
        for header in JSON:
            assert (exchange.mark(f"header:{header}") == "recorded") == (header in held)
        for header in held:
            sent = find_header(expected[3], header.encode())
            if header == "content-length" and find_header(expected[3], b"transfer-encoding"):
                sent = b"%d" % len(expected[4])  # nginx logs the length that it counted.
            assert find_header(exchange.headers, header.encode()) == sent
        body = (expected[4], "recorded") if held == JSON else (b"", "absent")
        if (name, number) == ("nginx-json", 38):
            body = (b"", "truncated")
        assert (exchange.body, exchange.mark("body")) == body


@pytest.mark.parametrize(
    ("name", "log_format"),
    [
        ("apache-common", "common"),
        (
            "apache-vhost_combined",
            r"%v:%p %h %l %u %t \"%r\" %>s %O \"%{Referer}i\" \"%{User-Agent}i\"",
        ),
        (
            "nginx-combined",
            '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
            '"$http_referer" "$http_user_agent"',
        ),
    ],
)
def test_a_recordings_own_format_string_changes_nothing(name, log_format):
    def facts(exchange):
        ends = exchange.client, exchange.server_port, exchange.time, exchange.response
        return request(exchange)[:3], sorted(exchange.headers), exchange.provenance, ends

    path = shared(f"recordings/access/{name}.log")
    exchanges, recording = read(path, log_format=log_format)
    assert recording.format == "custom-log"
    assert list(map(facts, exchanges)) == list(map(facts, read(path)[0]))
