import json

import pytest

from wafsim.model.errors import WafsimError


def trace(*headers, **fields):
    line = {"method": "GET", "uri": "/", "client": "10.0.0.9", "client_port": 7, "headers": headers}
    return json.dumps(line | fields).encode()


@pytest.mark.parametrize(
    ("value", "client"),
    [
        ("203.0.113.7", "203.0.113.7"),
        ("203.0.113.7, 198.51.100.2", "203.0.113.7"),
        ("127.0.0.1,203.0.113.7 , 10.0.0.1", "203.0.113.7"),
        ("192.168.1.5, 10.0.0.1", "192.168.1.5"),
        ("unknown, ' or 1=1, 203.0.113.7:4711", "203.0.113.7"),
        ("[2001:DB8::1]:443", "2001:db8::1"),
        ("2001:db8::1", "2001:db8::1"),
        ("2001:db8:0:0:0:0:0:1:46532", "2001:db8::1"),
        ("::ffff:203.0.113.7", "203.0.113.7"),
    ],
)
def test_the_client_is_the_first_public_address(load, value, client):
    [exchange], _ = load(trace(["x-forwarded-for", value]), client_header="X-Forwarded-For")
    assert (exchange.client, exchange.client_port) == (client, None)
    assert exchange.headers == ((b"x-forwarded-for", value.encode()),)


def test_with_the_proxies_known_a_forged_address_is_passed_over(load):
    headers = ["X-Forwarded-For", "192.0.2.66, 203.0.113.7"], ["X-Forwarded-For", "198.51.100.2"]
    options = {"client_header": "X-Forwarded-For", "trusted_proxies": ("198.51.100.0/24",)}
    [exchange], _ = load(trace(*headers), **options)
    assert exchange.client == "203.0.113.7"


def test_the_standard_header_is_read_by_its_parameters(load):
    value = 'by=192.0.2.1;For="[2001:db8::7]:4711";proto=https, for=198.51.100.2'
    content = trace(["Forwarded", value], assumed=["client"])
    [exchange], _ = load(content, client_header="forwarded")
    assert (exchange.client, exchange.mark("client")) == ("2001:db8::7", "recorded")


def test_a_request_without_the_header_keeps_its_client_and_is_counted(load):
    [exchange], recording = load(trace(["X-Real-IP", "nonsense"]), client_header="X-Real-IP")
    assert (exchange.client, exchange.client_port) == ("10.0.0.9", 7)
    assert "no address in X-Real-IP, which keep the recorded client: 1." in recording.notes[0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"client_header": "a {b}"}, "takes a header's name"),
        ({"trusted_proxies": ("10.0.0.1",)}, "needs --client-header"),
        ({"client_header": "A", "trusted_proxies": ("cdn",)}, "takes an address or a range"),
    ],
)
def test_bad_options(load, options, cause):
    with pytest.raises(WafsimError, match=cause):
        load(trace(), **options)
