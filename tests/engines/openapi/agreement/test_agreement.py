"""Verdicts beside openapi-core's. `benchmarks/openapi.py --agreement` draws many more cases."""

import pytest
from hypothesis import settings

from tests import needs
from tests.engines.openapi.agreement.comparison import compare, written
from tests.engines.openapi.agreement.documents import PUBLIC, every_style, parsed, without_dialect
from tests.engines.openapi.agreement.oracle import Oracle
from tests.engines.openapi.support import (
    FORM,
    INTEGER,
    JSON,
    STRING,
    Gateway,
    document,
    record,
    request,
    taking,
)

DRAWS = settings().max_examples // 5


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_document_loads_and_verdicts_agree(name):
    path = needs.shared(f"public/openapi/{name}")
    tally = compare(path, parsed(path), DRAWS)
    assert tally.unexplained == []
    assert tally.accepted
    assert tally.rejected


def test_verdicts_agree_once_openapi_core_can_read_the_schemas(tmp_path):
    root = without_dialect(parsed(needs.shared("public/openapi/burgershop-3.1.yaml")))
    tally = compare(written(root, tmp_path), root, DRAWS)
    assert tally.accepted + tally.rejected == tally.cases > 4 * DRAWS


@pytest.mark.parametrize("version", ["3.0.3", "3.1.0"])
def test_verdicts_agree_in_every_style(version, tmp_path):
    root = every_style(version)
    tally = compare(written(root, tmp_path), root, max(DRAWS, len(root["paths"])))
    assert tally.unexplained == []
    assert tally.accepted > 30
    assert tally.rejected > 100


def _query(schema, **more):
    return {"parameters": [{"name": "n", "in": "query", "schema": schema, **more}]}


# What the generator does not draw: the operation, the request, and whether wafsim rejects it.
# openapi-core does the opposite.
OTHER_DIFFERENCES = {
    "checks only the first of a repeated parameter": (_query(INTEGER), "/?n=1&n=x", {}, "", True),
    "reads numbers as Python does": (_query(INTEGER), "/?n=1_000", {}, "", True),
    "takes NaN for JSON": (taking({"type": "number"}), "/", JSON, "NaN", True),
    "drops form fields that the schema does not declare": (
        taking(record(a=STRING) | {"additionalProperties": False}, FORM["Content-Type"]),
        *("/", FORM, "a=1&b=2", True),
    ),
    "takes 1.0 for no integer in 3.0": (taking(INTEGER), "/", JSON, "1.0", False),
    "validates a value that allowEmptyValue allows": (
        _query(INTEGER, allowEmptyValue=True),
        "/?n=",
        {},
        "",
        False,
    ),
    "needs the host to be a server's": ({}, "/", {"Host": "staging.example"}, "", False),
}


@pytest.mark.parametrize("reason", OTHER_DIFFERENCES)
def test_each_other_difference_is_real(reason, tmp_path):
    operation, uri, headers, body, is_rejected = OTHER_DIFFERENCES[reason]
    root = document({"/": {"post": operation}}, "3.0.3", servers=[{"url": "https://api.example"}])
    arguments = f"POST {uri}", {"Host": "api.example"} | headers, body
    assert Gateway(written(root, tmp_path)).outcome(*arguments).blocked == is_rejected
    assert bool(Oracle(root).errors(request(*arguments))) != is_rejected
