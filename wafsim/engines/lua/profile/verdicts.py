"""Turns the judge's hearing of a request into an outcome."""

import time
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

from wafsim.engines.lua.access import FileAccess
from wafsim.engines.lua.disk import disk
from wafsim.engines.lua.limits import MAX_MEMORY_BYTES
from wafsim.engines.lua.profile.blame import culprits
from wafsim.engines.lua.profile.catalog import Catalog
from wafsim.engines.lua.profile.discretion import without_traffic
from wafsim.engines.lua.profile.judge import Hearing, Judge
from wafsim.engines.lua.profile.origins import RequestText
from wafsim.engines.lua.profile.worker import Arrival, Program
from wafsim.model.outcome import Hit, Match, Outcome

_OUT_OF_MEMORY = f"the script took more than {MAX_MEMORY_BYTES >> 20} MiB"
_REFUSED = "nginx itself would refuse some requests with {}. The script saw them all the same."
_IDLE = (
    "The script read nothing of the request. If it is a module, name a script that calls it as "
    "nginx.conf does."
)
_RETRIAL_SECONDS = 1.0


class Ruling(NamedTuple):
    """`matched` are the numbers of all rules that matched, and `ns` how long the hearing took."""

    outcome: Outcome
    matched: Collection[int]
    ns: int


class Court:
    def __init__(
        self,
        program: Program,
        catalog: Catalog,
        access: FileAccess,
        timeout: float,
        started: float,
        state: Mapping[Hashable, object],
    ) -> None:
        self._program, self._catalog, self._access = program, catalog, access
        self._timeout, self._started = timeout, started
        self.judge = Judge(program, catalog, timeout, access)
        self.judge.start(started, state)
        self._is_module = catalog.outline(disk().real_path(program.access_script)).is_module
        self._pristine = self.judge.worker.vm.host[b"pristine"]

    @property
    def regex_library(self) -> str | None:
        """None until the script has used it."""
        name: bytes | None = self.judge.worker.vm.host[b"regex_library"]
        return name.decode() if name and self._catalog.uses_regex else None

    def decide(self, arrival: Arrival) -> Ruling:
        self._catalog.request = request = RequestText(arrival.exchange)
        start = time.perf_counter_ns()
        hearing = self.judge.hear(arrival)
        spent = time.perf_counter_ns() - start
        matched = {*hearing.matched}
        if hearing.blocked:
            rules = culprits(hearing, self._catalog, partial(self._retry, arrival))
            matched.update(rules)
            matches = tuple(self._match(rule, hearing, request) for rule in rules)
            if hearing.error is not None:
                self._access.warnings.add(f"The script failed after it answered: {hearing.error}.")
            status = hearing.answer.status
            outcome = Outcome("finished", True, matches[-1].rule, matches, http_status=status)
        elif hearing.error is not None:
            outcome, matched = self._failure(hearing), set()
        else:
            outcome = Outcome()
            if self._is_module and not hearing.answer.parts_read:
                self._access.warnings.add(_IDLE)
        if refusal := hearing.answer.refusal:
            self._access.notes.add(_REFUSED.format(refusal))
        if warnings := self._access.warnings.take():
            outcome = replace(outcome, warnings=tuple(dict.fromkeys(map(self._told, warnings))))
        return Ruling(outcome, matched, spent)

    def _told(self, sentence: str) -> str:
        return without_traffic(sentence, self._catalog.request, self._access)

    def _failure(self, hearing: Hearing) -> Outcome:
        place = self._catalog.mention(hearing.site)
        if hearing.timed_out:
            return Outcome("timeout", failure=hearing.error, failed_rule=place)
        if hearing.error != "not enough memory":
            status = hearing.answer.status
            cause = self._told(hearing.error or "")
            if "global '" in cause and (init := self._program.unused_init):
                cause += f"; {init.name} is beside it, so name the directory or use --lua-init"
            return Outcome("error", failure=cause, failed_rule=place, http_status=status)
        self._pristine[b"collectgarbage"]()
        if self._pristine[b"collectgarbage"](b"count") * 1024 > MAX_MEMORY_BYTES / 2:
            # It holds on to that memory, so only a new worker can serve the next request.
            raise MemoryError(f"{_OUT_OF_MEMORY} at {place}")
        return Outcome("crashed", failure=_OUT_OF_MEMORY, failed_rule=place)

    def _match(self, rule: int, hearing: Hearing, request: RequestText) -> Match:
        rule_id = self._catalog.blame(rule)
        if rule not in hearing.matched:
            return Match(rule_id, evidence=request.doubt(hearing.answer.parts_read))
        value, span = self.judge.hit(hearing, rule)
        part = request.part_with(value)
        if part is None:
            # What the script decoded in its own way, or put in the place of something missing.
            evidence = request.doubt(hearing.answer.parts_read)
        else:
            evidence = "assumed" if request.exchange.mark(part) == "assumed" else "recorded"
        hit = Hit.excerpt((part or "").encode("utf-8", "surrogateescape"), value, span)
        return Match(rule_id, hits=(hit,), evidence=evidence)

    def _retry(self, arrival: Arrival, suppressed: Collection[int], garbled: int | None) -> Hearing:
        judge, undo = self._second_judge
        undo()
        return judge.hear(arrival, suppressed, garbled)

    @cached_property
    def _second_judge(self) -> tuple[Judge, Callable[[], object]]:
        judge = Judge(self._program, self._catalog, self._timeout)
        judge.start(self._started, {})
        judge.timeout = min(self._timeout, _RETRIAL_SECONDS)
        return judge, judge.worker.checkpoint()
