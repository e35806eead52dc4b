"""The probe in the system's libmodsecurity, and in a recent one."""

import ctypes
import os
import signal
import time
from contextlib import closing, contextmanager

import pytest

from tests import needs
from tests.engines.harness import FORM, SETTINGS, get, open_engine, post, rule_file
from tests.engines.scenarios.parts import DETECTING, link, rule, silently
from wafsim import replay_traffic
from wafsim.engines.modsecurity.library import load_library
from wafsim.engines.modsecurity.probe import self_test
from wafsim.engines.modsecurity.probe.binding import load_binary
from wafsim.engines.modsecurity.probe.build import ProbeUnavailableError
from wafsim.engines.protocol import EngineOptions, Heartbeat
from wafsim.engines.registry import engine_spec
from wafsim.model.cost import OTHER_VARIABLES
from wafsim.model.outcome import LimitHit
from wafsim.replay.supervisor import Supervisor
from wafsim.workflows import bundled

QUADRATIC = r"@rx [a-z]+(?:.[a-z])*[0-9]{2}"


@pytest.fixture(autouse=True)
def probe():
    needs.probe()


@pytest.fixture(params=["system", "recent"])
def library(request):
    return needs.recent_libmodsecurity() if request.param == "recent" else None


@contextmanager
def worker(text, library=None, timeout=30):
    with rule_file(text) as path:
        spec = engine_spec("modsecurity", EngineOptions((path,), library=library))
    with closing(Supervisor(spec, True, timeout)) as supervisor:
        assert supervisor.wait_until_open().engine.basis == "measured"
        yield supervisor


def run(text, batch, library=None, timeout=30):
    with worker(text, library, timeout) as supervisor:
        supervisor.submit(batch)
        return supervisor.result()


def test_every_step_is_counted_and_the_rows_add_up(library):
    text = (
        SETTINGS
        + 'SecAction "id:7,phase:1,nolog,setvar:tx.a=1,setvar:tx.b=2"\n'
        + "SecMarker MIDDLE\n"
        + rule(1, "ARGS", "@streq a", "nolog,t:trim,t:lowercase,t:normalisePath,chain")
        + link("REQUEST_METHOD", "GET")
        + rule(2, "ARGS:y", "BB", "pass,multiMatch,t:uppercase")
        + 'SecAction "id:8,phase:2,nolog,skip:1"\n'
        + rule(3, "ARGS", "never reached")
    )
    result = run(text, [get(b"/?x=+A+&y=bb")] * 3, library)
    rules = result.totals.rules
    assert {name: cost.evaluations for name, cost in rules.items()} == dict.fromkeys("7128", 3)
    assert +result.totals.matches == dict.fromkeys("7128", 3)
    chain = rules["1"]
    assert (chain.targets.calls, chain.targets.size, chain.operator.size) == (6, 9, 18)
    assert {name: (work.calls, work.size) for name, work in chain.transformations.items()} == {
        "trim": (6, 15),
        "lowercase": (6, 9),
        "normalizePath": (6, 9),
    }
    assert {name: (work.calls, work.size) for name, work in chain.variables.items()} == {
        b"ARGS:x": (3, 9),
        b"ARGS:y": (3, 6),
        b"REQUEST_METHOD": (3, 9),
    }
    assert (rules["2"].operator.calls, rules["2"].variables[b"ARGS:y"].calls) == (6, 3)
    assert rules["7"].actions.ns > 0 == rules["7"].operator.ns
    for name, cost in rules.items():
        assert cost.total_ns == sum(each.rule_ns[name] for each in result.outcomes)
        on_variables = sum(work.ns for work in cost.variables.values())
        assert on_variables == cost.transforming.ns + cost.operator.ns
    in_rules = sum(cost.total_ns for cost in rules.values())
    total = sum(each.cost_ns for each in result.outcomes)
    assert in_rules + result.totals.outside_ns.total() == total


def test_it_counts_the_same_work_as_the_native_engine():
    def work(engine):
        corpora = (bundled.BENIGN_CORPUS, bundled.ATTACK_CORPUS)
        with replay_traffic(corpora, engine=engine) as result:
            rows = result.summary()["rules"]
        return {
            row["id"]: (row["evaluations"], row["matches"], row["work"] | {"actions": None})
            for row in rows
        }

    assert work("modsecurity") == work("native")


def test_verdicts_are_those_without_it(library):
    traffic, rules = needs.shared("recordings/truth.jsonl"), needs.shared("rulesets/crs4.conf")

    def replayed(cost):
        options = {"engine": "modsecurity", "library": library or (), "cost": cost}
        with replay_traffic(traffic, rules, paranoia=2, **options) as result:
            return list(result.verdicts()), result.summary()

    (probed, summary), (plain, _) = replayed(True), replayed(False)
    assert probed == plain
    assert (summary["cost"]["basis"], summary["blocked"] >= 17) == ("measured", True)
    assert sum(row["total_ns"] > 0 for row in summary["rules"]) > 300


def test_one_costly_variable_is_found_among_thousands(library):
    fields = [b"k%d=v" % number for number in range(3000)]
    fields.insert(1500, b"comment=" + b"a" * 8000 + b"!1")
    text = SETTINGS + rule(1, "ARGS", "@streq x") + rule(2, "ARGS", QUADRATIC)
    rules = run(text, [post(FORM, b"&".join(fields))], library).totals.rules
    assert rules["2"].operator.ns > 10 * rules["1"].operator.ns
    variables = rules["2"].variables
    assert sum(work.calls for work in variables.values()) == 3001
    assert variables.pop(OTHER_VARIABLES).calls > 2800
    assert max(variables, key=lambda name: variables[name].ns) == b"ARGS:comment"


def pause_in_a_rule(supervisor, exchange):
    """The request's cost, and its time less the pause; or None if the pause came too late."""
    process, start = supervisor._worker, time.perf_counter_ns()
    supervisor.submit([exchange])
    while process._heartbeat.rule < 0 and process._replies.empty():
        time.sleep(0.001)
    os.kill(process._process.pid, signal.SIGSTOP)
    stopped = time.perf_counter_ns()
    time.sleep(0.5)
    pause, was_in_a_rule = time.perf_counter_ns() - stopped, process._heartbeat.rule >= 0
    os.kill(process._process.pid, signal.SIGCONT)
    (outcome,) = supervisor.result().outcomes
    awake = time.perf_counter_ns() - start - 0.9 * pause
    return (outcome.cost_ns, awake) if was_in_a_rule else None


def test_a_pause_is_charged_to_no_rule():
    text = SETTINGS + "".join(rule(n, "ARGS", QUADRATIC) for n in range(1, 21))
    exchange = post(FORM, b"a=" + b"a" * 4000 + b"!1")
    with worker(text) as supervisor:
        # So that the pause falls in the request, and not in the warm-up.
        supervisor.submit([get()])
        supervisor.result()
        tries = (pause_in_a_rule(supervisor, exchange) for _ in range(10))
        cost_ns, awake_ns = next(filter(None, tries))
    assert 0 < cost_ns < awake_ns


def test_a_crash_of_the_library_costs_one_request_and_names_its_rule():
    """libmodsecurity 3.0.9 runs a pattern for @rxGlobal even if it did not compile."""
    text = SETTINGS + rule(1, "ARGS", "x") + rule(2, "ARGS:q", "@rxGlobal %{MATCHED_VAR}(")
    result = run(text, [get(b"/?a=x"), get(b"/?q=x"), get(b"/?a=x")])
    assert [each.status for each in result.outcomes] == ["finished", "crashed", "finished"]
    assert result.outcomes[1].failed_rule == "2"
    assert result.totals.rules["1"].evaluations == 2


def test_a_hang_costs_one_request_and_names_its_rule(library):
    text = SETTINGS + rule(1, "ARGS", "x") + rule(2, "ARGS", r"@rx (?=\w*\d)")
    result = run(text, [post(FORM, b"a=" + b"a" * 3_000_000), get()], library, timeout=1)
    assert [(each.status, each.failed_rule) for each in result.outcomes] == [
        ("timeout", "2"),
        ("finished", None),
    ]


def test_a_regex_that_gives_up_is_reported(library):
    result = run(
        SETTINGS + rule(1, "ARGS", "^(a|a?)+$"), [get(b"/?q=" + b"a" * 60 + b"b")], library
    )
    assert result.outcomes[0].limits == (LimitHit("regex match limit", "1", b"ARGS:q"),)


def test_a_rule_that_scores_silently_is_seen():
    text = (
        DETECTING + rule(1, "ARGS", "bad", "nolog,setvar:tx.score=+5") + silently("setvar:tx.a=1")
    )
    (outcome,) = run(text, [get(b"/?q=bad")]).outcomes
    assert [(match.rule, match.logs) for match in outcome.matches] == [("1", False)]


def test_the_hooks_are_gone_after_a_batch():
    engine = open_engine(SETTINGS + rule(1, "ARGS", "x"), engine="modsecurity", timed=True)
    counts = [
        engine.run([get()], timed, Heartbeat()).totals.rules.get("1")
        for timed in (True, False, True)
    ]
    assert [cost and cost.evaluations for cost in counts] == [1, None, 1]


def test_a_library_without_the_slots_or_with_other_counts_is_refused(monkeypatch):
    assert b"RulesSet" in load_binary().probe_find(ctypes.CDLL("libm.so.6")._handle)
    self_test.check_probe(load_library())
    monkeypatch.setattr(self_test, "_RULES", self_test._RULES.replace("t:lowercase,", ""))
    with pytest.raises(ProbeUnavailableError, match="bypasses"):
        self_test.check_probe(load_library())
