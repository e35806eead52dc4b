import pytest

from tests.support import wafsim, write_rules, write_trace
from wafsim import replay_traffic

RULES = """SecRuleEngine DetectionOnly
SecRequestBodyAccess On
SecRule ARGS|REQUEST_COOKIES "@streq bad" "id:1,pass,log,msg:'Bad',setvar:tx.anomaly_score=+5"
SecRule &REQUEST_HEADERS:Origin "@eq 0" "id:2,phase:2,pass,log,msg:'No origin',chain"
    SecRule ARGS:strict "@streq 1" ""
SecRule TX:anomaly_score "@ge 5" "id:9,phase:2,deny,log,msg:'Sum'"
SecRule ARGS:late "@streq 1" "id:10,phase:2,pass,log,msg:'Late'"
"""


def logged(uri, *alerts, absent=(), **facts):
    listed = [dict(zip(("rule", "variable"), alert.split(), strict=False)) for alert in alerts]
    return {"uri": uri, "absent": absent, "production": {"alerts": listed, **facts}}


def summary(tmp_path, *requests, **options):
    trace, rules = write_trace(tmp_path / "t", *requests), write_rules(tmp_path / "r", RULES)
    with replay_traffic(trace, rules, engine="native", cost=False, **options) as result:
        return result.summary()


def causes(rules):
    return {each["rule"]: each["cause"] for each in rules}


def test_the_same_alerts_are_no_difference_whether_or_not_production_blocked(tmp_path):
    same = [logged("/?a=bad", "1", "9", blocked=blocked) for blocked in (True, False)]
    found = summary(tmp_path, *same, logged("/"), "/?a=bad")["production"]
    assert (found["compared"], found["same"], found["differences"]) == (3, 3, [])
    assert [(rule["id"], rule["alerts"]) for rule in found["rules"]] == [("1", 2), ("9", 2)]
    assert summary(tmp_path, "/?a=bad")["production"] is None


@pytest.mark.parametrize(
    ("sent", "change", "missing", "extra"),
    [
        (logged("/?a=bad"), "newly blocked", {}, {"1": "differs", "9": "differs"}),
        (
            logged("/", "1", "9", blocked=True),
            "newly allowed",
            {"1": "differs", "9": "differs"},
            {},
        ),
        (logged("/", "77"), None, {"77": "not_loaded"}, {}),
        (logged("/", blocked=True), "newly allowed", {}, {}),
        # The argument is in the query, so the missing body is no excuse.
        (logged("/?a%5B%5D=x", "1 ARGS:a[]", absent=["body"]), None, {"1": "differs"}, {}),
    ],
)
def test_differences_of_the_rules(tmp_path, sent, change, missing, extra):
    found = summary(tmp_path, sent)["production"]
    [row] = found["differences"]
    assert (row["change"], row["explained"], found["differ"]) == (change, False, 1)
    assert (causes(row["only_in_production"]), causes(row["only_in_replay"])) == (missing, extra)
    assert (found["newly_blocked"], found["newly_allowed"]) == (
        change == "newly blocked",
        change == "newly allowed",
    )
    assert {rule["id"] for rule in found["rules"] if rule["only_in_replay"]} == set(extra)


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        (
            logged("/", "1 ARGS:a", "9 TX:anomaly_score", absent=["body"], blocked=True),
            {"1": "not_recorded", "9": "not_recorded"},
        ),
        (logged("/", "1 REQUEST_COOKIES:a", absent=["headers"]), {"1": "not_recorded"}),
        (logged("/", "1", absent=["headers"]), {"1": "not_recorded"}),
        (logged("/?strict=1", absent=["headers"]), {"2": "not_recorded"}),
        (logged("/?a=bad", "9", blocked=True, complete=False), {"1": "not_logged"}),
        (logged("/?a=bad&late=1", "1", "9", blocked=True), {"10": "after_block"}),
        # nginx at level error logs only the rule that blocked, and not what it rests on.
        (
            logged("/", "9 TX:anomaly_score", absent=["body"], blocked=True, complete=False),
            {"9": "not_recorded"},
        ),
    ],
)
def test_differences_that_the_log_explains_are_kept_apart(tmp_path, sent, expected):
    found = summary(tmp_path, sent)["production"]
    [row] = found["differences"]
    assert causes(row["only_in_production"] + row["only_in_replay"]) == expected
    assert (found["explained"], found["differ"], found["newly_allowed"]) == (1, 0, 0)


def test_another_dialect_than_productions_is_warned_of(tmp_path):
    sent = logged("/", engine="modsecurity2")
    assert any("Use --dialect v2" in each for each in summary(tmp_path, sent)["warnings"])
    assert summary(tmp_path, sent, dialect="v2")["warnings"] == []


def test_the_table_masks_secrets_and_escapes_logged_text(tmp_path):
    sent = logged("/?a=bad&token=hush", "\x1b[31m7", rule_set="Shop\x1b/1")
    trace, rules = write_trace(tmp_path / "t", sent), write_rules(tmp_path / "r", RULES)
    shown = wafsim("replay", trace, "--rules", rules, "--engine", "native", "--no-cost").stdout
    assert "Against production (Shop\\x1b/1)" in shown
    assert "1 differ (1 newly blocked, 0 newly allowed)" in shown
    assert "\\x1b[31m7!" in shown
    assert "hush" not in shown
