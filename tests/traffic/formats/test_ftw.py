import base64
import json
import random

import pytest

from tests.support import wafsim, write_rules
from tests.traffic.fuzzing import ROUNDS, count_exchanges, damaged
from tests.traffic.support import request, skips
from wafsim.model.errors import WafsimError
from wafsim.model.exchange import Expectation, Response

SUITE = rb"""# Tests of the cart's rules
---
meta:
  author: shop
rule_id: 5001
tests:
  - test_id: 7
    stages:
      - input: &usual
          uri: "/cart?item=\x27"
          version: HTTP/1.0
          headers: &headers
            Host: shop.example
            X-Number: 010
            X-Empty:
        output:
          log:
            expect_ids: [5001]
  - stages:
      - input:
          <<: *usual
          uri: /
        output: {log: {no_expect_ids: [5001]}}
      - input:
          method: POST
          headers: *headers
          data: 'note={{ "ab" | repeat 2 }} c'
        output:
          status: 403
"""
OLD_SUITE = b"""  meta:
    enabled: true
  tests:
    - test_title: cart-1
      stages:
        - stage:
            input:
              method: POST
              stop_magic: true
              headers: {Content-Length: 4}
              data: ["a", "b"]
            output:
              log_contains: id "5001"
"""


def suite(given, expected=None):
    stage = {"input": given, "output": expected or {"status": 403}}
    return b"tests:\n- stages: " + json.dumps([stage]).encode()


def test_each_stage_is_a_request_with_go_ftws_name(load):
    exchanges, recording = load(SUITE, strict=True)
    assert [(each.id, each.position.number, each.expect) for each in exchanges] == [
        ("5001-7", 9, Expectation(("5001",))),
        ("5001-2.1", 20, Expectation(no_match=("5001",))),
        ("5001-2.2", 24, Expectation(blocked=True)),
    ]
    given = ((b"Host", b"shop.example"), (b"X-Number", b"010"), (b"X-Empty", b""))
    close, form = (b"Connection", b"close"), (b"Content-Type", b"application/x-www-form-urlencoded")
    assert [request(exchange) for exchange in exchanges] == [
        (b"GET", b"/cart?item='", b"HTTP/1.0", (*given, close), b""),
        (b"GET", b"/", b"HTTP/1.0", (*given, close), b""),
        (
            b"POST",
            b"/",
            b"HTTP/1.1",
            (*given, form, close, (b"Content-Length", b"11")),
            b"note=abab+c",
        ),
    ]
    assert (recording.format, recording.notes, recording.gaps) == ("go-ftw", [], [])


def test_the_older_layout(load):
    [exchange], _ = load(OLD_SUITE)
    assert (exchange.id, exchange.expect) == ("cart-1", Expectation(("5001",)))
    assert request(exchange) == (
        b"POST",
        b"/",
        b"HTTP/1.1",
        ((b"Content-Length", b"4"),),
        b"a\r\nb",
    )
    with pytest.raises(WafsimError, match="no enabled test"):
        load(OLD_SUITE.replace(b"enabled: true", b"enabled: false"))


@pytest.mark.parametrize(
    "save", [lambda text: text.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf".__add__]
)
def test_as_windows_saves_it(load, save):
    assert load(save(SUITE))[0] == load(SUITE)[0]


@pytest.mark.parametrize(
    ("given", "body"),
    [
        ({"data": "a=<b>&c d"}, b"a=%3Cb%3E&c+d"),
        ({"data": "a=<b>%20"}, b"a=<b>%20"),
        ({"data": "a=<b>", "autocomplete_headers": False}, b""),
        ({"data": "a=<b>", "stop_magic": True, "headers": {"Content-Length": 4}}, b"a=<b"),
        ({"data": "{\n}", "headers": {"Content-Type": "application/json"}}, b"{\n}"),
        ({"data": "-\n", "headers": {"content-type": "multipart/form-data; boundary=b"}}, b"-\r\n"),
        ({"data": "{{repeat 3 `x`}}"}, b"xxx"),
        ({"encoded_data": "/wA=", "headers": {"Content-Type": "image/png"}}, b"\xff\0"),
        (
            {
                "data": "1\r\na\r\n0\r\n\r\n",
                "headers": {"Transfer-Encoding": "chunked"},
                "stop_magic": True,
            },
            b"a",
        ),
    ],
)
def test_bodies_are_what_go_ftw_sends(load, given, body):
    assert load(suite(given))[0][0].body == body


def test_raw_requests_ordered_headers_and_several_uris(load):
    raw = base64.b64encode(b"PUT /a b HTTP/1.1\r\nContent-Length: 1\r\n\r\nxy").decode()
    [exchange], _ = load(suite({"encoded_request": raw, "uri": "/ignored"}))
    assert request(exchange) == (b"PUT", b"/a b", b"HTTP/1.1", ((b"Content-Length", b"1"),), b"x")
    twice = [{"name": "A", "value": "1"}, {"name": "A", "value": "2"}]
    exchanges, _ = load(suite({"uris": ["/a", "/b"], "ordered_headers": twice, "stop_magic": True}))
    assert [(each.id, each.uri, each.headers) for each in exchanges] == [
        (f"input-1.{n}", uri, ((b"A", b"1"), (b"A", b"2"))) for n, uri in ((1, b"/a"), (2, b"/b"))
    ]


def test_the_backend_answers_what_the_test_asks_for(load):
    wanted = {"status": 500, "headers": {"Content-Type": "text/html"}, "body": "SQL error"}
    reflected = {
        "method": "POST",
        "uri": "/reflect",
        "data": json.dumps(wanted),
        "headers": {"Content-Type": "application/json"},
    }
    for given in (reflected, {"response": wanted}):
        [exchange], _ = load(suite(given))
        assert exchange.response == Response(500, ((b"Content-Type", b"text/html"),), b"SQL error")


@pytest.mark.parametrize(
    ("output", "expectation", "remark"),
    [
        ({"no_log_contains": '\\[id "12"\\]'}, Expectation(no_match=("12",)), ""),
        ({"log": {"expect_ids": [1]}, "isolated": True}, Expectation(("1",), isolated=True), ""),
        ({"status": [200]}, Expectation(blocked=False), ""),
        ({"status": 200, "log": {"expect_ids": [1]}}, Expectation(("1",)), "only the rule ids"),
        ({"log": {"expect_ids": [1], "match_regex": "ARGS"}}, Expectation(("1",)), "only the rule"),
        ({"log": {"match_regex": "found within"}}, None, "NOT CHECKED"),
        ({"status": 400, "log": {"no_expect_ids": [1]}}, None, "NOT CHECKED"),
        ({"expect_error": True}, None, "NOT CHECKED"),
    ],
)
def test_what_needs_a_server_is_not_counted_as_passed(load, output, expectation, remark):
    [exchange], recording = load(suite({}, output))
    remarks = " ".join(recording.notes + recording.warnings)
    assert (exchange.expect, bool(remarks)) == (expectation, bool(remark))
    assert remark in remarks


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (suite({}, {"log": {"expect_id": [1]}}), '"log" has the unknown key "expect_id"'),
        (suite({"url": "/"}), '"input" has the unknown key "url"'),
        (suite({}, {"log": {"expect_ids": ["a"]}}), "must be a list of rule ids"),
        (suite({"uri": ["/"]}), '"uri" must be a string'),
        (suite({"data": "{{ randAlpha 3 }}"}), "a template other than"),
        (suite({"data": '{{ "ab" | repeat 999999999 }}'}), "gives over 16 MiB"),
        (suite({"encoded_request": "!"}), "not valid base64"),
        (suite({"follow_redirect": True}), "needs a server"),
        (b"tests:\n- stages: [\n\t: ]]", "the YAML cannot be read from here on"),
        (b"tests:\n- stages: " + b"[" * 60 + b"]" * 60, "nested more than 50 deep"),
        (b"tests:\n- stages: " + b"[" * 100_000, "nest"),
        (b"tests:\n- stages: *nowhere", "names no anchor"),
        (b"tests:\n- stages: \xff", "is not UTF-8"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_test_is_named_with_its_line(load, content, cause):
    with pytest.raises(WafsimError, match=cause) as error:
        load(content)
    assert error.value.position.number >= 1


def test_aliases_cannot_multiply_a_file(load):
    levels = [b"a0: &a0 [x, x]"] + [
        b"a%d: &a%d [*a%d, *a%d]" % (n + 1, n + 1, n, n) for n in range(60)
    ]
    with pytest.raises(WafsimError, match="aliases stand for"):
        load(b"\n".join([*levels, suite({})]))


def test_tests_before_the_damage_are_kept(load):
    exchanges, recording = load(SUITE + b'  - stages: "unclosed\n')
    assert len(exchanges) == 3
    assert [line for _, line, _ in skips(recording)] == [31]


def test_a_suite_passes_or_fails_its_rules(tmp_path):
    (tmp_path / "5001.yaml").write_bytes(
        SUITE
        + b"---\n"
        + suite({"uri": "/?a='"}, {"log": {"expect_ids": [5001]}, "isolated": True})
    )
    quote = 'SecRule ARGS "@contains \'" "id:5001,phase:2,pass,log"\n'
    note = 'SecRule ARGS:note "@streq abab c" "id:5002,phase:2,deny,log"\n'
    every = 'SecRule REQUEST_URI "@rx ." "id:5003,phase:1,pass,log"\n'
    for rules, failures in (
        (quote + note, []),
        (quote, [{"id": "5001-2.2", "missing": ["(block)"], "unexpected": []}]),
        (quote + note + every, [{"id": "5001-3", "missing": [], "unexpected": ["5003"]}]),
    ):
        rule_file = write_rules(tmp_path / "rules.conf", rules)
        options = "--engine", "native", "--no-cost", "--format", "json"
        done = wafsim("replay", tmp_path / "5001.yaml", "--rules", rule_file, *options)
        assert json.loads(done.stdout)["expectations"]["failures"] == failures
        assert done.returncode == bool(failures)


def test_damaged_suites(load):
    chance = random.Random(1)
    seeds = [SUITE, OLD_SUITE, suite({"uri": "/reflect", "method": "POST", "data": '{"status":1}'})]
    assert sum(count_exchanges(load, damaged(chance.choice(seeds), chance)) for _ in range(ROUNDS))
