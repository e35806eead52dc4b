import json
import re

from tests.needs import PROJECT
from tests.support import summary_of, wafsim, write_rules, write_trace

SHOP = ("--engine", "openapi", "--rules", PROJECT / "rules/openapi")


def test_the_demo_document_has_the_two_flaws_that_it_names(tmp_path):
    hostile = write_trace(tmp_path / "hostile.jsonl", "/[bold]\x1b[2J")
    verdicts = tmp_path / "verdicts.jsonl"
    capture = PROJECT / "traces/demo-site.pcap"
    done = wafsim("replay", hostile, "--benign", capture, *SHOP, "--verdicts", verdicts)
    assert done.returncode == 0, done.stderr
    assert "Benign requests blocked: 4 of 116." in done.stdout
    assert re.search(r"Routing +Parameters +Parsing +Validation", done.stdout)
    assert re.search(r"checkout:body +3 +3 +body /city does not match", done.stdout)
    assert re.search(r"POST /account/avatar +path +1 +1 +1", done.stdout)
    assert re.search(r"GET /\[bold\]\\x1b\[2J +path", done.stdout)
    rows = [json.loads(line) for line in verdicts.read_text().splitlines()]
    assert sorted(row["http_status"] for row in rows if row["blocked"]) == [400] * 3 + [404] * 2


def test_an_access_log_has_no_false_positives_for_what_it_lacks(tmp_path):
    log = tmp_path / "access.log"
    line = '192.0.2.7 - - [25/Dec/2025:10:00:00 +0000] "{} HTTP/1.1" 200 5 "-" "Mozilla/5.0"\n'
    log.write_text("".join(map(line.format, ["POST /api/cart", "GET /account", "GET /products/x"])))
    summary = summary_of("replay", "--benign", log, *SHOP, "--no-cost")
    assert [row["rules"] for row in summary["blocked_requests"]] == [["showProduct:path.product"]]
    assert summary["openapi"]["split"] is None
    assert summary["openapi"]["not_checked"] == {
        "credentials that were not recorded": 2,
        "responses that were not recorded, or only by their status": 2,
        "request bodies that were not recorded, or cut off": 1,
    }
    assert "addToCart:body" in summary["nothing_to_inspect"]


def test_query_parameters_that_the_document_calls_secret_are_masked(tmp_path):
    word = {"name": "word", "in": "query", "schema": {"type": "string", "format": "password"}}
    count = {"name": "n", "in": "query", "schema": {"type": "integer"}}
    operation = {"parameters": [word, count], "security": [{"app": []}], "responses": {}}
    document = {
        "openapi": "3.1.0",
        "paths": {"/": {"get": operation}},
        "components": {
            "securitySchemes": {"app": {"type": "apiKey", "in": "query", "name": "app"}}
        },
    }
    rules = write_rules(tmp_path / "api.json", json.dumps(document))
    trace = write_trace(tmp_path / "t.jsonl", "/?app=one1&word=two2&n=x")
    summary = summary_of("replay", trace, "--rules", rules)
    assert summary["blocked_requests"][0]["uri"] == "/?app=***&word=***&n=x"
    assert "one1" not in json.dumps(summary)
