import gzip
import json

import pytest
from click.testing import CliRunner

from tests import needs
from tests.support import wafsim, write_rules, write_trace
from wafsim.cli.main import wafsim as command
from wafsim.runs import keepsakes

RULES = """
SecRuleEngine On
SecAction "id:1,phase:1,nolog,pass,setvar:tx.anomaly_score=0,setvar:tx.limit=5"
SecRule ARGS "@rx sel.ct" "id:2,phase:2,pass,capture,msg:'SQL',setvar:tx.anomaly_score=+3"
SecRule TX:anomaly_score "@ge %{tx.limit}" "id:3,phase:2,deny"
"""
REQUESTS = (
    {"id": "two", "uri": "/post/1?a=do+select+[red]%1b&b=select", "label": "benign"},
    {"id": "one", "uri": "/find?q=select", "label": "benign"},
    {"id": "open", "uri": "/open?q=select&r=select&s=select&t=select", "status": 200},
)


def invoke(*arguments):
    words = list(map(str, arguments))
    return CliRunner().invoke(command, words, catch_exceptions=False)


def report(*arguments):
    return json.loads(invoke("false-positives", *arguments, "--format", "json").stdout)


def variables(found, kind="blocking"):
    return [group["variable"] for group in found["false_positive_groups"][kind]]


@pytest.fixture
def given(tmp_path):
    trace = write_trace(tmp_path / "trace", *REQUESTS)
    return trace, "--rules", write_rules(tmp_path / "rules.conf", RULES)


def test_the_tables_fit_80_columns_and_stay_inert(given):
    done = wafsim("false-positives", *given, "--engine", "native", env={"COLUMNS": "80"})
    assert done.returncode == 0, done.stderr
    assert max(map(len, done.stdout.splitlines())) <= 80
    for words in ("ARGS:a on /post/{id}", "do »select« [red]\\x1b", "blocks as part of a sum"):
        assert words in done.stdout
    assert "weak evidence: clients unknown, 2xx for 1 of 1" in done.stdout
    assert "Threshold  Blocked  Benign" in done.stdout
    assert "Recall" not in done.stdout


def test_libmodsecuritys_one_variable_is_completed_by_the_tracer(given, monkeypatch):
    needs.libmodsecurity()
    arguments = (*given, "--engine", "modsecurity", "--no-levels", "--no-cost")
    found = report(*arguments)
    assert (variables(found), variables(found, "score_only")) == (["ARGS:a", "ARGS:b"], ["ARGS:q"])
    assert found["false_positive_groups"]["score_only"][0]["example"]["score"] == 3
    assert not found["levels"]["complete"]
    monkeypatch.setattr(keepsakes, "MAX_FLAGGED_KEPT", 0)
    found = report(*arguments)
    assert len(variables(found)) == 1
    assert "does not keep the bytes of 3 flagged requests" in found["notes"][-1]
    value = found["false_positive_groups"]["score_only"][0]["example"]["value"]
    assert value["matched"] == "select"


def test_a_saved_run_takes_new_labels_and_stays_as_it_is(given, tmp_path):
    run, labels = tmp_path / "saved", write_rules(tmp_path / "labels", "open,attack\ngone,benign")
    replayed = invoke("replay", *given, "--engine", "native", "--out", run, "--format", "json")
    before = run.read_bytes()
    plain, labelled = report(run), report(run, "--labels", labels)
    for key in ("false_positive_groups", "suspected", "labels"):
        assert plain[key] == json.loads(replayed.stdout)[key]
    assert (plain["suspected"]["total"], labelled["suspected"]["total"]) == (4, 0)
    assert [row["precision"] for row in plain["levels"]["rows"]] == [None]
    assert [(row["precision"], row["recall"]) for row in labelled["levels"]["rows"]] == [(0.5, 1)]
    assert "matched no request: 1 of 2" in labelled["warnings"][0]
    assert run.read_bytes() == before
    refused = invoke("false-positives", run, "--levels")
    assert (refused.exit_code, "--levels needs the traffic" in refused.stderr) == (2, True)


@pytest.mark.parametrize("name", ["1", "2", "3", "4", "4-openapi"])
def test_every_released_run_format_works(tmp_path, name):
    stored = needs.PROJECT / "tests/runs/stored"
    (tmp_path / "run").write_bytes(gzip.decompress((stored / f"format-{name}.run.gz").read_bytes()))
    expected = json.loads((stored / f"format-{name}.json").read_text())["summary"]
    assert report(tmp_path / "run")["levels"]["rows"][0]["blocked"] == expected["blocked"]


def test_a_lua_firewall_has_groups_and_one_row(given, tmp_path):
    script = 'if ngx.re.find(ngx.var.request_uri, "sel.ct") then ngx.exit(403) end'
    found = report(given[0], "--rules", write_rules(tmp_path / "waf.lua", script))
    group = found["false_positive_groups"]["blocking"][0]
    assert (group["variable"], group["path"], group["blocks"]["alone"]) == ("uri", "/find", 1)
    assert group["example"]["value"]["matched"] == "select"
    (row,) = found["levels"]["rows"]
    assert (found["levels"]["complete"], row["blocked"], row["mean_ns"] > 0) == (True, 3, True)


def test_the_patterns_of_a_lua_score_block_as_a_sum(given, tmp_path):
    script = """
    local score = 0
    if ngx.re.find(ngx.var.request_uri, "sel.ct") then score = score + 3 end
    if ngx.re.find(ngx.var.request_uri, "f.nd") then score = score + 3 end
    if score > 5 then ngx.exit(403) end
    """
    found = report(given[0], "--rules", write_rules(tmp_path / "waf.lua", script), "--no-cost")
    assert [each["blocks"]["in_sum"] for each in found["false_positive_groups"]["blocking"]] == [
        1,
        1,
    ]


def test_an_openapi_group_gives_the_value_and_the_complaint(given, tmp_path):
    parameter = {"name": "q", "in": "query", "schema": {"type": "string", "maxLength": 2}}
    paths = {"/find": {"get": {"parameters": [parameter], "responses": {}}}}
    document = json.dumps(
        {"openapi": "3.1.0", "info": {"title": "t", "version": "1"}, "paths": paths}
    )
    found = report(given[0], "--rules", write_rules(tmp_path / "api.json", document))
    (group,) = (
        each for each in found["false_positive_groups"]["blocking"] if each["path"] == "/find"
    )
    assert (group["variable"], group["example"]["value"]["matched"]) == ("query.q#", "***")
    assert "2" in group["example"]["reason"]
