import json

import pytest

from tests.engines.openapi.support import FORM, JSON, STRING, array, document, record, taking
from tests.support import write_trace
from wafsim import open_run, replay_traffic
from wafsim.analysis import openapi
from wafsim.analysis.openapi import path_pattern

ORDER = record(pins=array(STRING | {"maxLength": 4})) | {"additionalProperties": False}


def post(value, headers=JSON, **more):
    fields = {"method": "POST", "uri": "/orders?token=hunter2", "headers": list(headers.items())}
    return fields | {"body": json.dumps(value), "label": "benign"} | more


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A run file, and the summary of the fresh run."""
    folder = tmp_path_factory.mktemp("openapi")
    paths = {
        "/orders": {"post": taking(ORDER, "*/*") | {"operationId": "order"}},
        "/idle": {"get": {}},
    }
    (folder / "api.json").write_text(json.dumps(document(paths), indent=1))
    trace = write_trace(
        folder / "trace.jsonl",
        post({"pins": ["1234"]}),
        post({"pins": ["hunter2"]}, id="first"),
        post({"pins": ["1", "hunter2"]}),
        post({"pins": ["hunter2"]}, label="attack"),
        post({"pins": ["hunter2"]}, assumed=["header:content-type"]),
        post({"password": "hunter2"}, FORM),
        post({}, truncated=["body"]),
        {"uri": "/users/17?token=hunter2", "label": "benign", "status": 200},
        {"uri": "/users/18", "status": 404},
        "/orders",
    )
    out = folder / "run.wafsim"
    with replay_traffic(trace, folder / "api.json", engine="openapi", out=out) as result:
        return out, result.summary()


def test_a_saved_run_says_the_same(saved):
    with open_run(saved[0]) as result:
        assert result.summary() == saved[1]


def test_the_split_adds_up(saved):
    found, total = saved[1]["openapi"], saved[1]["cost"]["total_ns"]
    assert sum(found["split"].values()) == total
    assert sum(sum(row["split"].values()) for row in found["operations"]) == total
    assert {
        r["id"]: (r["endpoint"], r["requests"], r["rejected"]) for r in found["operations"]
    } == {
        "order": ("POST /orders", 7, 5),
        "unknown-path": (None, 2, 2),
        "unknown-method": (None, 1, 1),
    }
    assert found["declared_operations"] == 2
    assert found["not_checked"] == {"request bodies that were not recorded, or cut off": 1}


def test_rejections_are_grouped_by_cause(saved):
    first, second = saved[1]["openapi"]["rejections"]
    assert (first["rule"], first["subject"], first["reason"]) == (
        "order:body",
        "body",
        "is longer than 4",
    )
    assert (first["pointer"], first["other_pointers"]) == ("/pins/0", ["/pins/1"])
    assert first["schema_pointer"].endswith("/schema/properties/pins/items/maxLength")
    with open(first["file"]) as file:
        assert '"maxLength"' in file.readlines()[first["line"] - 1]
    assert (first["requests"], first["false_positives"], first["on_assumptions"]) == (4, 2, 1)
    assert first["example"] == {"id": "first", "method": "POST", "uri": "/orders?token=***"}
    assert (second["pointer"], second["requests"]) == ("/***", 1)


def test_values_show_only_on_request(saved):
    assert "hunter2" not in json.dumps(saved[1])
    with open_run(saved[0]) as result:
        assert result.summary(show_secrets=True)["openapi"]["rejections"][0]["value"] == "hunter2"


def test_missing_endpoints(saved):
    keys = ("method", "path", "lacks", "requests", "false_positives", "served")
    assert [tuple(map(row.get, keys)) for row in saved[1]["openapi"]["missing_endpoints"]] == [
        ("GET", "/users/{id}", "path", 2, 1, 1),
        ("GET", "/orders", "method", 1, 0, 0),
    ]


def test_what_finds_no_room_is_counted(saved, monkeypatch):
    monkeypatch.setattr(openapi, "MAX_GROUPS", 1)
    with open_run(saved[0]) as result:
        found = result.summary()["openapi"]
    assert (len(found["rejections"]), found["rejections_left_out"]) == (1, 1)
    assert (len(found["missing_endpoints"]), found["missing_endpoints_left_out"]) == (1, 1)


@pytest.mark.parametrize(
    ("uri", "pattern"),
    [
        ("/v2/oauth2/7/items?a=/1", "/v2/oauth2/{id}/items"),
        ("/u/3f2b8c1e-7d4a-4e0b-9c55-0a1b2c3d4e5f", "/u/{id}"),
        ("/c/cus_NffrFeUfNV2Hib/ann%40shop.example", "/c/{id}/{id}"),
        ("/img/104.mp4", "/img/{id}.mp4"),
        ("/.well-known/security.txt", "/.well-known/security.txt"),
        ("http://shop.example?x", "/"),
    ],
)
def test_ids_are_folded(uri, pattern):
    assert path_pattern(uri) == pattern
