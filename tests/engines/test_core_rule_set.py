"""The real Core Rule Set: its regression cases, its plugins, and what real servers made of it."""

import json
import re
from dataclasses import replace

import pytest

from tests import needs
from tests.engines.harness import FORM, get, open_engine, outcomes, post
from wafsim import replay_traffic
from wafsim.engines.protocol import EngineOptions
from wafsim.engines.registry import engine_spec
from wafsim.model.trace import exchange_from_json
from wafsim.traffic import Source, Traffic

BROWSER = ((b"User-Agent", b"Mozilla/5.0"), (b"Accept", b"*/*"))
each_engine = pytest.mark.parametrize(
    ("engine", "dialect"), [("native", "v3"), ("native", "v2"), ("modsecurity", "v3")]
)


@pytest.fixture(autouse=True)
def libinjection():
    needs.libmodsecurity()


def json_lines(relative):
    return [json.loads(line) for line in needs.shared(relative).read_text().splitlines()]


def listed_failures(heading):
    """The cases that the manual lists in one table."""
    manual = (needs.PROJECT / "docs/agreement.md").read_text()
    section = manual.split(f"### {heading}\n")[1].split("\n#")[0]
    return set(re.findall(r"\b\d{6}-\d+\b", section))


def conformance(**options):
    cases = needs.shared("conformance/crs-4.28.0.jsonl")
    with replay_traffic(
        cases, needs.shared("rulesets/crs4-conformance.conf"), cost=False, **options
    ) as result:
        expectations = result.summary()["expectations"]
        failed = {failure["id"] for failure in expectations["failures"]}
        return failed, len(failed) / (expectations["passed"] + len(failed)), list(result.verdicts())


def test_conformance_as_version_2():
    failed, share, _ = conformance(engine="native", dialect="v2")
    assert share <= 0.005
    assert failed == listed_failures("Both dialects")


def test_conformance_as_version_3_equals_libmodsecuritys():
    failed, share, verdicts = conformance(engine="native", dialect="v3")
    assert share <= 0.01
    assert failed == listed_failures("Both dialects") | listed_failures("Version 3 only")
    assert verdicts == conformance(engine="modsecurity")[2]


@pytest.mark.parametrize(
    ("dialect", "rules", "traffic", "step"),
    [
        ("v3", "crs4-conformance", "conformance/crs-4.28.0.jsonl", 60),
        ("v2", "crs4", "recordings/truth.jsonl", 2),
        ("v3", "crs4", "public/logs/apache-combined-10k.log.gz", 80),
    ],
)
def test_the_fast_path_gives_the_outcomes_of_the_profiling_path(dialect, rules, traffic, step):
    """benchmarks/paths.py compares every request."""
    exchanges = list(Traffic([Source(str(needs.shared(traffic)))]))[::step]
    options = EngineOptions((str(needs.shared(f"rulesets/{rules}.conf")),), dialect)
    engine = engine_spec("native", options).open()
    profiled = [replace(o, cost_ns=None, rule_ns=None) for o in outcomes(engine, exchanges, True)]
    assert outcomes(engine, exchanges) == profiled
    assert any(each.blocked for each in profiled)


@each_engine
def test_a_capture_gets_the_verdicts_that_real_servers_gave(engine, dialect):
    capture, rules = (
        needs.shared("recordings/pcap/ethernet.pcap"),
        needs.shared("rulesets/crs4.conf"),
    )
    with replay_traffic(capture, rules, engine=engine, dialect=dialect, cost=False) as result:
        verdicts = list(result.verdicts())
    refused = [row["status"] == 403 for row in json_lines("recordings/truth-blocking.jsonl")]
    alerts = [
        set(map(str, row[f"modsecurity_{dialect}"]))
        for row in json_lines("recordings/alerts.jsonl")
    ]
    assert [verdict["blocked"] for verdict in verdicts] == refused
    assert (sum(refused), len(refused)) == (17, 76)
    assert [set(verdict["rules"]) for verdict in verdicts] == alerts


@pytest.mark.parametrize("release", ["crs-3.3.4", "crs-4.28.0"])
def test_paranoia_raises_the_level_of_a_release_as_in_libmodsecurity(release):
    traffic, rules = (
        needs.shared("recordings/truth-small.jsonl"),
        needs.shared(f"rulesets/{release}"),
    )

    def verdicts(level, engine):
        with replay_traffic(traffic, rules, paranoia=level, engine=engine, cost=False) as result:
            return list(result.verdicts())

    low, high = verdicts(1, "native"), verdicts(4, "native")
    assert sum(len(each["rules"]) for each in low) < sum(len(each["rules"]) for each in high)
    assert high == verdicts(4, "modsecurity")


def test_the_engines_agree_on_a_recording_with_release_3():
    traffic, rules = needs.shared("recordings/truth.jsonl"), needs.shared("rulesets/crs3.conf")
    with replay_traffic(traffic, rules, engine=["native", "modsecurity"], cost=False) as result:
        summary = result.summary()
    assert (summary["comparison"]["disagreements"], summary["blocked"] > 5) == ([], True)


def with_plugin(tmp_path, name, dialect, engine="native"):
    setup = tmp_path / "setup.conf"
    # CRS opens the IP collection only after the plugins have read it.
    setup.write_text('SecAction "id:1,phase:1,pass,nolog,initcol:ip=%{REMOTE_ADDR}"')
    plugin = [needs.shared(f"public/plugins/{name}-{stage}.conf") for stage in ("config", "before")]
    paths = [setup, *plugin, needs.shared("rulesets/crs4.conf")]
    return engine_spec(engine, EngineOptions(tuple(map(str, paths)), dialect)).open()


@each_engine
@pytest.mark.parametrize(
    ("plugin", "honest", "elsewhere"),
    [
        (
            "wordpress-rule-exclusions",
            post(FORM, b"log=ann&pwd=%3Cscript%3Ealert(1)", b"/wp-login.php"),
            b"/other.php",
        ),
        (
            "nextcloud-rule-exclusions",
            post(FORM, b"user=ann&password=%3Cscript%3Ealert(1)", b"/login"),
            b"/other",
        ),
    ],
)
def test_an_exclusion_plugin_opens_only_its_own_paths(
    tmp_path, plugin, honest, elsewhere, engine, dialect
):
    honest = replace(honest, headers=honest.headers + BROWSER)
    requests = [honest, replace(honest, uri=elsewhere)]
    results = outcomes(with_plugin(tmp_path, plugin, dialect, engine), requests)
    assert [each.blocked for each in results] == [False, True]


@pytest.mark.parametrize("dialect", ["v3", "v2"])
def test_the_flood_plugin_blocks_one_client_for_a_while(tmp_path, dialect):
    def visit(client, time):
        return get(b"/page", *BROWSER, client=client, time=time)

    flood = [visit("203.0.113.1", number / 10) for number in range(110)]
    later = [visit("203.0.113.2", 30.0), visit("203.0.113.1", 500.0), visit("203.0.113.1", 700.0)]
    results = outcomes(with_plugin(tmp_path, "dos-protection", dialect), flood + later)
    assert [each.blocked for each in results] == [False] * 100 + [True] * 10 + [False, True, False]


@each_engine
def test_known_pitfalls(engine, dialect):
    cases = [
        case for case in json_lines("conformance/pitfalls.jsonl") if f"{dialect}_matches" in case
    ]
    assert cases
    for case in cases:
        rules = case["rules"]
        if "\n" not in rules:
            rules = f'Include "{needs.shared(f"rulesets/{rules}.conf")}"'
        (result,) = outcomes(
            open_engine(rules, dialect, engine), [exchange_from_json(case["request"])]
        )
        assert result.logged_rules == case[f"{dialect}_matches"], case["name"]
