"""What a recording does not hold is not checked, or cannot be a false positive."""

from dataclasses import replace

import pytest

from tests.engines.openapi.support import FORM, INTEGER, JSON, answer, request, taking
from wafsim.engines.protocol import Heartbeat
from wafsim.model.production import Production

LOGGED = {"absent": ["headers", "body", "response.headers", "response.body"]}


@pytest.fixture
def api(gateway):
    def needing(location):
        return {
            "get": {
                "parameters": [{"name": "n", "in": location, "required": True, "schema": INTEGER}]
            }
        }

    response = taking(INTEGER)["requestBody"] | {"headers": {"n": {"required": True}}}
    paths = {f"/{location}": needing(location) for location in ("query", "header", "cookie")}
    paths |= {
        "/path/{n}": needing("path"),
        "/body": {"post": taking(INTEGER)},
        "/key": {"get": {"security": [{"key": []}]}},
        "/answer": {"get": {"responses": {"200": response}}},
    }
    return gateway(
        paths, components={"securitySchemes": {"key": {"type": "http", "scheme": "basic"}}}
    )


@pytest.mark.parametrize(
    ("arguments", "marks", "unchecked"),
    [
        (["GET /header"], LOGGED, "headers"),
        (["GET /header", {"N": "x"}], {"assumed": ["header:n"]}, "headers"),
        (["GET /cookie"], LOGGED, "cookies"),
        (["GET /key"], LOGGED, "credentials"),
        (["GET /query?m=1"], {"truncated": ["uri"]}, "query parameters"),
        (["POST /body"], LOGGED, "request bodies that"),
        (["POST /body", JSON, "[1"], {"truncated": ["body"]}, "request bodies that"),
        (["POST /body", FORM, "1"], {"assumed": ["header:content-type"]}, "request bodies whose"),
        (["GET /answer", (), "", answer(499)], LOGGED, "responses"),
        (
            ["GET /answer", (), "", answer(200, JSON, "1")],
            {"absent": ["response.headers"]},
            "response headers",
        ),
        (
            ["GET /answer", (), "", answer(200, JSON | {"n": ""}, "[")],
            {"truncated": ["response.body"]},
            "response bodies",
        ),
    ],
)
def test_what_was_not_recorded_is_counted_and_not_checked(api, arguments, marks, unchecked):
    assert api.outcome(*arguments).blocked
    result = api.result(*arguments, **marks)
    assert not result.outcomes[0].matches
    assert any(name.startswith(f"unchecked:{unchecked}") for name in result.totals.figures)


@pytest.mark.parametrize(
    ("arguments", "marks", "evidence"),
    [
        (["GET /query?n=x"], LOGGED, "recorded"),
        (["GET /header", {"N": "x"}], LOGGED, "recorded"),
        (["GET /header"], LOGGED | {"recorded": ["header:n"]}, "recorded"),
        (["POST /body", FORM | {"Content-Length": "5"}], LOGGED, "recorded"),
        (["GET /path/x?a"], {"truncated": ["uri"]}, "recorded"),
        (["GET /path/x"], {"truncated": ["uri"]}, "truncated"),
        (["GET /que"], {"truncated": ["uri"]}, "truncated"),
        (["GET /body"], {"assumed": ["method"]}, "assumed"),
        (["POST /body", JSON, "[]"], {"assumed": ["header:content-type"]}, "assumed"),
    ],
)
def test_a_rejection_carries_the_mark_of_what_it_rests_on(api, arguments, marks, evidence):
    assert [match.evidence for match in api.outcome(*arguments, **marks).matches] == [evidence]


def test_no_response_and_a_firewalls_own_are_not_checked(api):
    refused = request("GET /answer", response=answer(403, FORM, "no"))
    batch = [request("GET /answer"), replace(refused, production=Production(blocked=True)), refused]
    outcomes = api.engine.run(batch, False, Heartbeat()).outcomes
    assert [outcome.blocked for outcome in outcomes] == [False, False, True]
