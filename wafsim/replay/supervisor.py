"""Keeps one engine running. A crash or a hang costs the request that caused it, and no other."""

import threading
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, cast

from wafsim.engines.protocol import NO_REQUEST, NO_RULE, BatchResult, EngineSpec
from wafsim.model.cost import Totals
from wafsim.model.errors import WafsimError
from wafsim.model.exchange import Exchange
from wafsim.model.outcome import Outcome
from wafsim.model.rules import LoadedRules
from wafsim.replay.journal import Journal
from wafsim.replay.process import Process, WorkerLostError, WorkerProcess
from wafsim.replay.scoring import Pace
from wafsim.replay.tasks import Answer, Judging, Task

# Loading runs scripts, which can hang.
_LEAST_SECONDS_TO_OPEN = 120.0
# So many deaths in a row for which no request is to blame are the engine's own.
_MOST_BLAMELESS_DEATHS = 3

_State = dict[Hashable, object]


class Supervisor:
    """Takes one task or batch at a time. Between `submit` and `result`, other work can be done.

    With `scores`, `paces` has the machine's speed as each worker saw it, by the worker's number.
    """

    def __init__(
        self,
        spec: EngineSpec,
        timed: bool,
        timeout: float,
        scores: bool = False,
        start: Callable[[], Process] = WorkerProcess,
    ) -> None:
        self.lost_state = False
        self.paces: dict[int, Pace] = {}
        self._scores = scores and timed
        self._restarts = 0
        self._spec = spec
        self._timed = timed
        self._timeout = timeout
        self._state: _State = {}
        self._has_worked = False
        self._journal = Journal()
        self._task: object = None
        self._blameless_deaths = 0
        self._batch: Sequence[Exchange] = ()
        self._loaded: LoadedRules | None = None
        self._core: int | None = None
        self._changing_worker = threading.Lock()
        self._is_abandoned = False
        self._start = start
        self._worker = start()
        self._send_spec(None)

    def wait_until_open(self) -> LoadedRules:
        if self._loaded is None:
            self._loaded = self._await_opening()
        return self._loaded

    def perform(self, task: Task[Answer]) -> Answer:
        loaded = self.wait_until_open()
        self._send(task)
        try:
            return cast(Answer, self._answer())
        except WorkerLostError as loss:
            # Here its exchanges can be told apart.
            return task.perform(loaded, partial(self._recover, loss=loss))

    def run(self, batch: Sequence[Exchange]) -> BatchResult:
        return self.perform(Judging(batch))[0] if batch else BatchResult([], Totals())

    def submit(self, batch: Sequence[Exchange]) -> None:
        self.wait_until_open()
        self._batch = batch
        self._send(Judging(batch))

    def result(self) -> BatchResult:
        try:
            return cast(BatchResult, self._answer()[0])
        except WorkerLostError as loss:
            return self._recover(self._batch, loss)

    def keep_on(self, core: int) -> bool:
        """Runs the engine on that core alone, also after a restart. False if it cannot."""
        self._core = core
        return self._worker.keep_on(core)

    def abandon(self) -> None:
        """For another thread to call: whatever is going on here soon ends with an error."""
        with self._changing_worker:
            self._is_abandoned = True
            self._worker.kill()

    def close(self) -> None:
        self._worker.close()
        self._journal.close()

    def _send(self, task: object) -> None:
        self._task = task
        self._worker.send(task)

    def _send_spec(self, state: _State | None) -> None:
        self._worker.send((self._spec, state, self._timed, self._scores))

    def _await_opening(self, state: _State | None = None) -> LoadedRules:
        patience, deaths = max(self._timeout, _LEAST_SECONDS_TO_OPEN), 0
        while True:
            try:
                loaded, restored = self._worker.receive(patience, is_opening=True)
                break
            except WorkerLostError as loss:
                deaths += 1
                if not loss.has_vanished or deaths > 1:
                    cause = f"the engine failed while it loaded the rules: {loss}"
                    raise WafsimError(cause) from None
                self._replace_worker(state)
        self.lost_state |= not restored
        if self._core is not None:
            self._worker.keep_on(self._core)
        assert isinstance(loaded, LoadedRules)
        return loaded

    def _restart(self, loss: WorkerLostError) -> None:
        """All work is done again only after a kill: crashes can be many, and take the state."""
        if loss.was_killed and self.wait_until_open().hides_state and self._journal.is_whole:
            for _ in range(_MOST_BLAMELESS_DEATHS):
                self._replace_worker(None)
                self._await_opening()
                try:
                    for task in self._journal:
                        self._worker.send(task)
                        self._worker.receive(self._timeout)
                    return
                except WorkerLostError as again:
                    if not again.was_killed:
                        break
            self._journal.close()
        state = self._state if self._has_worked else None
        self._replace_worker(state)
        self._await_opening(state)

    def _replace_worker(self, state: _State | None) -> None:
        with self._changing_worker:
            if self._is_abandoned:
                raise WafsimError("the replay has ended")
            dead, self._worker = self._worker, self._start()
        dead.close()
        self._restarts += 1
        self._send_spec(state)

    def _answer(self) -> Any:
        """If the worker is lost, another is ready by the time that is raised."""
        try:
            answer, state, pace = self._worker.receive(self._timeout)
        except WorkerLostError as loss:
            self._blameless_deaths += loss.request == NO_REQUEST
            if self._blameless_deaths >= _MOST_BLAMELESS_DEATHS:
                raise WafsimError(f"the engine keeps failing between requests: {loss}") from None
            self._restart(loss)
            raise
        if self.wait_until_open().hides_state:
            self._journal.add(self._task)
        self._has_worked, self._blameless_deaths = True, 0
        if pace:
            self.paces[self._restarts] = pace
        for key, value in state.items():
            if value is None:
                self._state.pop(key, None)
            else:
                self._state[key] = value
        return answer

    def _recover(self, batch: Sequence[Exchange], loss: WorkerLostError) -> BatchResult:
        """The dead worker took its results with it, so the batch runs again, in pieces."""
        whole = BatchResult([], Totals())
        pieces = self._around(batch, loss, is_suspect=False)
        while pieces:
            piece, is_suspect = pieces.pop()
            if isinstance(piece, Outcome):
                whole.outcomes.append(piece)
            elif piece:
                self._send(Judging(piece))
                try:
                    whole.extend(self._answer()[0])
                except WorkerLostError as again:
                    pieces += self._around(piece, again, is_suspect)
        return whole

    def _around(
        self, batch: Sequence[Exchange], loss: WorkerLostError, is_suspect: bool
    ) -> list[tuple[Sequence[Exchange] | Outcome, bool]]:
        """The pieces, last first, and whether each is a request that a worker has died on.

        It may have been killed from outside, or in work that the engine does ahead for a whole
        batch. So unless a rule hung on the request, that is first tried again, alone.
        """
        at = loss.request
        if at == NO_REQUEST:
            return [(batch, is_suspect)]
        middle: Sequence[Exchange] | Outcome = batch[at : at + 1]
        rules = self.wait_until_open().rules
        rule = (loss.rule_name or None) if loss.rule == NO_RULE else rules[loss.rule].id
        is_plain = len(batch) == 1 or (loss.status == "timeout" and rule is not None)
        if is_suspect or (is_plain and not loss.has_vanished):
            middle = Outcome(loss.status, failure=loss.cause, failed_rule=rule)
        return [(batch[at + 1 :], False), (middle, True), (batch[:at], False)]
