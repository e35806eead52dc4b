import pytest

from tests.engines.harness import SETTINGS, get, open_engine, outcomes
from tests.engines.scenarios.parts import rule, silently
from wafsim.engines.native import persistent

COUNTING = SETTINGS + silently("initcol:ip=%{REMOTE_ADDR}") + rule(1, "IP:n", "@ge 2", "deny")


def blocked(text, visits, dialect="v3", timed=False):
    requests = [get(client=f"192.0.2.{client}", time=1e9 + time) for client, time in visits]
    return [each.blocked for each in outcomes(open_engine(text, dialect), requests, timed)]


@pytest.mark.parametrize("dialect", ["v3", "v2"])
@pytest.mark.parametrize("timed", [False, True])
def test_a_variable_expires_on_the_recordings_clock(dialect, timed):
    text = COUNTING + silently("setvar:ip.n=+1,expirevar:ip.n=60", 91, phase=2)
    visits = [(1, 0), (1, 10), (2, 11), (1, 69), (1, 70)]
    assert blocked(text, visits, dialect, timed) == [False, False, False, True, False]


def test_an_idle_collection_times_out():
    text = "SecCollectionTimeout 100\n" + COUNTING + silently("setvar:ip.n=+1", 91, phase=2)
    assert blocked(text, [(1, 0), (1, 1), (1, 100), (1, 101)]) == [False, False, True, False]


def test_deprecatevar_lowers_a_counter_with_time():
    text = COUNTING + silently("deprecatevar:ip.n=1/10", 92) + silently("setvar:ip.n=+1", 91, 2)
    assert blocked(text, [(1, 0), (1, 1), (1, 2), (1, 12)], "v2") == [False, False, True, False]


def test_time_variables_follow_the_recording():
    text = SETTINGS + rule(1, "TIME_YEAR", "@eq 2001", "deny")
    assert blocked(text, [(1, 0), (1, 1e8)]) == [True, False]


def test_dropping_a_live_record_is_reported(monkeypatch):
    monkeypatch.setattr(persistent, "MAX_RECORDS", 2)
    engine = open_engine(COUNTING + silently("setvar:ip.n=+1", 91, phase=2))
    results = outcomes(engine, [get(client=f"192.0.2.{n}", time=0.0) for n in range(3)])
    assert [len(each.limits) for each in results] == [0, 0, 1]
