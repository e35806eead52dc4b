import pytest

from tests.traffic.logs.samples import CADDY_RECORD
from tests.traffic.logs.support import header, json_lines


@pytest.fixture
def parse(load):
    def parse(**request):
        record = CADDY_RECORD | {"request": CADDY_RECORD["request"] | request}
        return load(json_lines(record))[0][0]

    return parse


@pytest.mark.parametrize("redacted", [[], ["REDACTED"]])
def test_a_redacted_cookie_is_no_value(parse, redacted):
    assert header(parse(headers={"Cookie": redacted}), "cookie") == (None, "absent")


def test_the_port_belongs_to_the_peer(parse):
    assert (parse().client_port, parse(client_ip="10.0.0.1").client_port) == (None, 5000)


def test_transfer_encoding(parse):
    assert header(parse(method="POST"), "transfer-encoding") == (b"chunked", "assumed")
    logged = parse(method="POST", transfer_encoding=["chunked"])
    assert header(logged, "transfer-encoding") == (b"chunked", "recorded")


def test_headers_that_a_filter_deleted_are_assumed(parse):
    assert (parse().mark("header:accept"), parse(headers=None).mark("header:accept")) == (
        "recorded",
        "assumed",
    )
