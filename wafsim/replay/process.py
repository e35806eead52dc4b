"""One worker process: starts it, talks to it, watches its heartbeat and ends it."""

import mmap
import os
import pickle
import queue
import signal
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Protocol

from wafsim.engines.protocol import HEARTBEAT_BYTES, NO_REQUEST, Heartbeat
from wafsim.model.errors import WafsimError
from wafsim.model.outcome import Status
from wafsim.replay.spawning import spawn

_POLL_SECONDS = 0.05
_CLOSED = object()


class WorkerLostError(Exception):
    """Has the heartbeat's last `request`, `rule` and `rule_name`.

    A worker that `has_vanished` ended without a word, which need not be its own fault.
    """

    def __init__(
        self, status: Status, cause: str, heartbeat: Heartbeat, has_vanished: bool = False
    ) -> None:
        super().__init__(cause)
        self.status, self.cause, self.has_vanished = status, cause, has_vanished
        self.request, self.rule = heartbeat.request, heartbeat.rule
        self.rule_name = heartbeat.rule_name

    @property
    def was_killed(self) -> bool:
        return hasattr(signal, "SIGKILL") and self.cause == _describe_exit(-signal.SIGKILL)

    def __reduce__(self) -> tuple[Any, ...]:
        return _blank_loss, self.args, vars(self)


def _blank_loss(cause: str) -> WorkerLostError:
    return WorkerLostError("crashed", cause, Heartbeat())


class Process(Protocol):
    """A `WorkerProcess`, here or on another machine."""

    def send(self, message: object) -> None: ...

    def receive(self, patience: float, is_opening: bool = False) -> Any: ...

    def keep_on(self, core: int) -> bool: ...

    def kill(self) -> None: ...

    def close(self) -> None: ...


class WorkerProcess:
    """Its temporary files go to a new `folder`, in `parent` if that is given. It imports
    `modules` while it waits for its first message.
    """

    def __init__(self, parent: str | None = None, modules: Sequence[str] = ()) -> None:
        self._folder = tempfile.TemporaryDirectory(
            prefix="wafsim-", dir=parent, ignore_cleanup_errors=True
        )
        self.folder = self._folder.name
        heartbeat = Path(self.folder, "heartbeat")
        heartbeat.write_bytes(bytes(HEARTBEAT_BYTES))
        with heartbeat.open("r+b") as file:
            self._memory = mmap.mmap(file.fileno(), 0)
        self._heartbeat = Heartbeat(memoryview(self._memory).cast("q"))
        self._process = spawn("wafsim.replay.worker", str(heartbeat), *modules, folder=self.folder)
        self._replies: queue.SimpleQueue[object] = queue.SimpleQueue()
        self._listener = threading.Thread(
            target=self._listen, args=[self._process.stdout], daemon=True
        )
        self._listener.start()

    def send(self, message: object) -> None:
        assert self._process.stdin is not None
        self._heartbeat.rest()
        # If the worker is dead, `receive` says so.
        with suppress(OSError):
            self._process.stdin.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
            self._process.stdin.flush()

    def receive(self, patience: float, is_opening: bool = False) -> Any:
        """The next reply. `patience` is how long the heartbeat may stand still, in seconds."""
        heartbeat = self._heartbeat
        beats, silence = heartbeat.beats, 0.0
        while True:
            try:
                reply = self._replies.get(timeout=_POLL_SECONDS)
                break
            except queue.Empty:
                # Counted in polls and not by the clock, so that a suspended job does not time out.
                is_busy = is_opening or heartbeat.request != NO_REQUEST
                is_stuck = heartbeat.beats == beats and is_busy
                beats, silence = heartbeat.beats, silence + _POLL_SECONDS if is_stuck else 0.0
                if silence >= patience:
                    raise self._lost("timeout", f"no progress for {patience:g} s") from None
        if reply is _CLOSED:
            raise WorkerLostError("crashed", _describe_exit(self._process.wait()), heartbeat, True)
        if isinstance(reply, WafsimError):
            raise reply
        if isinstance(reply, Exception):
            raise self._lost("crashed", str(reply))
        return reply

    def keep_on(self, core: int) -> bool:
        """False if the system refuses. Only some systems have the call."""
        try:
            os.sched_setaffinity(self._process.pid, {core})
        except OSError:
            return False
        return True

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self.kill()
        self._process.wait()
        self._listener.join()
        for stream in (self._process.stdin, self._process.stdout):
            with suppress(OSError):
                assert stream is not None
                stream.close()
        self._heartbeat.cells.release()
        self._memory.close()
        self._folder.cleanup()

    def _lost(self, status: Status, cause: str) -> WorkerLostError:
        return WorkerLostError(status, cause, self._heartbeat)

    def _listen(self, stream: IO[bytes]) -> None:
        try:
            while True:
                self._replies.put(pickle.load(stream))
        except (EOFError, OSError, pickle.UnpicklingError):
            pass
        finally:
            self._replies.put(_CLOSED)


def _describe_exit(code: int) -> str:
    if code < 0:
        return f"the engine died: {signal.strsignal(-code)}"
    return f"the engine exited with status {code}"
