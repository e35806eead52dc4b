from tests.engines.harness import FORM, get, post
from wafsim.engines.protocol import Heartbeat
from wafsim.engines.rehearsals import Rehearsals


class Stage:
    """Each request takes as many milliseconds as its URI says."""

    def __init__(self, batch):
        self.now, self.seen = 0, []
        self.rehearsals = Rehearsals(self.rehearse, lambda: self.now)
        self.rehearsals.warm_up(batch, Heartbeat())

    def rehearse(self, exchange):
        self.seen.append(exchange)
        self.now += int(exchange.uri) * 10**6
        return {"1": 100}


def test_rehearsals_take_a_hundredth_of_the_time():
    stage = Stage([get(b"1")] * 20)
    start, stage.seen, comparisons = stage.now, [], 0
    for _ in range(1000):
        stage.now += 10**8
        comparisons += stage.rehearsals.repeat_if_due().comparisons
    assert comparisons > 100
    assert len(stage.seen) * 10**6 <= 0.0101 * (stage.now - start)


def test_a_slow_request_runs_once_and_a_large_one_is_cut():
    stage = Stage([post(FORM, b"a" * 10_000, b"1"), get(b"5000"), get(b"1")])
    stage.rehearsals.repeat_if_due()
    assert [each.uri for each in stage.seen] == [b"1", b"5000", b"1", b"1"]
    assert all(len(each.body) < 1000 for each in stage.seen)
