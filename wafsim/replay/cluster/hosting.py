"""The part that runs in a Dask worker: it keeps engines' processes from one task to the next.

An engine lives while the worker knows the task that opened it. Dask forgets that when the client
lets go of its future, or disappears.
"""

import pickle
import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from typing import Any, NamedTuple

from wafsim.model.errors import WafsimError
from wafsim.replay.cluster.calls import Call, packed
from wafsim.replay.cluster.user_files import Entry, mailboxes
from wafsim.replay.process import WorkerLostError, WorkerProcess

_WATCH_SECONDS = 0.2
# Questions come in bursts. In between, looking often would disturb the timing.
_FIRST_POLL_SECONDS, _LAST_POLL_SECONDS = 0.002, 0.05


class Order(NamedTuple):
    """Asks for the engine's reply, after a `message` if there is one."""

    message: bytes | None
    patience: float
    is_opening: bool


class Gone:
    """Stands for the reply of an engine that the worker no longer has."""


_guests: dict[str, "_Guest"] = {}


def open_engine(key: str, message: bytes) -> None:
    """`key` is that of the task that this runs in."""
    from distributed import get_worker

    if key not in _guests:
        _guests[key] = _Guest(key, get_worker(), message)


def converse(key: str, turn: int, said: Order | Entry) -> bytes:
    """The engine's reply, its `Question`, or an exception. An entry answers a question."""
    guest = _guests.get(key)
    return guest.converse(turn, said) if guest else packed(Gone())


class _Guest:
    def __init__(self, key: str, worker: Any, message: bytes) -> None:
        self._in_use, self._has_ended = threading.Lock(), threading.Event()
        self._receiver = ThreadPoolExecutor(1)
        self._reply: Future[object] = Future()
        self._last_turn = -1, b""
        started: Future[WorkerProcess] = Future()
        # The process dies with the thread that starts it.
        threading.Thread(target=self._keep, args=(key, worker, started), daemon=True).start()
        self._process = started.result()
        self._questions, self._entries = mailboxes(self._process.folder)
        with self._in_use:
            self._process.send(Call(pickle.loads, (message,)))

    def converse(self, turn: int, said: Order | Entry) -> bytes:
        with self._in_use:
            # Dask may run a task twice.
            if turn != self._last_turn[0] and not self._has_ended.is_set():
                self._last_turn = turn, packed(self._heard_after(said))
            return packed(Gone()) if self._has_ended.is_set() else self._last_turn[1]

    def _heard_after(self, said: Order | Entry) -> object:
        if isinstance(said, Order):
            self._reply = self._receiver.submit(self._receive, said)
        else:
            self._entries.put(said)
        seconds = _FIRST_POLL_SECONDS
        while not wait([self._reply], seconds).done:
            if question := self._questions.take():
                return question
            seconds = min(2 * seconds, _LAST_POLL_SECONDS)
        return self._reply.result()

    def _receive(self, order: Order) -> object:
        if order.message is not None:
            self._process.send(Call(pickle.loads, (order.message,)))
        try:
            return self._process.receive(order.patience, order.is_opening)
        except (WorkerLostError, WafsimError) as error:
            self._process.kill()
            return error

    def _keep(self, key: str, worker: Any, started: Future[WorkerProcess]) -> None:
        try:
            # Dask clears that folder, also after a worker that was killed.
            process = WorkerProcess(worker.local_directory)
        except OSError as error:
            started.set_exception(error)
            return
        with closing(process):
            started.set_result(process)
            while key in worker.state.tasks and worker.status.name not in ("closed", "failed"):
                self._has_ended.wait(_WATCH_SECONDS)
            self._has_ended.set()
            _guests.pop(key, None)
            process.kill()
            with self._in_use:
                self._receiver.shutdown()
