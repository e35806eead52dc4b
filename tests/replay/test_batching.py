from itertools import islice, repeat

from tests.engines.harness import FORM, get, post
from wafsim.replay.batching import Batcher


def sizes(exchange, seconds_each):
    batcher, found = Batcher(), []
    for batch in islice(batcher.batches(repeat(exchange)), 12):
        found.append(len(batch))
        batcher.note_time(len(batch) * seconds_each)
    return found


def test_batches_start_small_and_grow_until_they_take_seconds():
    found = sizes(get(), 0.01)
    assert found[0] < 10
    assert 1 < found[-1] * 0.01 < 5
    assert sizes(get(), 1) == [found[0]] * 12


def test_a_batch_is_bounded_in_requests_and_in_bytes():
    assert max(sizes(get(), 0)) <= 1024
    assert max(sizes(post(FORM, b"a" * 10**6), 0)) <= 5
