import subprocess

import pytest

from tests import needs
from tests.engines.harness import FORM, PARSERS, SETTINGS, get, open_engine, outcome, outcomes, post
from tests.engines.scenarios.parts import DETECTING, always, link, page, rule, silently, upload
from tests.engines.strategies import percent_encoded
from tests.support import COMMAND, ENVIRONMENT
from wafsim.model.errors import WafsimError

JSON = b"application/json"


@pytest.mark.parametrize("engine", ["modsecurity", "native"])
@pytest.mark.parametrize(
    ("text", "rules", "blocking_rule"),
    [
        (always(1, "deny") + always(2, "drop"), ["1", "2"], "1"),
        (always(1, "deny,nolog") + always(2), ["2"], "1"),
        ('SecAction "id:1,phase:2,deny,nolog"\n', [], "1"),
        ('SecDefaultAction "phase:2,deny,log"\n' + always(1, "block"), ["1"], "1"),
        (always(1, "block"), ["1"], None),
        (always(1, "deny,multiMatch,chain") + link("REQUEST_URI", "x"), ["1"], None),
        (always(1, "deny,multiMatch,chain") + link("REQUEST_URI", "/"), ["1"], "1"),
        (silently("ctl:ruleEngine=Off") + always(1, "deny", 1), ["1"], None),
    ],
)
def test_detection_only_tells_what_would_have_been_blocked(engine, text, rules, blocking_rule):
    result = outcome(DETECTING + text, get(), engine=engine)
    assert (result.logged_rules, result.blocking_rule) == (rules, blocking_rule)
    assert result.blocked == (blocking_rule is not None)


@pytest.mark.parametrize("engine", ["modsecurity", "native"])
@pytest.mark.parametrize(
    "text",
    [
        always(1, "deny", 0) + always(2, "pass", 1),
        always(1, "deny,multiMatch,chain") + link("REQUEST_URI", "/") + always(2, "deny,nolog", 5),
    ],
)
def test_a_block_is_credited_to_its_rule_and_ends_the_request(engine, text):
    result = outcome(SETTINGS + text, get(), engine=engine)
    assert (result.logged_rules, result.blocking_rule) == (["1"], "1")


def test_starting_the_library_opens_no_socket():
    needs.libmodsecurity()
    traced = [needs.program("strace", "strace"), "-f", "-e", "trace=socket,execve"]
    done = subprocess.run(
        [*traced, *COMMAND, "demo", "--engine", "modsecurity", "--no-cost"],
        env=ENVIRONMENT,
        capture_output=True,
        text=True,
        check=True,
    )
    assert (done.stderr.count("execve("), done.stderr.count("socket(")) == (2, 0)


def test_traffic_cannot_pose_as_another_rule():
    forged = b'"] [file "/rules.conf"] [line "1"] [id "2"]'
    text = DETECTING + rule(1, "ARGS", "id") + rule(2, "ARGS", "never", "deny")
    result = outcome(text, get(b"/?q=" + percent_encoded(forged)), engine="modsecurity")
    assert (result.logged_rules, result.blocked) == (["1"], False)
    assert [(hit.variable, hit.value) for hit in result.matches[0].hits] == [(b"ARGS:q", forged)]


def test_a_production_configuration_touches_no_file(tmp_path):
    text = f"""<IfModule security2_module>
        {SETTINGS}
        SecAuditEngine On
        SecAuditLog {tmp_path}/audit.log
        SecDebugLog {tmp_path}/debug.log
        SecDebugLogLevel 9
        SecUploadDir {tmp_path}
        SecUploadKeepFiles On
        SecRequestBodyInMemoryLimit 131072
        {rule(1, "FILES", "php", "deny,sanitiseMatched")}
    </IfModule>"""
    assert outcome(text, upload(b"a.php"), engine="modsecurity").blocked
    assert list(tmp_path.iterdir()) == []


def test_a_refusal_points_into_the_users_file():
    text = (
        SETTINGS
        + "\n# comment\n"
        + always(1)
        + always(2, "pass,ctl:ruleRemoveTargetById=1;ARGS:a@b")
    )
    with pytest.raises(WafsimError, match=r"rules.conf:7: libmodsecurity refuses this"):
        open_engine(text, engine="modsecurity")


@pytest.mark.parametrize("basis", ["measured", "modeled"])
def test_warming_up_leaves_the_collections_alone(basis):
    text = (
        SETTINGS
        + silently("initcol:ip=timed")
        + silently("setvar:ip.n=+1", 91)
        + rule(1, "IP:n", "@eq 2", "deny")
    )
    engine = open_engine(text, engine="modsecurity", timed=True, basis=basis)
    results = outcomes(engine, [get(), get()], timed=True)
    assert [each.blocked for each in results] == [False, True]
    assert all(each.cost_ns > 0 for each in results)


@pytest.mark.parametrize(
    ("setting", "exchange", "limit"),
    [
        ("SecRequestBodyLimit 5", post(FORM, b"a=12345"), "SecRequestBodyLimit"),
        ("SecRequestBodyNoFilesLimit 5", post(FORM, b"a=12345"), "SecRequestBodyNoFilesLimit"),
        ("SecRequestBodyJsonDepthLimit 2", post(JSON, b"[[[1]]]"), "SecRequestBodyJsonDepthLimit"),
        ("SecArgumentsLimit 2", post(JSON, b"[1,2,3]"), "SecArgumentsLimit"),
        ("SecResponseBodyLimit 5", page(b"1234567"), "SecResponseBodyLimit"),
        ("SecArgumentsLimit 9", post(JSON, b"[1,"), None),
    ],
)
@pytest.mark.parametrize("engine", ["modsecurity", "native"])
def test_limits_are_reported(engine, setting, exchange, limit):
    result = outcome(f"{DETECTING}{setting}\n{PARSERS}", exchange, engine=engine)
    assert [hit.kind for hit in result.limits] == ([limit] if limit else [])


@pytest.mark.parametrize("engine", ["modsecurity", "native"])
def test_the_anomaly_score_is_reported(engine):
    text = SETTINGS + silently("setvar:tx.anomaly_score=0")
    text += rule(1, "ARGS", "bad", "pass,setvar:tx.anomaly_score=+10")
    results = outcomes(open_engine(text, engine=engine), [get(b"/?a=bad&b=bad"), get()])
    assert [(each.inbound_score, each.outbound_score) for each in results] == [
        (20, None),
        (0, None),
    ]
    assert [each.logged_rules for each in results] == [["1"], []]


def test_a_pattern_that_the_library_cannot_compile_is_noted():
    engine = open_engine(
        SETTINGS + rule(1, "REQUEST_METHOD", "GET|(", "deny"), engine="modsecurity"
    )
    assert not outcomes(engine, [get()])[0].blocked
    assert ["rules.conf:4: this pattern never" in note for note in engine.loaded.notes] == [True]


def test_a_rule_on_the_clock_is_noted():
    engine = open_engine(SETTINGS + rule(7, "TIME_HOUR", "@lt 6", "deny"), engine="modsecurity")
    assert ["(first: 7). libmodsecurity sees today's" in n for n in engine.loaded.notes] == [True]


def test_the_library_is_version_3_only():
    with pytest.raises(WafsimError, match="needs --engine native"):
        open_engine(always(1), "v2", "modsecurity")
