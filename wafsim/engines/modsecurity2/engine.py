"""ModSecurity 2 in Apache behind the `Engine` protocol."""

import time
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from wafsim.engines.client_state import state_is_by_client
from wafsim.engines.kinds import MODSECURITY2
from wafsim.engines.modsecurity2.attribution import Attribution, Case
from wafsim.engines.modsecurity2.configuration import Configuration, Site, fit_for_apache
from wafsim.engines.modsecurity2.installation import Installation, find_apache
from wafsim.engines.modsecurity2.laboratory import Laboratory, Specimen
from wafsim.engines.modsecurity2.sampling import Allowance, Stratum
from wafsim.engines.modsecurity2.server import RequestLostError, Server
from wafsim.engines.modsecurity2.verdicts import outcome_of
from wafsim.engines.modsecurity2.wire import Message, UnsendableError
from wafsim.engines.modsecurity2.witnesses import Witnesses
from wafsim.engines.protocol import NO_RULE, BatchResult, EngineOptions, Heartbeat
from wafsim.engines.rehearsals import LAYOUT_ERROR, shortened
from wafsim.engines.seclang_rules import describe, keeps_state, reads_clock
from wafsim.model.cost import Totals
from wafsim.model.display import counted
from wafsim.model.errors import WafsimError
from wafsim.model.exchange import Exchange
from wafsim.model.outcome import Outcome
from wafsim.model.rules import EngineInfo, LoadedRules
from wafsim.seclang.dialect import V2
from wafsim.seclang.effective import EffectiveRule, effective_rules
from wafsim.seclang.ruleset import RuleSet, load_rules

_MEANING = "the processor time that ModSecurity 2 adds to Apache on this machine"
_OF_LOOPBACK = ("REMOTE_HOST", "REMOTE_PORT", "SERVER_ADDR", "SERVER_PORT")
# Of the timeout, so that the engine gives up on a request before its supervisor gives up on it.
_PATIENCE = 0.9
_WARM_UP_REQUESTS, _WARM_UP_SECONDS = 8, 1
# The seconds that each may take at first, and then its share of the replay's own time.
_PROFILING, _TRYING_REMOVALS = (4.0, 0.3), (5.0, 0.15)
# A stamp takes a little more or less between rules than after another stamp.
_STAMP_ERROR_NS = 200


@dataclass(frozen=True, slots=True)
class ModSecurity2Spec:
    """Without `attributes`, only whole requests are timed."""

    ruleset: RuleSet
    installation: Installation
    timed: bool
    timeout: float
    attributes: bool = True

    @classmethod
    def from_options(cls, options: EngineOptions) -> Self:
        options.check_basis()
        if options.basis == "modeled" or options.model is not None:
            raise WafsimError(
                f"the cost model is of libmodsecurity 3, so {MODSECURITY2} has only measured costs"
            )
        installation = find_apache()
        ruleset = fit_for_apache(load_rules(options.rules, V2, options.paranoia))
        return cls(ruleset, installation, options.timed, options.timeout)

    @property
    def files(self) -> Sequence[Path]:
        return self.ruleset.files

    def open(self) -> "ModSecurity2Engine":
        return ModSecurity2Engine(self)


class ModSecurity2Engine:
    """A request's cost is the time of an Apache with the module, less that of one without."""

    def __init__(self, spec: ModSecurity2Spec) -> None:
        self._spec = spec
        ruleset = spec.ruleset
        entries = effective_rules(ruleset)
        self._rules = rules = [e for e in entries if isinstance(e, EffectiveRule) and not e.removed]
        self._keeps_state = any(map(keeps_state, rules))
        self._witnesses = witnesses = Witnesses(rules)
        self._is_on = ruleset.settings.rule_engine != "Off"
        self._is_warm = False
        self._attribution: Attribution | None = None
        self._servers: list[Server] = []
        with ExitStack() as self._stack:
            witnessed = replace(ruleset, statements=tuple(witnesses.added_to(ruleset.statements)))
            self._guarded = self._start(witnessed, [Site(witnesses.log_format(self._is_on))])
            if spec.timed:
                self._prepare_timing()
            for server in self._servers:
                server.wait_until_ready()
            self._stack = self._stack.pop_all()
        info = EngineInfo(
            MODSECURITY2,
            spec.installation.version,
            V2.name,
            cost_meaning=_MEANING,
            times_rules=self._attribution is not None,
            splits_rules=False,
            systematic_error=LAYOUT_ERROR,
            least_error_ns=_STAMP_ERROR_NS,
            keeps_state=self._keeps_state,
            library=str(spec.installation.module("security2")),
        )
        notes = (*ruleset.notes, *self._caveats())
        self.loaded = LoadedRules(
            info,
            tuple(map(describe, rules)),
            notes,
            ruleset.snapshot(),
            state_is_by_client=self._keeps_state and state_is_by_client(ruleset),
            hides_state=self._keeps_state,
        )

    def run(self, batch: Sequence[Exchange], timed: bool, heartbeat: Heartbeat) -> BatchResult:
        for server in self._servers:
            server.on_progress = lambda: heartbeat.begin_step(NO_RULE)
            server.share_cores()
        if timed and self._spec.timed:
            outcomes, totals = self._run_timed(batch, heartbeat)
        else:
            outcomes, totals = [self._judge(each)[0] for each in heartbeat.through(batch)], Totals()
        totals.matches = Counter(match.rule for outcome in outcomes for match in outcome.matches)
        return BatchResult(outcomes, totals)

    def restore(self, state: Mapping[Hashable, object]) -> bool:
        return not self._keeps_state

    def close(self) -> None:
        """For use outside a worker, whose death ends each Apache."""
        self._stack.close()

    def _start(self, ruleset: RuleSet | None, sites: Sequence[Site]) -> Server:
        configuration = Configuration(self._spec.installation, ruleset, sites)
        server = Server(configuration, _PATIENCE * self._spec.timeout)
        self._servers.append(self._stack.enter_context(closing(server)))
        return server

    def _run_timed(
        self, batch: Sequence[Exchange], heartbeat: Heartbeat
    ) -> tuple[list[Outcome], Totals]:
        if not self._is_warm:
            self._warm_up(batch, heartbeat)
        began = time.monotonic()
        # All of them first, as taking turns with the laboratory would leave the caches cold.
        results = [self._time(exchange) for exchange in heartbeat.through(batch)]
        if self._attribution is None:
            return [outcome for outcome, _ in results], Totals()
        cases = [
            Case(place, outcome.cost_ns, Stratum.of(batch[place], outcome), specimen)
            for place, (outcome, specimen) in enumerate(results)
            if specimen and outcome.cost_ns is not None
        ]
        times, totals = self._attribution.split(cases, time.monotonic() - began, heartbeat)
        return [replace(each, rule_ns=times.get(n)) for n, (each, _) in enumerate(results)], totals

    def _warm_up(self, batch: Sequence[Exchange], heartbeat: Heartbeat) -> None:
        """A fresh Apache pays for each page of code and memory that it first touches."""
        self._is_warm = True
        deadline = time.monotonic() + _WARM_UP_SECONDS
        for exchange in heartbeat.through(map(shortened, batch[:_WARM_UP_REQUESTS])):
            _, specimen = self._time(exchange)
            if time.monotonic() > deadline:
                break
            if specimen and self._attribution:
                self._attribution.laboratory.profile(specimen)
        self._guarded.forget()

    def _time(self, exchange: Exchange) -> tuple[Outcome, Specimen | None]:
        outcome, specimen = self._judge(exchange)
        if specimen:
            with suppress(RequestLostError):
                own_ns = self._bare.send(specimen.as_served).cpu_ns
                outcome = replace(outcome, cost_ns=max(specimen.reply.cpu_ns - own_ns, 0))
        return outcome, specimen

    def _judge(self, exchange: Exchange) -> tuple[Outcome, Specimen | None]:
        """A request that did not finish gives no specimen."""
        try:
            message = Message.of(exchange)
            reply = self._guarded.send(message)
        except UnsendableError as error:
            return Outcome("error", failure=f"it cannot be sent to Apache, as {error}"), None
        except RequestLostError as loss:
            return Outcome(loss.status, failure=loss.cause), None
        testimony = self._witnesses.read(reply.record)
        mode = self._spec.ruleset.settings.rule_engine
        outcome = outcome_of(message.marked(exchange), reply, testimony, mode)
        if outcome.status != "finished":
            return outcome, None
        phases = {rule.id: rule.phase for rule, _ in testimony.matched}
        is_stopped_early = not reply.is_served and phases.get(outcome.blocking_rule or "") == 1
        outcome = replace(outcome, warnings=message.departures + outcome.warnings)
        return outcome, Specimen(message, reply, phases.keys(), is_stopped_early)

    def _prepare_timing(self) -> None:
        self._bare = bare = self._start(None, [Site(self._witnesses.log_format(False)), Site()])
        if self._spec.attributes and self._is_on:
            laboratory = Laboratory(
                self._spec.ruleset, self._rules, self._start, lambda each: bare.send(each, 1).cpu_ns
            )
            allowances = Allowance(*_PROFILING), Allowance(*_TRYING_REMOVALS)
            self._attribution = Attribution(laboratory, *allowances)

    def _caveats(self) -> Iterator[str]:
        if self._attribution and (groups := self._attribution.laboratory.groups):
            spans = ", ".join(f"{ids[0]} to {ids[-1]} ({len(ids)})" for ids in groups)
            yield (
                f"Groups of detection rules that are timed by removing them: {spans}. A stopwatch "
                "between rules splits each group's time, and times the other rules."
            )
        if self._keeps_state:
            yield (
                "These rules keep collections. Apache expires them by today's clock, not the "
                "recording's: use --engine native --dialect v2 for rate limits."
            )
        if timely := [rule.id for rule in self._rules if reads_clock(rule)]:
            yield (
                f"The time is tested by {counted(len(timely), 'rule')} (first: {timely[0]}). "
                "Apache sees today's; --engine native --dialect v2 sees the recording's."
            )
        for variable in _OF_LOOPBACK:
            if readers := [rule.id for rule in self._rules if _reads(rule, variable)]:
                yield (
                    f"{variable} is tested by {counted(len(readers), 'rule')} (first: "
                    f"{readers[0]}). It is that of the private Apache's connection, not the "
                    "recording's."
                )


def _reads(rule: EffectiveRule, variable: str) -> bool:
    return any(target.variable == variable for link in rule.links for target in link.targets)
