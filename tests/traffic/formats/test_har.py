import base64
import json
import random
from datetime import datetime

import pytest

from tests.needs import shared
from tests.traffic.fuzzing import ROUNDS, count_exchanges, damaged
from tests.traffic.support import manifest, read, request, skips
from wafsim.model.errors import WafsimError
from wafsim.model.exchange import find_header


def pairs(**named):
    return [{"name": name.replace("_", "-"), "value": value} for name, value in named.items()]


def entry(response=None, **fields):
    sent = {
        "method": "GET",
        "url": "https://shop.example/a?b=1#top",
        "httpVersion": "HTTP/1.1",
        "headers": pairs(Host="shop.example"),
    }
    answer = {"status": 200, "headers": pairs(Server="x"), "content": {"size": 2, "text": "ok"}}
    return {
        "startedDateTime": "2026-03-01T13:00:00.250+01:00",
        "request": sent | fields,
        "response": answer | (response or {}),
    }


def har(*entries, creator="test", indent=None):
    log = {"version": "1.2", "creator": {"name": creator}, "entries": entries, "comment": ""}
    return json.dumps({"log": log}, indent=indent).encode()


def posted(load, post, **headers):
    fields = {"method": "POST", "postData": post, "headers": pairs(Host="a", **headers)}
    return load(har(entry(**fields)))[0][0]


def test_each_browsers_export_gives_what_it_lists():
    names = [name for name, listed in manifest("public").items() if listed["format"] == "har"]
    assert names
    for name in names:
        path = shared(f"public/{name}")
        exchanges, recording = read(path, strict=True)
        assert recording.format == "har"
        entries = json.loads(path.read_bytes())["log"]["entries"]
        for exchange, listed in zip(exchanges, entries, strict=True):
            sent = listed["request"]
            host = find_header(exchange.headers, b"host")
            assert sent["url"].encode().endswith(b"//" + host + exchange.uri)
            headers = [(each["name"].encode(), each["value"].encode()) for each in sent["headers"]]
            assert {each for each in headers if each[0][:1] != b":"} <= set(exchange.headers)
            assert not any(name.startswith(b":") for name, _ in exchange.headers)
            assert exchange.body == sent.get("postData", {}).get("text", "").encode()
            assert exchange.response.status == listed["response"]["status"]
            assert exchange.time == datetime.fromisoformat(listed["startedDateTime"]).timestamp()


def test_an_entry_is_the_request_as_the_server_saw_it(load):
    [exchange], _ = load(har(entry() | {"serverIPAddress": "[::1]"}))
    assert request(exchange) == (b"GET", b"/a?b=1", b"HTTP/1.1", ((b"Host", b"shop.example"),), b"")
    assert (exchange.time, exchange.server, exchange.server_port) == (1772366400.25, "::1", 443)
    assert str(exchange.position).endswith("input, entry 1")
    assert (exchange.response.body, exchange.provenance.assumed) == (b"ok", set())


@pytest.mark.parametrize("version", ["h2", "http/2.0", "HTTP/2"])
def test_pseudo_headers_become_target_and_host(load, version):
    headers = pairs(**{":authority": "b.example", ":path": "/x/../y", ":method": "GET"}, accept="*")
    [exchange], _ = load(
        har(entry(httpVersion=version, headers=headers, cookies=pairs(a="1", b=2)))
    )
    assert (exchange.uri, exchange.version) == (b"/x/../y", b"HTTP/2.0")
    assert exchange.headers == (
        (b"host", b"b.example"),
        (b"accept", b"*"),
        (b"Cookie", b"a=1; b=2"),
    )


def test_a_cached_request_gets_the_headers_that_it_lacks_as_assumed(load):
    [exchange], recording = load(har(entry(httpVersion="", headers=[]), creator="WebInspector"))
    assert find_header(exchange.headers, b"host") == b"shop.example"
    marks = [exchange.mark(part) for part in ("version", "header:accept", "header:host", "headers")]
    assert marks == ["assumed", "assumed", "recorded", "absent"]
    assert "with sensitive data" in " ".join(recording.notes)
    assert "from its cache" in " ".join(recording.notes)


@pytest.mark.parametrize(
    ("post", "length", "body", "mark"),
    [
        ({"text": "é=1"}, 4, "é=1".encode(), "recorded"),
        ({"text": "\xff\xd8"}, 2, b"\xff\xd8", "recorded"),
        ({"text": "/9g=", "encoding": "base64"}, 2, b"\xff\xd8", "recorded"),
        ({"params": pairs(q="a b&c", n="1")}, 13, b"q=a+b%26c&n=1", "recorded"),
        ({"text": "--b"}, 9000, b"--b", "truncated"),
        ({"text": "\ufffd"}, 1, "\ufffd".encode(), "truncated"),
        ({}, 7, b"", "truncated"),
    ],
)
def test_a_body_is_checked_against_its_length(load, post, length, body, mark):
    exchange = posted(load, post, Content_Length=str(length))
    assert (exchange.body, exchange.mark("body")) == (body, mark)


def test_a_multipart_form_is_rebuilt_from_its_fields(load):
    params = [*pairs(a="1"), {"name": "f", "fileName": "x.png", "contentType": "image/png"}]
    exchange = posted(load, {"mimeType": "multipart/form-data; boundary=B", "params": params})
    assert exchange.body == (
        b'--B\r\nContent-Disposition: form-data; name="a"\r\n\r\n1\r\n--B\r\nContent-Disposition: '
        b'form-data; name="f"; filename="x.png"\r\nContent-Type: image/png\r\n\r\n\r\n--B--\r\n'
    )
    assert find_header(exchange.headers, b"content-length") == b"%d" % len(exchange.body)
    assert (exchange.mark("body"), exchange.mark("header:content-length")) == (
        "truncated",
        "assumed",
    )


def test_responses_are_as_a_waf_saw_them(load):
    image = {"text": base64.b64encode(b"\x89PNG").decode(), "encoding": "base64", "size": 4}
    headers = pairs(Content_Encoding="br", Set_Cookie="a=1\nb=2")
    answers = [{"content": image, "headers": headers}, {"status": "304"}, {"content": {"size": 9}}]
    exchanges, _ = load(har(*map(entry, [*answers, {"status": 0}])))
    assert exchanges[0].response.headers == ((b"Set-Cookie", b"a=1"), (b"Set-Cookie", b"b=2"))
    assert [
        (each.response and each.response.body, each.mark("response.body")) for each in exchanges
    ] == [
        (b"\x89PNG", "recorded"),
        (b"", "recorded"),
        (b"", "absent"),
        (None, "absent"),
    ]


def test_bad_entries_are_skipped_and_local_ones_counted(load):
    content = har(entry(url="data:image/png;base64,AA"), 7, {"request": {}}, entry())
    exchanges, recording = load(content)
    assert [exchange.position.number for exchange in exchanges] == [4]
    assert skips(recording) == [("the entry has no request with a method and a URL", 2, 2)]
    assert "were passed over: 1." in recording.notes[0]
    with pytest.raises(WafsimError, match="input, entry 2: the entry has no request"):
        load(content, strict=True)


@pytest.mark.parametrize("indent", [None, 2])
def test_a_file_that_is_cut_off_gives_its_whole_entries(load, indent):
    exchanges, recording = load(har(entry(), entry(), entry(), indent=indent)[:-100])
    assert len(exchanges) == 2
    assert [reason for reason, _, _ in skips(recording)] == ["the file is cut off inside its JSON"]


def test_an_empty_archive_says_so(load):
    with pytest.raises(WafsimError, match="the HAR file holds no request"):
        load(har())


def test_damaged_files(load):
    chance = random.Random(1)
    form = {"mimeType": "multipart/form-data; boundary=B", "params": pairs(a="1")}
    seed = har(entry(), entry(method="POST", postData=form, cookies=pairs(a="1")))
    assert sum(count_exchanges(load, damaged(seed, chance)) for _ in range(ROUNDS))


def test_values_of_the_wrong_type(load):
    chance = random.Random(2)

    def spoilt(value):
        if chance.random() < 0.06:
            return chance.choice([None, True, -1, 1e400, "", "\ud800", [], [[]], {}, {"text": []}])
        if isinstance(value, dict):
            return {key: spoilt(item) for key, item in value.items()}
        return [spoilt(item) for item in value] if isinstance(value, list) else value

    post = {"mimeType": "multipart/x; boundary=B", "params": pairs(a="1"), "encoding": "base64"}
    seed = entry(method="POST", postData=post, bodySize=3, cookies=pairs(a="1"))
    assert sum(count_exchanges(load, har(spoilt(seed))) for _ in range(ROUNDS))
