from types import SimpleNamespace

from wafsim.engines.protocol import BatchResult, Heartbeat
from wafsim.hardware import gauge, kernels
from wafsim.hardware.gauge import Stretches
from wafsim.hardware.target import Speed
from wafsim.model.cost import Totals
from wafsim.model.rules import EngineInfo, LoadedRules
from wafsim.replay.scoring import Pace, Scorer, score_of


def test_samples_fall_between_requests_and_the_supervisor_still_sees_each(monkeypatch):
    events, heartbeat = [], Heartbeat()
    monkeypatch.setattr(gauge, "_SHORTEST_GAP_NS", 0)
    monkeypatch.setattr(gauge, "_LONGEST_GAP_NS", 0)
    monkeypatch.setattr(kernels, "sample_speed", lambda: events.append("sample") or Speed(1, 2, 3))

    def run(batch, _timed, own):
        events.extend(heartbeat.request for _ in own.through(batch))
        return BatchResult([], Totals())

    # It times whole requests, and only its split is modeled.
    engine = SimpleNamespace(loaded=LoadedRules(EngineInfo("a", "1", basis="modeled"), ()), run=run)
    scorer = Scorer(engine, heartbeat)
    scorer.run("ab")
    assert events[1:6] == ["sample", 0, "sample", 1, "sample"]
    score = score_of([scorer.pace])
    assert (score.regex, score.bytes, score.modeled) == (1, 3, None)


def test_each_workers_modeled_speed_weighs_as_long_as_it_worked():
    speed = Speed(1, 1, 1)
    paces = [Pace(Stretches.one(ns, speed, speed), modeled) for ns, modeled in ((1, 3), (3, 1))]
    assert score_of(paces).modeled == 1.5
    assert score_of([]) is None
