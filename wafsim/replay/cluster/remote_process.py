"""An engine's process on a Dask worker, as its supervisor sees it.

A worker that leaves counts as a kill of the process, so the supervisor recovers as it does at home.
"""

import pickle
from itertools import count
from typing import Any

from wafsim.engines.protocol import Heartbeat
from wafsim.model.errors import WafsimError
from wafsim.replay.cluster.calls import Call, packed
from wafsim.replay.cluster.hosting import Gone, Order, converse, open_engine
from wafsim.replay.cluster.link import Pending, WorkerGoneError, new_key
from wafsim.replay.cluster.roster import Roster
from wafsim.replay.cluster.user_files import Entry, Question, entry_for
from wafsim.replay.process import WorkerLostError

# A machine that fails takes several workers along, and the scheduler learns of them one by one.
_MOST_OPENINGS = 10


class _WorkerLeftError(WorkerLostError):
    was_killed = True

    def __init__(self, worker: str) -> None:
        blameless = Heartbeat()
        blameless.rest()
        super().__init__("crashed", f"the Dask worker {worker} left", blameless, has_vanished=True)


class RemoteProcess:
    """The first message opens the engine. Each later one goes when its reply is asked for."""

    def __init__(self, roster: Roster) -> None:
        self._roster, self._link = roster, roster.link
        self._opening: bytes | None = None
        self._message: bytes | None = None
        self._lease: Pending | None = None
        self._is_killed = False
        self._turns = count()

    def send(self, message: object) -> None:
        if self._opening is None:
            self._opening = packed(message)
            self._start()
        else:
            self._message = packed(message)

    def receive(self, patience: float, is_opening: bool = False) -> Any:
        order = Order(self._message, patience, is_opening)
        for _ in range(_MOST_OPENINGS if is_opening else 1):
            lease = self._lease or self._start()
            try:
                return self._opened(lease, order) if is_opening else self._reply(lease, order)
            except WorkerGoneError:
                self._roster.losses.add(lease.worker)
                self.close()
        raise _WorkerLeftError(lease.worker)

    def keep_on(self, core: int) -> bool:
        return False

    def kill(self) -> None:
        self._is_killed = True

    def close(self) -> None:
        if lease := self._lease:
            self._lease = None
            self._roster.release(lease.worker)
            lease.future.release()

    def _start(self) -> Pending:
        worker, key = self._roster.place(self._check_wanted), new_key("engine")
        self._lease = self._link.start(worker, key, Call(open_engine, (key, self._opening)))
        return self._lease

    def _opened(self, lease: Pending, order: Order) -> Any:
        self._result(lease)
        loaded, restored = self._reply(lease, order)
        self._roster.check_alike(lease.worker, loaded)
        return loaded, restored

    def _reply(self, lease: Pending, order: Order) -> Any:
        with self._roster.turn_on(lease.worker):
            heard = self._converse(lease, order)
            while isinstance(heard, Question):
                heard = self._converse(lease, entry_for(heard))
        if isinstance(heard, Gone):
            raise WorkerGoneError
        if isinstance(heard, WafsimError) and order.is_opening:
            raise WafsimError(f"on the worker {lease.worker}: {heard.cause}", heard.position)
        if isinstance(heard, Exception):
            raise heard
        return heard

    def _converse(self, lease: Pending, said: Order | Entry) -> object:
        self._check_wanted()
        call = Call(converse, (lease.future.key, next(self._turns), said))
        pending = self._link.start(lease.worker, new_key("task"), call)
        try:
            return pickle.loads(self._result(pending))
        finally:
            pending.future.release()

    def _result(self, pending: Pending) -> Any:
        try:
            return self._link.result(pending, self._check_wanted)
        except OSError as error:
            raise self._link.error(f"the worker {pending.worker} failed: {error}") from None

    def _check_wanted(self) -> None:
        if self._is_killed:
            raise WafsimError("the replay has ended")
