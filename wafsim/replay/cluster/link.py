"""The connection to a Dask scheduler: makes calls on the workers that the caller names."""

import asyncio
import logging
import pickle
import re
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from wafsim.model.errors import Position, WafsimError
from wafsim.model.extras import NEEDS_CLUSTER
from wafsim.model.urls import masked_url
from wafsim.replay.cluster.calls import Call, packed

CONNECT_SECONDS = 5.0

_POLL_SECONDS = 0.2
_ADDRESS = re.compile(r"(?:(?:tcp|tls)://)?(?:[\w.-]+|\[[\da-fA-F:.]+\]):(\d{1,5})/?")
_HIGHEST_PORT = 65535
_SETTINGS = {"distributed.admin.large-graph-warning-threshold": "1 TB"}


class WorkerGoneError(Exception):
    """The Dask worker has left, with the engines that it had."""


class Pending(NamedTuple):
    worker: str
    future: Any


def new_key(purpose: str) -> str:
    return f"wafsim-{purpose}-{uuid.uuid4().hex}"


@contextmanager
def without_machine_id() -> Iterator[None]:
    """Dask names a client by the hardware address, for which libuuid opens a daemon's socket."""
    getnode, uuid.getnode = uuid.getnode, lambda: uuid.uuid4().node
    try:
        yield
    finally:
        uuid.getnode = getnode


class Link:
    def __init__(self, address: str) -> None:
        form = _ADDRESS.fullmatch(address)
        if not form or not 0 < int(form[1]) <= _HIGHEST_PORT:
            shown = masked_url(address).rpartition("@")[2]
            raise WafsimError(f"a scheduler's address is like tcp://HOST:8786, not '{shown}'")
        self._address = address.removesuffix("/")
        self._asking = threading.Lock()
        self._threads: dict[str, int] = {}
        self._asked = -_POLL_SECONDS
        with ExitStack() as stack:
            self._client = self._connect(stack)
            self.close = stack.pop_all().close

    def error(self, cause: str) -> WafsimError:
        return WafsimError(cause, Position(self._address))

    def workers(self) -> dict[str, int]:
        """Their numbers of threads, by address."""
        with self._asking:
            self._check_connection()
            if time.monotonic() - self._asked >= _POLL_SECONDS:
                try:
                    self._threads = dict(sorted(self._client.nthreads().items()))
                except OSError:
                    raise self._lost() from None
                self._asked = time.monotonic()
            return self._threads

    def start(self, worker: str, key: str, call: Call) -> Pending:
        self._check_connection()
        future = self._client.submit(pickle.loads, packed(call), key=key, workers=[worker])
        return Pending(worker, future)

    def result(self, pending: Pending, check: Callable[[], None] = lambda: None) -> Any:
        """`check` is called while it waits, and can raise. So can the call."""
        from distributed import KilledWorker

        # Not with a timeout of Dask's, which leaves coroutines behind that print tracebacks.
        loop = self._client.loop.asyncio_loop
        fetching = asyncio.run_coroutine_threadsafe(_awaited(pending.future), loop)
        while not wait([fetching], _POLL_SECONDS).done:
            check()
            # Dask would keep the task until that address came back.
            if pending.worker not in self.workers():
                raise WorkerGoneError
        try:
            return fetching.result()
        except (KilledWorker, CancelledError):
            self._check_connection()
            raise WorkerGoneError from None

    def _connect(self, stack: ExitStack) -> Any:
        try:
            import dask
            import distributed
        except ImportError:
            raise WafsimError(f"--scheduler {NEEDS_CLUSTER}") from None
        # What matters of Dask's tracebacks is told in one message.
        for logger in map(logging.getLogger, ("asyncio", "distributed", "tornado")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        stack.enter_context(dask.config.set(_SETTINGS))
        connect: Any = distributed.Client
        try:
            # This thread may have an event loop already, as in a notebook.
            with ThreadPoolExecutor(1) as thread:
                kind = thread.submit(asyncio.run, _kind_of_server(self._address)).result()
            if kind in ("Worker", "Nanny"):
                raise OSError("this is a worker's address")
            with warnings.catch_warnings(action="ignore"), without_machine_id():
                client = connect(self._address, timeout=CONNECT_SECONDS, set_as_default=False)
        except Exception as error:
            raise self.error(f"cannot connect to a Dask scheduler here: {_cause(error)}") from None
        stack.callback(client.close, CONNECT_SECONDS)
        return client

    def _check_connection(self) -> None:
        if self._client.status != "running":
            raise self._lost()

    def _lost(self) -> WafsimError:
        return self.error("the connection to the scheduler was lost")


async def _awaited(future: Any) -> Any:
    return await future


async def _kind_of_server(address: str) -> str:
    """Dask's client would wait for ever for a server of another protocol to greet it."""
    import distributed

    dask: Any = distributed
    security = dask.Security().get_connection_args("client")
    async with dask.rpc(address, timeout=CONNECT_SECONDS, connection_args=security) as server:
        identity = await asyncio.wait_for(server.identity(), CONNECT_SECONDS + 1)
    return str(identity["type"])


def _cause(error: BaseException) -> str:
    if isinstance(error, TypeError) and "TLS" in str(error):
        return "TLS needs a certificate in Dask's configuration (distributed.comm.tls)"
    while inner := error.__cause__ or getattr(error, "real_error", None):
        error = inner
    if isinstance(error, TimeoutError | MemoryError) or not str(error):
        return "no scheduler answers"
    return str(getattr(error, "strerror", None) or error).splitlines()[0][:200]
