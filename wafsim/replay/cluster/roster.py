"""The workers of a cluster that are fit for a replay, and which of them gets the next engine."""

import pkgutil
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

from wafsim.model.errors import WafsimError
from wafsim.model.rules import LoadedRules
from wafsim.replay.cluster.calls import Call
from wafsim.replay.cluster.link import Link, Pending, WorkerGoneError, new_key
from wafsim.replay.cluster.machines import Machine, this_build, this_machine

# For the first worker to appear, and for one to take the place of the last that left.
START_SECONDS, RETURN_SECONDS = 5.0, 30.0

_POLL_SECONDS = 0.25


class Roster:
    """`used` has the machines that got an engine, and `losses` the workers that left with one."""

    def __init__(self, link: Link, timed: bool) -> None:
        self.link = link
        self.used: dict[str, Machine] = {}
        self.losses: set[str] = set()
        self._timed = timed
        self._build = this_build()
        self._placing = threading.Lock()
        self._machines: dict[str, Machine] = {}
        self._engines = Counter[str]()
        self._cores: dict[str, threading.Semaphore] = {}
        self._first: tuple[str, str] | None = None
        cause = "this scheduler has no workers; start some with 'dask worker'"
        self.threads = self._await_workers(START_SECONDS, cause, lambda: None)

    def capacity(self) -> int:
        """How many engines can work at once."""
        machines = {each.identity for each in self._machines.values()}
        return sum(self._room(each, self.threads) for each in machines)

    def place(self, check: Callable[[], None]) -> str:
        """The worker for one more engine. `check` is called while it waits, and can raise."""
        with self._placing:
            cause = f"all workers have left, and none came within {RETURN_SECONDS:g} s"
            threads = self._await_workers(RETURN_SECONDS, cause, check)
            on_machine = Counter[str]()
            for each in threads:
                on_machine[self._machines[each].identity] += self._engines[each]
            filled = {each: n / self._room(each, threads) for each, n in on_machine.items()}
            worker = min(
                threads,
                key=lambda w: (filled[self._machines[w].identity], self._engines[w] / threads[w]),
            )
            self._engines[worker] += 1
            self.used[worker] = machine = self._machines[worker]
            cores = threading.Semaphore(self._core_count(machine.identity))
            self._cores.setdefault(machine.identity, cores)
            return worker

    def release(self, worker: str) -> None:
        self._engines[worker] -= 1

    def turn_on(self, worker: str) -> AbstractContextManager[object]:
        """Held during a task. A machine that took over another's engines has more than cores."""
        return self._cores[self._machines[worker].identity] if self._timed else nullcontext()

    def check_alike(self, worker: str, loaded: LoadedRules) -> None:
        """Which engine a request happens to reach must not decide its verdict."""
        own = _traits(loaded)
        self._first = first, traits = self._first or (worker, own)
        if own != traits:
            raise self.link.error(
                f"the workers' engines differ: {first} has {traits}, and {worker} has {own}. "
                "Install the same packages on each, or name one engine with --engine"
            )

    def _core_count(self, identity: str) -> int:
        shares = (each.cores for each in self._machines.values() if each.identity == identity)
        return len(frozenset[int]().union(*shares))

    def _room(self, identity: str, threads: dict[str, int]) -> int:
        count = sum(n for each, n in threads.items() if self._machines[each].identity == identity)
        return min(count, self._core_count(identity)) if self._timed else count

    def _await_workers(
        self, seconds: float, cause: str, check: Callable[[], None]
    ) -> dict[str, int]:
        deadline = time.monotonic() + seconds
        while not (threads := self._fit_workers(check)):
            if time.monotonic() > deadline:
                raise self.link.error(cause)
            time.sleep(_POLL_SECONDS)
            check()
        return threads

    def _fit_workers(self, check: Callable[[], None]) -> dict[str, int]:
        threads = self.link.workers()
        strangers = [each for each in threads if each not in self._machines]
        for build, machine in [self._inquire(each) for each in strangers]:
            with suppress(WorkerGoneError):
                self._check_build(build, check)
                self._machines[machine.worker] = self.link.result(machine, check)
        return {
            each: min(count, len(self._machines[each].cores)) if self._timed else count
            for each, count in threads.items()
            if each in self._machines
        }

    def _inquire(self, worker: str) -> tuple[Pending, Pending]:
        return self._ask(worker, Call(this_build)), self._ask(worker, Call(this_machine))

    def _ask(self, worker: str, call: Call) -> Pending:
        return self.link.start(worker, new_key("check"), call)

    def _check_build(self, asked: Pending, check: Callable[[], None]) -> None:
        found = self._if_installed(asked, check)
        if found is None:
            version = Call(pkgutil.resolve_name, ("wafsim._version:__version__",))
            found = self._if_installed(self._ask(asked.worker, version), check)
        if found != self._build:
            has = "no wafsim" if found is None else f"wafsim {found}"
            raise self.link.error(
                f"the worker {asked.worker} has {has}; install this machine's there, which is "
                f"{self._build}, and restart the worker"
            )

    def _if_installed(self, asked: Pending, check: Callable[[], None]) -> Any:
        try:
            return self.link.result(asked, check)
        except ImportError as error:
            if not (error.name or "wafsim").startswith("wafsim"):
                raise WafsimError(f"the worker {asked.worker} lacks {error.name}") from None
        except AttributeError:
            pass
        return None


def _traits(loaded: LoadedRules) -> str:
    engine = loaded.engine
    traits = [f"{engine.name} {engine.version}", f"{engine.basis} costs"]
    traits += ["no times for rules"] * (not engine.times_rules)
    if unable := sum(bool(rule.not_evaluated) for rule in loaded.rules):
        traits.append(f"{unable} of the rules not evaluated")
    return f"{traits[0]} ({', '.join(traits[1:])})"
