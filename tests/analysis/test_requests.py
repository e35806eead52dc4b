import json

from wafsim.analysis import requests
from wafsim.model.cost import Totals
from wafsim.model.exchange import Exchange
from wafsim.model.outcome import Match, Outcome
from wafsim.model.rules import EngineInfo, LoadedRules
from wafsim.runs.facts import Facts, Host
from wafsim.runs.recorder import Recorder


def test_the_lines_of_the_verdict_file_are_the_verdicts(monkeypatch):
    monkeypatch.setattr(requests, "_PAGE", 3)
    ids = ["1", "a b", 'q"', "\0", "é", "\udc80", "", "7"]
    outcomes = [
        Outcome(blocked=True),
        Outcome("timeout"),
        Outcome(http_status=200),
        Outcome(matches=(Match("2"), Match("3", logs=False), Match("1"))),
    ]
    batch = [Exchange(b"GET", b"/", id=each) for odd in ids for each in ("x", "y", odd)] * 2
    engine = EngineInfo("any", "1")
    recorder = Recorder(LoadedRules(engine, ()))
    recorder.add(batch, [Outcome()] * 24 + outcomes * 6, Totals())
    run = recorder.finish(Facts("0", 0.0, engine, Host.current(), timed=False))
    expected = [json.dumps(verdict) + "\n" for verdict in requests.verdicts(run)]
    assert ("".join(requests.verdict_lines(run)), len(expected)) == ("".join(expected), 48)
