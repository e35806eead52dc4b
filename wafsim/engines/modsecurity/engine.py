"""libmodsecurity behind the `Engine` protocol."""

import os
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from wafsim.engines.client_state import state_is_by_client
from wafsim.engines.costing import Costing
from wafsim.engines.modsecurity.alerts import AlertReader
from wafsim.engines.modsecurity.configuration import (
    dead_patterns,
    fit_for_library,
    load_into_library,
)
from wafsim.engines.modsecurity.library import (
    library_path,
    library_version,
    load_library,
    stores_collections_on_disk,
)
from wafsim.engines.modsecurity.meters import Meter, ModelMeter, NoMeter, ProbeMeter, RequestMeter
from wafsim.engines.modsecurity.probe.addresses import rule_addresses
from wafsim.engines.modsecurity.probe.build import ProbeUnavailableError
from wafsim.engines.modsecurity.probe.probe import Probe
from wafsim.engines.modsecurity.probe.self_test import check_probe
from wafsim.engines.modsecurity.reporter import Reporter
from wafsim.engines.modsecurity.session import Session
from wafsim.engines.modsecurity.verdicts import Interpreter
from wafsim.engines.modsecurity.witnesses import Witnesses
from wafsim.engines.protocol import BatchResult, EngineOptions, Heartbeat
from wafsim.engines.rehearsals import LAYOUT_ERROR
from wafsim.engines.seclang_rules import describe, keeps_state, reads_clock, scores_silently
from wafsim.model.display import counted
from wafsim.model.errors import WafsimError
from wafsim.model.exchange import Exchange
from wafsim.model.rules import EngineInfo, LoadedRules
from wafsim.seclang.dialect import V3
from wafsim.seclang.effective import EffectiveRule, effective_rules
from wafsim.seclang.ruleset import RuleSet, load_rules

_PROBED = "time inside libmodsecurity on this machine"
_WHOLE = f"{_PROBED}, for whole requests only"
_SPLIT = "each request's time inside libmodsecurity on this machine, split among rules by a model"


@dataclass(frozen=True, slots=True)
class ModSecuritySpec:
    ruleset: RuleSet
    costing: Costing
    library: str | None = None

    @classmethod
    def from_options(cls, options: EngineOptions) -> Self:
        if options.dialect != V3.name:
            raise WafsimError(
                "libmodsecurity is version 3; --dialect v2 needs --engine native or modsecurity2"
            )
        ruleset = load_rules(options.rules, V3, options.paranoia)
        return cls(ruleset, Costing.from_options(options), options.library)

    @property
    def files(self) -> Sequence[Path]:
        library = [Path(self.library)] if self.library else []
        return (*self.ruleset.files, *self.costing.files, *library)

    def open(self) -> "ModSecurityEngine":
        return ModSecurityEngine(self.ruleset, self.costing, self.library)


class ModSecurityEngine:
    def __init__(self, ruleset: RuleSet, costing: Costing, library_file: str | None = None) -> None:
        self._library = library = load_library(library_file)
        self._ruleset = ruleset = fit_for_library(ruleset)
        entries = effective_rules(ruleset)
        self._rules = rules = [e for e in entries if isinstance(e, EffectiveRule) and not e.removed]
        self._infos = tuple(map(describe, rules))
        self._keeps_state = any(map(keeps_state, rules))
        self._notes = [*ruleset.notes, *self._caveats()]
        witnesses, reporter = Witnesses(rules), Reporter(rules)
        reporting = replace(ruleset, statements=(*ruleset.statements, reporter.rule()))
        path = library_path(library)
        self._handle, self._folder = load_into_library(library, reporting, witnesses)
        if stores_collections_on_disk(library):
            os.chdir(self._folder.name)
        self._session = Session(library, self._handle)
        self._interpreter = Interpreter(
            rules, ruleset.settings.rule_engine, witnesses, reporter, AlertReader(self._folder.name)
        )
        info = EngineInfo(
            "modsecurity",
            library_version(library),
            V3.name,
            cost_meaning=_WHOLE,
            keeps_state=self._keeps_state,
            library=path,
        )
        self._meter, info = self._best_meter(costing, info)
        self.loaded = LoadedRules(
            info,
            self._infos,
            tuple(self._notes),
            ruleset.snapshot(),
            state_is_by_client=self._keeps_state and state_is_by_client(ruleset),
            hides_state=self._keeps_state,
        )

    def run(self, batch: Sequence[Exchange], timed: bool, heartbeat: Heartbeat) -> BatchResult:
        meter = self._meter if timed else NoMeter(self._session)
        measurements, totals = meter.run(batch, heartbeat)
        outcomes = [
            self._interpreter.outcome(exchange, measurement)
            for exchange, measurement in zip(heartbeat.through(batch), measurements, strict=True)
        ]
        # The probe has counted whole matches. The log also has multiMatch chains that then failed.
        logged = Counter(match.rule for outcome in outcomes for match in outcome.matches)
        totals.matches |= logged
        return BatchResult(outcomes, totals)

    def restore(self, state: Mapping[Hashable, object]) -> bool:
        return not self._keeps_state

    def _caveats(self) -> Iterator[str]:
        yield from dead_patterns(self._ruleset)
        if self._keeps_state:
            yield (
                "These rules keep collections. libmodsecurity runs on today's clock, not the "
                "recording's, and 3.0.9 never expires them: use --engine native for rate limits."
            )
        if timely := [rule.id for rule in self._rules if reads_clock(rule)]:
            yield (
                f"The time is tested by {counted(len(timely), 'rule')} (first: {timely[0]}). "
                "libmodsecurity sees today's; --engine native sees the recording's."
            )
        if self._ruleset.settings.keeps_uploads:
            yield "Uploads are not written to disk, so FILES_TMP_CONTENT is empty."

    def _best_meter(self, costing: Costing, info: EngineInfo) -> tuple[Meter, EngineInfo]:
        """The probe, else the model, else whole requests; and what the figures then are."""
        may_rehearse = not (self._keeps_state and stores_collections_on_disk(self._library))
        whole = RequestMeter(self._session, may_rehearse)
        if not costing.timed:
            return whole, info
        if costing.basis != "modeled":
            try:
                probe = self._probe()
                return ProbeMeter(probe, may_rehearse), replace(
                    info,
                    cost_meaning=_PROBED,
                    times_rules=True,
                    sees_silent_rules=True,
                    systematic_error=LAYOUT_ERROR,
                    clock_cost_ns=probe.switch_cost_ns,
                )
            except ProbeUnavailableError as error:
                self._notes.append(f"The probe cannot time rules here: {error}.")
        if costing.basis != "measured":
            try:
                return self._model_meter(whole, costing), replace(
                    info,
                    basis="modeled",
                    cost_meaning=_SPLIT,
                    times_rules=True,
                    systematic_error=costing.unit_costs.error,
                )
            except WafsimError as error:
                self._notes.append(f"The cost model cannot run these rules: {error}.")
        return whole, info

    def _probe(self) -> Probe:
        check_probe(self._library)
        addresses = rule_addresses(self._library, self._handle, self._ruleset.statements)
        # The library runs a stand-in for these, whose time says nothing about them.
        switched_off = {info.id for info in self._infos if info.not_evaluated}
        probe = Probe(
            self._library,
            self._handle,
            {at: rule for at, rule in addresses.items() if rule not in switched_off},
            [info.id for info in self._infos],
            [rule.id for rule in self._rules if scores_silently(rule)],
        )
        if not probe.sees_pauses:
            self._notes.append(
                "This system's CPU clock is too coarse to show when the replay was paused, so a "
                "pause counts as the cost of the rule that was running."
            )
        return probe

    def _model_meter(self, whole: RequestMeter, costing: Costing) -> Meter:
        from wafsim.engines.native.cost_model.estimator import Estimator
        from wafsim.engines.native.plan import compile_plan
        from wafsim.engines.native.timeline import Timeline

        timeline = Timeline(self._ruleset)
        plan = compile_plan(self._ruleset)
        return ModelMeter(
            whole, Estimator(plan, timeline.persistence, costing.unit_costs), timeline
        )
