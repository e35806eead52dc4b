import pytest

from tests.support import write_rules
from wafsim.engines.protocol import EngineOptions
from wafsim.engines.registry import engine_spec
from wafsim.model.exchange import Exchange
from wafsim.replay import paired
from wafsim.replay.sampling import Drawn

COUNTS = """SecAction "id:1,phase:1,nolog,pass,initcol:ip=%{REMOTE_ADDR}"
SecAction "id:4,phase:1,nolog,pass,setvar:ip.n=+1"
SecRule IP:n "@gt 10" "id:2,phase:1,deny"
"""


@pytest.fixture
def three_passes(tmp_path, monkeypatch):
    monkeypatch.setattr(paired, "_MOST_PASSES", 3)
    monkeypatch.setattr(paired, "_SECONDS_OF_PASSES", 1000)
    more = COUNTS + 'SecRule ARGS "@rx b" "id:3,phase:1,pass"'
    specs = tuple(
        engine_spec("native", EngineOptions((str(write_rules(tmp_path / name, text)),)))
        for name, text in (("a.conf", COUNTS), ("b.conf", more))
    )

    def time(at, in_turns=False):
        sample = [Drawn(Exchange(b"GET", b"/?a=1", time=at, client="192.0.2.1"), 2.0)] * 9
        return paired.time_pair(specs, sample, 2, 10, in_turns)

    return time


@pytest.mark.parametrize("shares", [True, False])
def test_each_side_keeps_its_times_and_counters_expire(three_passes, monkeypatch, shares):
    if not shares:
        monkeypatch.setattr(paired, "can_share_a_core", lambda: False)
    requests = three_passes(1_700_000_000)
    assert [(each.weight, len(each.passes)) for each in requests] == [(2, 3)] * 9
    for before, after in requests[-1].passes.values():
        assert (set(before.rule_ns) & {"2", "3"}, set(after.rule_ns) & {"2", "3"}) == (
            {"2"},
            {"2", "3"},
        )


def test_turns_can_be_asked_for(three_passes, monkeypatch):
    monkeypatch.setattr(paired, "_at_once", None)
    assert [len(each.passes) for each in three_passes(1_700_000_000, in_turns=True)] == [3] * 9


def test_a_repetition_that_meets_a_rate_limit_does_not_count(three_passes):
    assert [list(each.passes) for each in three_passes(None)] == [[0, 1]] + [[0]] * 8
