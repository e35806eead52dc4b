import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wafsim.model.errors import WafsimError
from wafsim.model.exchange import Exchange, Expectation, Provenance, Response, header_part
from wafsim.model.production import Alert, Production
from wafsim.model.trace import exchange_from_json
from wafsim.model.trace_text import trace_text

MINIMAL = {"method": "GET", "uri": "/"}

data = st.binary(max_size=12) | st.text(max_size=12).map(str.encode)
headers = st.lists(st.tuples(data, data), max_size=3).map(tuple)
rule_ids = st.lists(st.text(max_size=6), max_size=3).map(tuple)
names = st.text(max_size=6)
alerts = st.lists(st.builds(Alert, names, data, data, data), max_size=2).map(tuple)
ports = st.none() | st.integers(0, 65535)
parts = st.frozensets(
    st.sampled_from(["time", "uri", "headers", "body", "response", "response.body"])
    | data.map(header_part),
    max_size=2,
)
exchanges = st.builds(
    Exchange,
    method=data,
    uri=data,
    version=data,
    headers=headers,
    body=data,
    response=st.none() | st.builds(Response, st.integers(0, 999), headers, data),
    id=st.text(max_size=6),
    time=st.none() | st.floats(0, 2**33),
    client=st.none() | st.text(max_size=6),
    client_port=ports,
    server=st.none() | st.text(max_size=6),
    server_port=ports,
    label=st.sampled_from([None, "benign", "attack"]),
    expect=st.none()
    | st.builds(Expectation, rule_ids, rule_ids, st.booleans(), st.none() | st.booleans()),
    production=st.none()
    | st.builds(Production, alerts, st.booleans(), st.booleans(), names, names),
    provenance=st.builds(Provenance, parts, parts, parts, parts),
)


def parse(**fields):
    return exchange_from_json(MINIMAL | fields)


@given(exchanges)
def test_round_trip_through_json_text(exchange):
    text = trace_text(exchange)
    assert json.dumps(json.loads(text)) == text
    assert exchange_from_json(json.loads(text)) == exchange


def test_written_form():
    exchange = Exchange(
        b"POST",
        b"/\xff",
        headers=((b"Host", b"a"),),
        body=b"qty=2",
        response=Response(201, body=b"\x89PNG"),
        provenance=Provenance(assumed=frozenset({"header:host"})),
    )
    assert json.loads(trace_text(exchange)) == {
        "method": "POST",
        "uri": "/\udcff",
        "version": "HTTP/1.1",
        "headers": [["Host", "a"]],
        "body": "qty=2",
        "response": {"status": 201, "headers": [], "body_base64": "iVBORw=="},
        "assumed": ["header:host"],
    }


def test_only_method_and_uri_are_required_and_nothing_is_added():
    assert parse(note="unknown keys are ignored") == Exchange(b"GET", b"/")


def test_null_is_a_key_left_out():
    keys = "id time client version headers body body_base64 response status label expect assumed"
    assert parse(**dict.fromkeys(keys.split())) == Exchange(b"GET", b"/")


def test_empty_version_is_kept():
    assert parse(version="").version == b""


@pytest.mark.parametrize("name", ["Host", "header:Host", "headers.Host", "HEADER:host"])
def test_spellings_of_a_header_part(name):
    assert parse(assumed=[name]).provenance.assumed == {"header:host"}


def test_integers_as_ids():
    exchange = parse(id=7, expect={"match": [942100], "no_match": 920350})
    assert (exchange.id, exchange.expect) == ("7", Expectation(("942100",), ("920350",)))


def test_numbers_in_other_spellings():
    exchange = parse(time="1.5", client_port=80.0, response={"status": "404"})
    assert (exchange.time, exchange.client_port, exchange.response.status) == (1.5, 80, 404)


def test_headers_as_an_object():
    exchange = parse(headers={"Content-Length": 0, "X-Tag": ["a", "b"], "Referer": None})
    assert exchange.headers == ((b"Content-Length", b"0"), (b"X-Tag", b"a"), (b"X-Tag", b"b"))


def test_bare_status_is_a_response_of_which_nothing_else_is_known():
    exchange = parse(status=404)
    assert exchange.response == Response(404)
    assert exchange.provenance.absent == {"response.headers", "response.body"}
    assert parse(status=404, response={"status": 500}).response == Response(500)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"uri": None}, '"uri" is missing'),
        ({"method": 1}, '"method" must be a string, not 1'),
        ({"uri": "\ud800"}, "lone surrogate"),
        ({"label": "good"}, '"label" must be "benign" or "attack", not "good"'),
        ({"expect": {"matches": []}}, '"isolated" or "blocked", not "matches"'),
        ({"expect": ["1"]}, '"expect" must be a JSON object'),
        ({"expect": {"match": [True]}}, "a rule id must be a string"),
        ({"headers": "Host: a"}, "list of [name, value] pairs"),
        ({"headers": [["Host"]]}, "a [name, value] pair, not a list of 1"),
        ({"body": {"a": 1}}, '"body" must be a string, not an object'),
        ({"body_base64": "@@"}, "not valid base64"),
        ({"body": "a", "body_base64": "YQ=="}, "not both"),
        ({"time": "noon"}, "seconds since 1970"),
        ({"time": 1766620800500}, "seconds since 1970"),
        ({"time": float("nan")}, "seconds since 1970"),
        ({"client_port": 70000}, "from 0 to 65535"),
        ({"response": {"status": "ok"}}, '"response.status" must be a whole number'),
        ({"assumed": [1]}, 'each of "assumed" must be a string'),
    ],
)
def test_wrong_values_name_their_cause(fields, cause):
    with pytest.raises(WafsimError) as raised:
        parse(**fields)
    assert cause in raised.value.cause


anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["status", "headers", "body", "match"]), inner)
    ),
    max_leaves=5,
)
KEYS = "id time client server_port uri headers body body_base64 response status label expect absent"


@given(st.sampled_from(KEYS.split()), anything)
def test_any_value_is_refused_or_can_be_written_again(key, value):
    try:
        exchange = parse(**{key: value})
    except WafsimError:
        return
    assert exchange_from_json(json.loads(trace_text(exchange))) == exchange
