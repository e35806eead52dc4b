"""What a log leaves out may hide a match, but must never make one that is taken for real."""

import pytest

from tests.needs import libmodsecurity, shared
from tests.traffic.support import manifest
from wafsim import replay_traffic

LOSSY = [
    "access/nginx-combined.log",
    "access/nginx-json.log",
    "access/apache-common.log",
    "audit/modsec-v2-json.log",
    "audit/modsec-v2-serial-stock-parts.log",
    "audit/modsec-v3-serial-stock-parts.log",
    "error/apache-error.log",
    "error/nginx-error.log",
    "pcap/snaplen-400.pcap",
]


def replayed(name, **options):
    libmodsecurity()
    rules = shared("rulesets/crs4.conf")
    benign = shared(f"recordings/{name}")
    with replay_traffic(benign=benign, rules=rules, cost=False, **options) as result:
        return result.summary(), list(result.verdicts())


@pytest.fixture(scope="module")
def real_verdicts():
    return replayed("pcap/ethernet.pcap")[1]


@pytest.mark.parametrize("name", LOSSY)
def test_no_false_positive_comes_from_the_recording(real_verdicts, name):
    entry = manifest("recordings")[name]
    lines = [*entry.get("truth_lines", range(1, 77)), *entry.get("partial_truth_lines", [])]
    real = [real_verdicts[number - 1] for number in sorted(lines)]
    summary, verdicts = replayed(name)
    blocked = {row["id"]: row for row in summary["blocked_requests"]}
    for verdict, expected in zip(verdicts, real, strict=True):
        if verdict["blocked"] and not expected["blocked"]:
            assert blocked[verdict["id"]]["on_assumptions"], verdict
    for rule in summary["rules"]:
        assert rule["false_positives"] <= sum(rule["id"] in each["rules"] for each in real), rule
    sound = summary["blocked"] - summary["blocked_on_assumptions"]
    assert sound == summary["labels"]["benign_blocked"] <= sum(each["blocked"] for each in real)


@pytest.mark.parametrize(
    ("name", "dialect"),
    [("audit/modsec-v3-serial.log", "v3"), ("audit/modsec-v2-serial-blocking-relevant.log", "v2")],
)
def test_a_whole_audit_log_replays_as_production_ran_it(name, dialect):
    found = replayed(name, dialect=dialect)[0]["production"]
    assert found["same"] == found["compared"] == manifest("recordings")[name]["requests"]
    assert {"id": "949110", "alerts": 17}.items() <= found["rules"][0].items()


def test_another_paranoia_level_is_reported_as_a_difference():
    summary, verdicts = replayed("audit/modsec-v3-serial.log", paranoia=2)
    found = summary["production"]
    assert found["newly_blocked"] == summary["blocked"] - 17 > 0
    assert (found["newly_allowed"], found["explained"]) == (0, 0)
    rules = {verdict["id"]: verdict["rules"] for verdict in verdicts}
    for row in found["differences"]:
        assert {each["rule"] for each in row["only_in_replay"]} <= set(rules[row["id"]])
