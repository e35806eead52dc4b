"""The process in which an engine runs. It speaks pickles with its supervisor over stdin and stdout.

Each request gets one reply: a result, or an exception.
"""

import gc
import mmap
import pickle
import signal
import sys
import time
from collections.abc import Sequence
from importlib import import_module
from typing import BinaryIO

from wafsim.engines.protocol import BatchResult, Heartbeat
from wafsim.model.errors import WafsimError
from wafsim.model.exchange import Exchange
from wafsim.replay.scoring import Scorer
from wafsim.replay.signals import STOP_SIGNALS
from wafsim.replay.spawning import die_with_parent, take_over_streams

_HEAP_RESERVE = 8 * 2**20
_SECONDS_BETWEEN_SWEEPS = 10


def main(heartbeat_path: str, *modules: str) -> None:
    # These reach the whole job, and it is the supervisor that decides what ends.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    die_with_parent()
    requests, replies = take_over_streams()
    with open(heartbeat_path, "r+b") as file:
        heartbeat = Heartbeat(memoryview(mmap.mmap(file.fileno(), 0)).cast("q"))
    # A collection in mid-request would be charged to whichever rule was running.
    gc.disable()
    try:
        for name in modules:
            import_module(name)
        _serve(requests, replies, heartbeat)
    except EOFError:
        return
    except WafsimError as error:
        _reply(replies, error)
    except Exception as error:
        _reply(replies, RuntimeError(f"{type(error).__name__}: {error}"[:300]))


def _serve(requests: BinaryIO, replies: BinaryIO, heartbeat: Heartbeat) -> None:
    spec, state, timed, scores = pickle.load(requests)
    engine = spec.open()
    restored = state is None or engine.restore(state)
    gc.freeze()
    _grow_heap()
    scorer = Scorer(engine, heartbeat) if scores else None
    _reply(replies, (engine.loaded, restored))
    state = {}

    def evaluate(batch: Sequence[Exchange]) -> BatchResult:
        result = scorer.run(batch) if scorer else engine.run(batch, timed, heartbeat)
        heartbeat.rest()
        state.update(result.state)
        return result

    swept = time.monotonic()
    while True:
        answer = pickle.load(requests).perform(engine.loaded, evaluate)
        _reply(replies, (answer, state, scorer and scorer.pace))
        del answer
        state.clear()
        # The caches of an engine are many objects, and seldom garbage.
        sweeps = timed or time.monotonic() - swept > _SECONDS_BETWEEN_SWEEPS
        gc.collect(2 if sweeps else 0)
        swept = time.monotonic() if sweeps else swept


def _grow_heap() -> None:
    """Or the rule that first needs a fresh page of memory would pay for it, batch after batch.

    Once glibc has seen a large block freed, it serves and keeps smaller ones in its heap.
    """
    untouched = bytes(2 * _HEAP_RESERVE)
    del untouched
    touched = b"." * _HEAP_RESERVE
    del touched


def _reply(replies: BinaryIO, message: object) -> None:
    replies.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    replies.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
