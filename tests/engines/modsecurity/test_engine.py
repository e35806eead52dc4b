import pytest

from tests.engines.harness import SETTINGS, get, open_engine, outcome, outcomes
from tests.engines.scenarios.parts import DETECTING, always, link, rule, silently, upload
from tests.engines.strategies import percent_encoded
from wafsim.model.errors import WafsimError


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


def test_requests_are_timed_whole_and_stateful_ones_only_once():
    text = (
        SETTINGS
        + silently("initcol:ip=timed")
        + silently("setvar:ip.n=+1", 91)
        + rule(1, "IP:n", "@eq 2", "deny")
    )
    results = outcomes(open_engine(text, engine="modsecurity"), [get(), get()], timed=True)
    assert [each.blocked for each in results] == [False, True]
    assert all(each.cost_ns > 0 and each.rule_ns is None for each in results)


def test_a_pattern_that_the_library_cannot_compile_is_noted():
    engine = open_engine(
        SETTINGS + rule(1, "REQUEST_METHOD", "GET|(", "deny"), engine="modsecurity"
    )
    assert not outcomes(engine, [get()])[0].blocked
    assert ["rules.conf:4: this pattern never" in note for note in engine.loaded.notes] == [True]


def test_the_library_is_version_3_only():
    with pytest.raises(WafsimError, match="needs --engine native"):
        open_engine(always(1), "v2", "modsecurity")
