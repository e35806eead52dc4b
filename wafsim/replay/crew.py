"""The workers of one replay, and those of this machine in particular."""

import pickle
import threading
from collections.abc import Callable
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, Generic, Protocol, TypeVar, cast

from wafsim.engines.protocol import Engine, EngineSpec
from wafsim.hardware.topology import usable_threads
from wafsim.model.errors import WafsimError
from wafsim.model.rules import LoadedRules
from wafsim.replay.head_start import new_worker
from wafsim.replay.process import WorkerProcess
from wafsim.replay.scoring import Pace, host_here
from wafsim.replay.supervisor import Supervisor
from wafsim.replay.tasks import Answer, Task
from wafsim.runs.facts import Host

_Answer_co = TypeVar("_Answer_co", covariant=True)
# Only on some systems does Ctrl-C end a wait.
_POLL_SECONDS = 0.2
_TOO_MANY = "This machine offers {} cores, so no more workers than that timed the rules."


class Ticket(Protocol[_Answer_co]):
    def done(self) -> bool: ...

    def result(self) -> _Answer_co:
        """Waits for it. It is asked once."""


class Crew(Protocol):
    """Engines that were opened from one spec. A worker's death does not show in an answer."""

    @property
    def size(self) -> int:
        """How many tasks it performs at once."""

    @property
    def notes(self) -> list[str]:
        """Sentences for the run, asked for at its end."""

    @property
    def warnings(self) -> list[str]: ...

    @property
    def host(self) -> Host:
        """The machine whose times the run has."""

    @property
    def paces(self) -> list[Pace]: ...

    def wait_until_open(self) -> LoadedRules: ...

    def submit(self, task: Task[Answer], lane: int | None = None) -> Ticket[Answer]:
        """Returns at once. Tasks have a `lane`, below `size`, exactly if the rules keep state:
        those of one lane are performed in order, and by one engine.
        """

    def close(self) -> None:
        """Drops the tasks that are not done. It may be called twice."""


class _Ticket(Generic[Answer]):
    """Not a `Future`, whose lock a Ctrl-C could leave held."""

    def __init__(self) -> None:
        self._box: SimpleQueue[tuple[Answer | None, BaseException | None]] = SimpleQueue()

    def fill(self, work: Callable[[], Answer]) -> None:
        try:
            self._box.put((work(), None))
        except BaseException as error:
            self._box.put((None, error))

    def done(self) -> bool:
        return not self._box.empty()

    def result(self) -> Answer:
        while True:
            try:
                answer, error = self._box.get(timeout=_POLL_SECONDS)
            except Empty:
                continue
            if error:
                raise error
            return cast(Answer, answer)


_Inbox = SimpleQueue[tuple[Task[Any], _Ticket[Any]] | None]


class SupervisedCrew:
    """Each supervisor is served by a thread, so that none waits for the recorder."""

    def __init__(self, size: int, new_supervisor: Callable[[], Supervisor]) -> None:
        self.size = size
        self.host = host_here()
        self._supervisors: list[Supervisor] = []
        self._inboxes: list[_Inbox] = []
        self._threads: list[threading.Thread] = []
        self._is_closed = False
        try:
            # All at once, though rules that keep state may turn out to have use for only one.
            while len(self._supervisors) < self.size:
                self._supervisors.append(new_supervisor())
        except BaseException as error:
            self.close()
            if isinstance(error, OSError):
                raise WafsimError(f"cannot start {self.size} workers: {error.strerror}") from None
            raise

    @property
    def notes(self) -> list[str]:
        lost = any(supervisor.lost_state for supervisor in self._supervisors)
        return ["The engine was restarted and lost its state on the way."] * lost

    @property
    def warnings(self) -> list[str]:
        return []

    @property
    def paces(self) -> list[Pace]:
        return [pace for supervisor in self._supervisors for pace in supervisor.paces.values()]

    def wait_until_open(self) -> LoadedRules:
        return self._supervisors[0].wait_until_open()

    def submit(self, task: Task[Answer], lane: int | None = None) -> Ticket[Answer]:
        if not self._threads:
            self._begin()
        ticket = _Ticket[Answer]()
        self._inboxes[lane or 0].put((task, ticket))
        return ticket

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        for supervisor in self._supervisors:
            supervisor.abandon()
        for inbox in self._inboxes:
            inbox.put(None)
        for thread in self._threads:
            thread.join()
        for supervisor in self._supervisors:
            supervisor.close()

    def _begin(self) -> None:
        has_lanes, shared = self.wait_until_open().engine.keeps_state, _Inbox()
        for supervisor in self._supervisors:
            self._inboxes.append(inbox := _Inbox() if has_lanes else shared)
            thread = threading.Thread(target=self._serve, args=(supervisor, inbox), daemon=True)
            thread.start()
            self._threads.append(thread)

    def _serve(self, supervisor: Supervisor, inbox: _Inbox) -> None:
        while (given := inbox.get()) and not self._is_closed:
            task, ticket = given
            ticket.fill(partial(supervisor.perform, task))


class _PackedSpec:
    """Pickled once for all workers."""

    def __init__(self, spec: EngineSpec) -> None:
        self.files = spec.files
        self._pickled = pickle.dumps(spec, pickle.HIGHEST_PROTOCOL)

    def open(self) -> Engine:
        return cast(EngineSpec, pickle.loads(self._pickled)).open()


class LocalCrew(SupervisedCrew):
    def __init__(
        self, spec: EngineSpec, timed: bool, timeout: float, jobs: int, scores: bool = False
    ) -> None:
        self._jobs = jobs
        size = min(jobs, len(usable_threads())) if timed else jobs
        # To be given its spec, a process must have started. So all are started first.
        self._started: list[WorkerProcess] = []
        packed = _PackedSpec(spec) if size > 1 else spec
        try:
            super().__init__(size, partial(Supervisor, packed, timed, timeout, scores, self._start))
        finally:
            while self._started:
                self._started.pop().close()

    def _start(self) -> WorkerProcess:
        while not self._supervisors and len(self._started) < self.size:
            self._started.append(new_worker())
        return self._started.pop(0) if self._started else WorkerProcess()

    @property
    def notes(self) -> list[str]:
        return [_TOO_MANY.format(self.size)] * (self.size < self._jobs) + super().notes
