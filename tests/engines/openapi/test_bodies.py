import gzip
import json
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.engines.openapi.support import FORM, INTEGER, JSON, STRING, answer, array, record, ref
from wafsim.engines.openapi.limits import MAX_JSON_DEPTH
from wafsim.engines.openapi.wire import compression
from wafsim.engines.openapi.wire.errors import OverLimitError
from wafsim.engines.openapi.wire.json_text import parse_json

MULTIPART = {"Content-Type": 'multipart/form-data; charset=utf-8; Boundary="b;1"'}


@pytest.mark.parametrize(
    ("sent", "chosen"),
    [
        ("Application/JSON; charset=UTF-8", "application/json"),
        ("application/json;version=2", "application/json; version=2"),
        ("application/problem+json", "application/*+json"),
        ("text/plain", "text/plain"),
        ("text/csv", "text/*"),
    ],
)
def test_the_narrowest_content_type_is_chosen(gateway, sent, chosen):
    names = [
        "text/*",
        "application/json; version=2",
        "application/*+json",
        "application/json",
        "text/plain",
    ]
    content = {name: {"schema": {"const": name}} for name in names}
    api = gateway({"/": {"post": {"requestBody": {"content": content}}}})
    assert api.cause("POST /", {"Content-Type": sent}, "1") == f'body# is not "{chosen}"'


def test_missing_bodies_and_types(posting):
    api = posting(INTEGER)
    assert api.cause("POST /", JSON) == "body# is required"
    assert api.outcome("POST /", FORM, "1").http_status == 415
    assert api.cause("POST /", (), "1").startswith("body# has no Content-Type header, which must")


@pytest.mark.parametrize(
    ("body", "cause", "limit"),
    [
        (b'\xef\xbb\xbf ["\\ud83c\\udf75"]', None, None),
        (b'["\\ud800", {"\\uDC00": "\\\\ud800"}]', None, None),
        (b"[" * 200 + b"]" * 200, None, None),
        (b"[1,]", "is not valid JSON", None),
        (b"[] []", "is not valid JSON", None),
        (b'["\xff"]', "is not valid JSON: it is not UTF-8", None),
        (b"[NaN]", "is not valid JSON: it holds NaN or Infinity", None),
        (b"[-1e999]", "holds a number that is too large", "size of a JSON number"),
        (b"[" + b"9" * 5000 + b"]", "holds a number that is too large", "size of a JSON number"),
        (b"[" * 201 + b"]" * 201, "is nested more than 200 deep", "JSON depth"),
        (b"[" * 100_000, "is nested more than 200 deep", "JSON depth"),
    ],
    ids=range(11),
)
def test_hostile_json(posting, body, cause, limit):
    tree = {"items": ref("Tree"), "uniqueItems": True, "maxLength": 1, "propertyNames": ref("Tree")}
    api = posting(ref("Tree"), schemas={"Tree": tree})
    assert api.cause("POST /", JSON, body) == (cause and f"body# {cause}")
    assert [hit.kind for hit in api.outcome("POST /", JSON, body).limits] == [limit] * bool(limit)


@settings(max_examples=settings().max_examples // 4)
@given(st.lists(st.text('[]{}"\\a', max_size=6), min_size=1, max_size=4), st.integers(-2, 2))
def test_brackets_in_strings_do_not_count_as_depth(texts, excess):
    value = texts
    for level in range(MAX_JSON_DEPTH + excess - 1):
        text = texts[level % len(texts)]
        value = [text, [], value] if level % 2 else {text: value}
    data = json.dumps(value).encode()
    if excess > 0:
        with pytest.raises(OverLimitError):
            parse_json(data)
    else:
        assert parse_json(data) == value


ORDER = record(
    ["count"],
    count=INTEGER,
    tags=array(STRING),
    sizes=array(INTEGER),
    lines=array(record(["sku"], sku=STRING, gift={"type": "boolean"})),
    address={"anyOf": [record(["zip"], zip=INTEGER), {"enum": [""]}]},
    extra=record(n=INTEGER),
    point=record(x=INTEGER),
    photo={"type": "string", "format": "binary", "maxLength": 4},
    **{"topics[]": array(INTEGER)},
) | {"additionalProperties": False}
ENCODING = {
    "sizes": {"explode": False},
    "lines": {"style": "deepObject"},
    "address": {"style": "deepObject"},
    "point": {"style": "form"},
    "photo": {"contentType": "image/*, application/pdf"},
}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("tags=1&sizes=1,2&topics[]=3&address=&x=1", None),
        ('lines[0][sku]=1&lines[1][sku]=b&lines[1][gift]=true&address[zip]=5&extra={"n":1}', None),
        ("lines[][sku]=a&lines[][gift]=true&lines[][sku]=b", None),
        ("sizes=1,x", "/sizes/1 is not of type integer"),
        ("lines[0][gift]=true", "/lines/0/sku is required"),
        ("address[zip]=x", "/address/zip is not of type integer"),
        ('extra={"n":"1"}', "/extra/n is not of type integer"),
        ("x=y", "/point/x is not of type integer"),
        ("admin=1", "/admin is not allowed"),
        (
            "lines[0]=1&lines[0][sku]=a",
            "/lines is sent both as a value and with members in brackets",
        ),
    ],
)
def test_forms(posting, body, cause):
    api = posting(ORDER, media_type=FORM["Content-Type"], encoding=ENCODING)
    assert api.cause("POST /", FORM, f"count=1&{body}") == (cause and f"body#{cause}")


def part(name, content, headers=""):
    head = f'--b;1\r\ncontent-disposition: form-data; name="{name}"{headers}\r\n\r\n'
    return head.encode() + content + b"\r\n"


_PNG = '; filename="a.png"\r\nContent-Type: image/png'
_END = b"--b;1--\r\n"


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        (
            part("photo", b"\xff\r\n\xfe", _PNG) + part("tags", b"1") + part("tags", b"") + _END,
            None,
        ),
        (part("extra", b'{"n": 1}') + part("address[zip]", b"5") + _END, None),
        (part("lines", b'[{"sku": "a"}]', "\r\nContent-Type: application/json") + _END, None),
        (part("photo", "ééé".encode(), _PNG) + _END, "/photo is longer than 4"),
        (part("photo", b"", _PNG.replace("image", "text")) + _END, "/photo is not of the content"),
        (
            part("extra", b"{", "\r\nContent-Type: application/json") + _END,
            "/extra is not valid JSON",
        ),
        (b"--b;1\r\nA: b\r\n\r\nx\r\n" + _END, " is not valid multipart: a part has no name"),
        (b"", " is not valid multipart: its last boundary is missing"),
    ],
    ids=range(8),
)
def test_multipart(posting, rest, cause):
    api = posting(ORDER, media_type="multipart/form-data", encoding=ENCODING)
    found = api.cause("POST /", MULTIPART, part("count", b"1") + rest)
    assert found.startswith(f"body#{cause}") if cause else found is None


@pytest.mark.parametrize(
    ("content_type", "body", "fits"),
    [
        ("text/plain", "éé".encode(), True),
        ("text/plain; charset=utf-16", "éé".encode("utf-16"), True),
        ("text/plain; charset=latin-1", "éé".encode(), False),
        ("text/plain; charset=hex", b"\xff\xff", True),
        ("image/png", "éé".encode(), False),
    ],
)
def test_text_counts_characters_and_binary_bytes(posting, content_type, body, fits):
    api = posting(STRING | {"maxLength": 2}, media_type="*/*")
    assert api.outcome("POST /", {"Content-Type": content_type}, body).blocked != fits


def test_what_cannot_be_read_is_counted(posting):
    api = posting(record(["a"]), media_type="*/*")
    for headers in ({"Content-Type": "application/xml"}, JSON | {"Content-Encoding": "br"}):
        result = api.result("POST /", headers, "<a/>")
        assert not result.outcomes[0].blocked
        assert sum(name.startswith("unchecked:") for name in result.totals.figures) == 1


def test_compressed_bodies(posting, monkeypatch):
    api = posting(INTEGER)

    def cause(coding, body):
        return api.cause("POST /", JSON | {"Content-Encoding": coding}, body)

    assert cause("gzip", gzip.compress(b"1")) is None
    assert cause("deflate", zlib.compress(b"[]", wbits=-15)) == "body# is not of type integer"
    assert "is not compressed as" in cause("GZIP", gzip.compress(b"1")[:-3])
    monkeypatch.setattr(compression, "MAX_INFLATED_BYTES", 1000)
    assert "once decompressed" in cause("gzip", gzip.compress(b" " * 1000 + b"1"))


def _giving(value):
    return {"content": {"application/json": {"schema": {"const": value}}}}


RESPONSES = {
    "200": _giving(200) | {"headers": {"X-Left": {"required": True, "schema": INTEGER}}},
    "2xx": _giving(2),
    "404": {"description": "anything"},
}


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (answer(200, JSON | {"x-left": "1"}, "200"), None),
        (answer(201, JSON, "2"), None),
        (answer(204, JSON), None),
        (answer(201), None),
        (answer(404, FORM, "x"), None),
        (answer(200, JSON, "200"), "header.X-Left# is required"),
        (answer(200, JSON | {"X-Left": "x"}, "200"), "header.X-Left# is not of type integer"),
        (answer(201, JSON, "200"), "body# is not 2"),
        (answer(201, JSON), "body# is not valid JSON"),
        (answer(201, FORM, "2"), "body# is not of the content type application/json"),
        (answer(500, JSON, "2"), "status# is 500, which is not declared"),
    ],
)
def test_responses(gateway, response, cause):
    api = gateway({"/": {"get": {"responses": RESPONSES}}})
    assert api.cause("GET /", response=response) == (cause and f"response.{cause}")
    assert api.outcome("GET /", response=response).http_status == (cause and 502)


def test_a_response_is_not_held_to_what_it_cannot_have(gateway):
    operation = {"responses": {"default": _giving(0)}}
    required = {"parameters": [{"name": "a", "in": "query", "required": True}]}
    api = gateway({"/": {"head": operation, "put": operation, "get": operation | required}})
    assert api.cause("HEAD /", response=answer(500, JSON)) is None
    assert api.cause("PUT /", response=answer(500, JSON, "1")) == "response.body# is not 0"
    assert api.cause("GET /", response=answer(500, JSON, "1")) == "query.a# is required"


@pytest.mark.parametrize(
    "headers", [{}, JSON | {"Content-Encoding": "gzip"}, [*JSON.items(), *JSON.items()]]
)
def test_a_response_is_read_as_it_was_written_down(gateway, headers):
    content = {"text/plain": {}, "application/json": {"schema": INTEGER}}
    api = gateway({"/": {"get": {"responses": {"200": {"content": content}}}}})
    found = [api.cause("GET /", response=answer(200, headers, body)) for body in ("1", "[]")]
    assert found == [None, "response.body# is not of type integer"]
