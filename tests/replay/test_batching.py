from itertools import islice, repeat

import pytest

from tests.engines.harness import FORM, get, post
from wafsim.replay.batching import Batcher, weight


def sizes(exchange, seconds_each, count=12, **options):
    batcher, found = Batcher(**options), []
    for batch in islice(batcher.batches(repeat(exchange)), count):
        found.append(len(batch))
        batcher.note_time(sum(map(weight, batch)), len(batch) * seconds_each)
    return found


def test_batches_start_small_and_grow_until_they_take_seconds():
    found = sizes(get(), 0.01, 50)
    assert found[0] < 10
    assert 1 < found[-1] * 0.01 < 5
    assert sizes(get(), 1) == [found[0]] * 12


def test_the_last_batch_is_a_small_share_of_an_untimed_replay():
    found = sizes(get(), 0.0002, 40, timed=False, workers=2)
    assert found[-1] / sum(found) == pytest.approx(0.025, abs=0.005)


def test_tasks_shrink_toward_an_end_that_is_in_sight():
    total, found = 10**7, []
    batcher = Batcher(False, 2, lambda: min(batcher.handed_out / total, 1))
    while batcher.handed_out < total:
        found.append(batcher.size)
        batcher.handed_out += batcher.size
        batcher.note_time(batcher.size, batcher.size * 2e-7)
    assert found[-1] * 2e-7 == pytest.approx(0.02, rel=0.01)
    assert max(found) > 4 * found[-1]


def test_a_batch_is_bounded_in_requests_and_in_bytes():
    assert max(sizes(get(), 0)) <= 2048
    assert max(sizes(post(FORM, b"a" * 10**6), 0)) <= 5
