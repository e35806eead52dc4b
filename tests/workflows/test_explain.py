"""Explanations of requests and rules, from runs whose rule files are gone."""

from dataclasses import asdict

import pytest

from tests.small_runs import SCORING, request, run_of
from tests.workflows.test_rule_changes import DOCUMENT, SCRIPT
from wafsim.model.errors import WafsimError
from wafsim.model.exchange import Exchange
from wafsim.model.outcome import Outcome
from wafsim.workflows.explaining.request import explain_request
from wafsim.workflows.explaining.rule import explain_rule

ATTACK = "/?q=1+UNION+SELECT+2"


def first_value(match):
    return match.links[0].values[0]


def test_a_blocked_request():
    found = explain_request(run_of(SCORING, "/", ATTACK + "&r=odd+note", timed=True), "2")
    verdict = found.verdict
    assert (verdict.blocking_rule, verdict.rules) == ("99", ["11", "12"])
    assert (verdict.inbound_score, verdict.inbound_threshold) == (8, 5)
    scores = [(match.rule, match.score) for match in found.matches]
    assert scores == [("11", 5), ("12", 3), ("13", None), ("99", None)]
    value = first_value(found.matches[0])
    assert (value.variable, value.value) == ("ARGS:q", "1 UNION SELECT 2")
    steps = [(step.transformation, step.result) for step in value.steps]
    assert steps == [("lowercase", "1 union select 2"), ("trim", None)]
    assert (value.match.before, value.match.matched) == ("1 ", "union select")
    assert (found.cost.repeats, found.cost.total_ns) == (0, found.cost.recorded_ns)
    assert found.disagreements == []


def test_a_run_without_costs_is_timed_again_and_a_scoped_threshold_shows():
    rules = SCORING + 'SecRule REQUEST_URI "UNION" "id:2,phase:1,pass,nolog,setvar:tx.limit=50"\n'
    found = explain_request(run_of(rules, ATTACK), "1")
    assert (found.verdict.blocked, found.verdict.inbound_threshold) == (False, 50)
    assert found.silent_matches == ["2"]
    assert (found.cost.repeats > 0, found.cost.recorded_ns) == (True, None)
    assert "11" in [row.rule for row in found.cost.rules]


def test_the_run_stands_where_state_makes_the_trace_differ():
    rules = """
        SecAction "id:1,phase:1,pass,nolog,initcol:ip=%{REMOTE_ADDR}"
        SecAction "id:3,phase:1,pass,nolog,setvar:ip.hits=+1"
        SecRule IP:hits "@gt 1" "id:2,phase:1,deny"
    """
    found = explain_request(run_of(rules, "/", "/", timed=True), "2")
    assert found.verdict.blocked
    assert [(match.rule, match.traced) for match in found.matches] == [("2", False)]
    assert "keep state" in found.disagreements[-1]


def test_a_request_whose_bytes_were_not_kept(monkeypatch):
    monkeypatch.setattr("wafsim.runs.keepsakes.MAX_FLAGGED_KEPT", 0)
    found = explain_request(run_of(SCORING, ATTACK), "1")
    assert (found.request.bytes_kept, found.cost) == (False, None)
    assert first_value(found.matches[0]).match.matched == "union select"
    assert "not kept" in found.notes[0]


def test_an_unfinished_request_is_not_run_again():
    stuck = Outcome("timeout", failure="stuck", failed_rule="11")
    found = explain_request(run_of(SCORING, ATTACK, change=lambda _: stuck), "1")
    assert (found.verdict.status, found.verdict.failed_rule) == ("timeout", "11")
    assert (found.matches, found.cost, found.disagreements) == ([], None, [])


def test_of_requests_that_share_an_id_a_blocked_one_comes_first(monkeypatch):
    monkeypatch.setattr("wafsim.runs.keepsakes.MAX_FLAGGED_KEPT", 0)
    run = run_of(SCORING, *(request(uri, id="twin") for uri in ("/a", ATTACK, "/c")))
    chosen = explain_request(run, "twin").request
    assert (chosen.occurrence, chosen.occurrences) == (2, 3)
    assert explain_request(run, "twin", 3).request.uri == "/c"
    with pytest.raises(WafsimError, match="only 3 requests"):
        explain_request(run, "twin", 4)


def test_unknown_ids_get_suggestions():
    run = run_of(SCORING, request("/", id="login-17"), request("/", id="other"))
    with pytest.raises(WafsimError, match=r"did you mean login-17\?"):
        explain_request(run, "login17")
    with pytest.raises(WafsimError, match=r"did you mean 99\?"):
        explain_rule(run, "999", 5)


def test_a_large_value_is_cut_around_the_match_at_every_step():
    body = b"q=" + b"A" * 30_000 + b" UNION SELECT " + b"B" * 30_000
    value = first_value(
        explain_request(run_of(SCORING, request("/", body), timed=True), "1").matches[0]
    )
    assert value.size == 60_014
    assert "UNION SELECT" in value.value
    assert "union select" in value.steps[0].result
    assert len(str(value)) < 1000


SECRETS = """
SecRule ARGS:password "(hunt.*)" "id:1,phase:2,pass,capture,t:lowercase,\\
    setvar:tx.copy=%{TX.1},chain"
    SecRule TX:1|MATCHED_VAR "@contains %{MATCHED_VAR}"
SecRule TX:copy "." "id:2,phase:2,pass"
SecAction "id:3,phase:2,pass,nolog,setvar:tx.other=%{REQUEST_COOKIES.a}"
SecRule TX:other "." "id:4,phase:2,pass"
SecRule REQUEST_BODY "@rx er2" "id:5,phase:2,pass,t:urlDecode,t:removeWhitespace"
SecRule REQUEST_BODY "@rx public" "id:6,phase:2,pass,t:lowercase"
SecRule REQUEST_BODY "@rx ^.*" "id:7,phase:2,pass,t:hexEncode"
SecRule REQUEST_HEADERS:Cookie "." "id:8,phase:2,pass"
"""


def test_a_secret_stays_masked_wherever_it_travels():
    sent = request("/", b"a=PUBLIC&password=hunt%26er2", headers=((b"Cookie", b"a=crumb"),))
    run = run_of(SECRETS, sent, timed=True)
    masked, shown = (explain_request(run, "1", show_secrets=each) for each in (False, True))
    assert [match.rule for match in masked.matches] == list("1245678")
    for secret in ("hunt&", "hunt%", "er2'", "crumb", b"hunt".hex()):
        assert secret in str(asdict(shown))
        assert secret not in str(asdict(masked)).replace("'argument': 'er2'", "")
    assert first_value(masked.matches[4]).match.matched == "public"


def test_a_secret_in_the_text_of_a_document_is_masked():
    headers, body = ((b"Content-Type", b"text/xml"),), b"<a><password>hunter2</password></a>"
    sent = Exchange(b"POST", b"/", headers=headers, body=body)
    found = explain_request(
        run_of('SecRule XML:/* "hunt" "id:1,phase:2,deny"', sent, timed=True), "1"
    )
    assert found.matches[0].traced
    assert "hunter2" not in str(found)


def test_a_script_s_request_is_explained_from_its_hits():
    run = run_of({"access.lua": SCRIPT}, "/an-evil-path", engine="luajit")
    found = explain_request(run, "1")
    assert (found.verdict.http_status, found.verdict.rules) == (403, ["access.lua:2:evil"])
    assert first_value(found.matches[0]).match.matched == "evil"
    assert found.cost.repeats == 1
    assert explain_rule(run, "access.lua:2:evil", 5).source == [SCRIPT.splitlines()[1]]


def test_a_script_s_bare_secret_is_masked():
    script = """
        ngx.req.read_body()
        for _, value in pairs(ngx.req.get_post_args()) do
            if ngx.re.find(value, "h.*2") then return ngx.exit(403) end
        end
    """
    run = run_of({"access.lua": script}, request("/", b"pwd=hunter2"), engine="luajit", timed=True)
    assert "hunter2" not in str(explain_request(run, "1"))
    assert "hunter2" in str(explain_request(run, "1", show_secrets=True))


def test_a_document_s_rejection_has_its_reason():
    run = run_of({"api.yaml": DOCUMENT}, "/a?n=12", engine="openapi")
    found = explain_request(run, "1")
    assert "9" in found.matches[0].reason
    assert "a:query.n" in [row.rule for row in found.cost.rules]


def test_a_rule():
    traffic = [
        request(ATTACK, label="attack"),
        request("/?r=union+select&q=union+select", label="benign"),
        request("/", b"x=" + b"a" * 20_000),
    ]
    found = explain_rule(run_of(SCORING, *traffic, timed=True), "11", 5)
    assert found.source[0].startswith('SecRule ARGS "@rx union')
    assert (found.evaluations, found.idle) == (3, [])
    assert sum(step.total_ns for step in found.cost.steps) == found.cost.figures.total_ns
    assert {row.name: row.calls for row in found.cost.transformations} == {
        "lowercase": 4,
        "trim": 4,
    }
    assert (found.slowest.requests[0].id, found.slowest.known, found.slowest.timed) == ("3", 3, 3)
    rows = [(row.variable, row.benign, row.attack) for row in found.matches.variables]
    assert rows == [("ARGS:q", 1, 1), ("ARGS:r", 1, 0)]
    assert [example.label for example in found.matches.examples] == ["attack", "benign"]


def test_the_slowest_requests_name_their_population(monkeypatch):
    monkeypatch.setattr("wafsim.runs.keepsakes.SAMPLE_SIZE", 2)
    monkeypatch.setattr("wafsim.runs.keepsakes.SLOWEST_KEPT", 1)
    slowest = explain_rule(run_of(SCORING, *["/?a=b"] * 9, timed=True), "11", 5).slowest
    assert (slowest.timed, slowest.sampled, slowest.known <= 3) == (9, 2, True)


@pytest.mark.parametrize(
    ("rule", "more", "reason"),
    [
        (
            "15",
            "",
            "Rule 14 skipped it in 1 of 1 request: it tests TX:level @lt 2, and tx.level is 1.",
        ),
        (
            "12",
            'SecAction "id:2,phase:1,pass,nolog,ctl:ruleRemoveById=12"',
            "Rule 2 switched it off",
        ),
        ("12", "SecRuleRemoveById 12", "SecRuleRemove"),
        ("12", "SecRuleEngine Off", "SecRuleEngine is Off"),
        ("2", 'SecRule REMOTE_ADDR "@rbl list.example" "id:2,deny"', "DNS server"),
        ("2", 'SecRule RESPONSE_BODY "x" "id:2,phase:4,deny"', "this traffic lacks"),
    ],
)
def test_why_a_rule_did_nothing(rule, more, reason):
    assert reason in explain_rule(run_of(SCORING + more, timed=True), rule, 5).idle[0]


def test_a_rule_shows_what_updates_made_of_it():
    run = run_of(SCORING + "SecRuleUpdateTargetById 12 !ARGS:q")
    assert explain_rule(run, "12", 5).in_effect == {"targets": ["!ARGS:q", "ARGS"]}
