"""The tracer tells how a rule matched, and never changes whether it did."""

from dataclasses import replace

import pytest

from tests.needs import PROJECT
from tests.small_runs import SCORING, edited, request
from wafsim.engines.native.engine import NativeSpec
from wafsim.engines.native.tracing import TracingSpec
from wafsim.engines.protocol import EngineOptions, Heartbeat
from wafsim.traffic import Source, Traffic

CHAINS = """
SecRuleEngine On
SecRule REQUEST_HEADERS_NAMES "^.*$" \\
    "id:1,phase:1,pass,capture,t:lowercase,setvar:tx.header_%{tx.0}=/%{tx.0}/,chain"
    SecRule TX:/^header_/ "@within /proxy/ /if/" "setvar:tx.anomaly_score=+5"
SecAction "id:2,phase:1,pass,nolog,initcol:ip=%{REMOTE_ADDR}"
SecAction "id:5,phase:1,pass,nolog,setvar:ip.hits=+1"
SecRule ARGS "@contains %41" "id:3,phase:2,pass,t:urlDecode,t:lowercase,multiMatch"
SecRule IP:hits "@gt 3" "id:4,phase:2,deny"
"""
WITH_PROXY = request("/", headers=((b"Host", b"a"), (b"Proxy", b"b"), (b"Accept", b"c")))


def outcomes(rules, traffic, dialect="v3", tracing=True, past_blocks=False):
    spec = NativeSpec.from_options(EngineOptions((str(rules),), dialect, timed=False))
    engine = (TracingSpec(spec, past_blocks) if tracing else spec).open()
    return engine.run(traffic, False, Heartbeat()).outcomes


def traces(tmp_path, rules, sent, **options):
    (tmp_path / "rules.conf").write_text(rules)
    return {
        each.rule: each for each in outcomes(tmp_path / "rules.conf", [sent], **options)[0].traces
    }


def assert_same_outcomes(rules, traffic, dialect):
    traced = outcomes(rules, traffic, dialect)
    assert [replace(each, traces=()) for each in traced] == outcomes(rules, traffic, dialect, False)
    assert {each.blocked for each in traced} == {False, True}
    for outcome in traced:
        assert {match.rule for match in outcome.matches} <= {each.rule for each in outcome.traces}


@pytest.mark.parametrize("dialect", ["v3", "v2"])
def test_tracing_changes_no_outcome_of_the_starter_rules(dialect):
    traffic = list(
        Traffic([Source(str(PROJECT / "corpora" / f"{n}.jsonl")) for n in ("attacks", "benign")])
    )
    assert_same_outcomes(PROJECT / "rules/seclang", traffic, dialect)


@pytest.mark.parametrize("dialect", ["v3", "v2"])
def test_trying_a_chain_again_leaves_state_alone(tmp_path, dialect):
    (tmp_path / "rules.conf").write_text(CHAINS)
    traffic = [WITH_PROXY, request("/?a=%2541"), *[WITH_PROXY] * 3]
    assert_same_outcomes(tmp_path / "rules.conf", traffic, dialect)


def test_each_step_and_the_span(tmp_path):
    trace = traces(tmp_path, SCORING, request("/?a=x&q=+1+UNION+SELECT"))["11"]
    (value,) = trace.blamed
    assert (value.variable, value.original) == (b"ARGS:q", b" 1 UNION SELECT")
    assert value.steps == (("lowercase", b" 1 union select"), ("trim", b"1 union select"))
    assert (value.tested[slice(*value.span)], trace.score) == (b"union select", 5)


def test_macros_in_the_argument_are_expanded(tmp_path):
    (link,) = traces(tmp_path, SCORING, request("/", method="PUT"))["10"].links
    assert (link.operator, link.argument) == ("!@within", b"GET POST")


def test_a_chain_blames_only_the_variable_that_its_next_link_objects_to(tmp_path):
    trace = traces(tmp_path, CHAINS, WITH_PROXY)["1"]
    assert len(trace.links[0].values) == 3
    assert trace.causes == (b"REQUEST_HEADERS_NAMES:Proxy",)


def test_past_blocks_shows_the_rules_behind_a_block(tmp_path):
    rules = edited(
        edited(SCORING, "DetectionOnly", "On"), "id:10,phase:1,pass", "id:10,phase:1,deny"
    )
    sent = request("/?a=odd", method="PUT")
    assert "12" not in traces(tmp_path, rules, sent)
    assert "12" in traces(tmp_path, rules, sent, past_blocks=True)
