"""Lets a short replay start on two cores: a worker imports its modules while the rules are read,
and this process imports its own while the worker compiles them.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from importlib import import_module

from wafsim.replay.process import WorkerProcess


@dataclass(slots=True)
class _Ahead:
    workers: list[WorkerProcess] = field(default_factory=list)
    own_modules: Sequence[str] = ()


_AHEAD = ContextVar[_Ahead | None]("ahead", default=None)


@contextmanager
def head_start(worker_modules: Sequence[str], own_modules: Sequence[str]) -> Iterator[None]:
    """For the first replay in the block."""
    ahead = _Ahead([WorkerProcess(modules=worker_modules)], own_modules)
    token = _AHEAD.set(ahead)
    try:
        yield
    finally:
        _AHEAD.reset(token)
        for unused in ahead.workers:
            unused.close()


def new_worker() -> WorkerProcess:
    ahead = _AHEAD.get()
    return ahead.workers.pop() if ahead and ahead.workers else WorkerProcess()


def use_the_wait() -> None:
    if ahead := _AHEAD.get():
        for name in ahead.own_modules:
            import_module(name)
