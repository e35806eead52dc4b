"""libmodsecurity behind the `Engine` protocol: verdicts, and the time of each whole request."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from wafsim.engines.evidence import evidence_for
from wafsim.engines.modsecurity.alerts import AlertReader
from wafsim.engines.modsecurity.configuration import (
    dead_patterns,
    load_into_library,
    without_xml_validation,
)
from wafsim.engines.modsecurity.library import library_version, load_library
from wafsim.engines.modsecurity.session import Session, Transcript
from wafsim.engines.modsecurity.witnesses import Witnesses, switches_engine
from wafsim.engines.preemption import ATTEMPTS, PreemptionWatch
from wafsim.engines.protocol import BatchResult, EngineOptions, Heartbeat
from wafsim.engines.seclang_rules import describe, keeps_state
from wafsim.model.cost import Totals
from wafsim.model.errors import WafsimError
from wafsim.model.exchange import Exchange
from wafsim.model.outcome import MAX_HITS_PER_MATCH, Hit, LimitHit, Match, Outcome
from wafsim.model.rules import EngineInfo, LoadedRules
from wafsim.seclang.dialect import V3
from wafsim.seclang.effective import EffectiveRule, effective_rules
from wafsim.seclang.ruleset import RuleSet, load_rules

_COST_MEANING = "time inside libmodsecurity on this machine, for whole requests only"


@dataclass(frozen=True, slots=True)
class ModSecuritySpec:
    ruleset: RuleSet

    @classmethod
    def from_options(cls, options: EngineOptions) -> Self:
        if options.dialect != V3.name:
            raise WafsimError("libmodsecurity is version 3; --dialect v2 needs --engine native")
        return cls(without_xml_validation(load_rules(options.rules, V3, options.paranoia)))

    @property
    def files(self) -> Sequence[Path]:
        return self.ruleset.files

    def open(self) -> "ModSecurityEngine":
        return ModSecurityEngine(self.ruleset)


class ModSecurityEngine:
    def __init__(self, ruleset: RuleSet) -> None:
        entries = effective_rules(ruleset)
        rules = [each for each in entries if isinstance(each, EffectiveRule) and not each.removed]
        self._rules = {rule.id: rule for rule in rules}
        self._infos = {rule.id: describe(rule) for rule in rules}
        self._switches_to = {rule.id: switches_engine(rule) for rule in rules}
        self._initial_mode = ruleset.settings.rule_engine
        self._keeps_state = any(map(keeps_state, rules))
        self._is_warm = False
        self._witnesses = Witnesses(rules)
        library = load_library()
        instance = library.msc_init()
        handle, self._folder = load_into_library(library, ruleset, self._witnesses)
        self._session = Session(library, instance, handle)
        self._alerts = AlertReader(self._folder.name)
        version = library_version(library, instance)
        engine = EngineInfo(
            "modsecurity",
            version,
            V3.name,
            cost_meaning=_COST_MEANING,
            keeps_state=self._keeps_state,
        )
        notes = (*ruleset.notes, *self._notes(ruleset))
        self.loaded = LoadedRules(engine, tuple(self._infos.values()), notes, ruleset.snapshot())

    def run(self, batch: Sequence[Exchange], timed: bool, heartbeat: Heartbeat) -> BatchResult:
        result = BatchResult([], Totals())
        for index, exchange in enumerate(batch):
            heartbeat.begin_request(index)
            transcript = self._transcribe(exchange, timed and not self._keeps_state, heartbeat)
            outcome = self._outcome(exchange, transcript, timed)
            result.totals.matches.update(match.rule for match in outcome.matches)
            result.outcomes.append(outcome)
        return result

    def restore(self, state: Mapping[Hashable, object]) -> bool:
        return not self._keeps_state

    def _notes(self, ruleset: RuleSet) -> Iterator[str]:
        yield from dead_patterns(ruleset)
        if self._keeps_state:
            yield (
                "These rules keep collections. libmodsecurity runs on today's clock, not the "
                "recording's, and 3.0.9 never expires them: use --engine native for rate limits."
            )
        if ruleset.settings.keeps_uploads:
            yield "Uploads are not written to disk, so FILES_TMP_CONTENT is empty."

    def _transcribe(self, exchange: Exchange, may_repeat: bool, heartbeat: Heartbeat) -> Transcript:
        """A request is repeated if it was the first, which pays for page faults, or preempted."""
        for _ in range(ATTEMPTS):
            watch = PreemptionWatch()
            transcript = self._session.run(exchange, heartbeat)
            if not may_repeat or (self._is_warm and not watch.was_preempted()):
                break
            self._is_warm = True
        return transcript

    def _outcome(self, exchange: Exchange, transcript: Transcript, timed: bool) -> Outcome:
        hits: dict[str, list[Hit]] = {}
        mode, blocking_rule, limits = self._initial_mode, None, []
        alerts = [self._alerts.read(line) for line in transcript.lines]
        logged = {alert.rule for alert in alerts if alert}
        for line, alert in zip(transcript.lines, alerts, strict=True):
            if alert is None or alert.rule not in self._rules:
                if b"body limit" in line[:30]:
                    limits.append(LimitHit(f"Sec{line.split()[0].decode()}BodyLimit"))
                continue
            hits.setdefault(alert.rule, []).extend([alert.hit] if alert.hit else [])
            if self._witnesses.confirmed_by.get(alert.rule, alert.rule) not in logged:
                continue
            mode = self._switches_to[alert.rule] or mode
            # Under DetectionOnly the library reports no intervention, so the log has to tell.
            stops = mode == "DetectionOnly" or (mode == "On" and transcript.intervened)
            if stops and blocking_rule is None and self._infos[alert.rule].blocks:
                blocking_rule = alert.rule
        return Outcome(
            blocked=transcript.intervened or blocking_rule is not None,
            blocking_rule=blocking_rule,
            matches=tuple(self._match(exchange, rule, found) for rule, found in hits.items()),
            limits=tuple(limits),
            cost_ns=transcript.elapsed_ns if timed else None,
        )

    def _match(self, exchange: Exchange, rule: str, hits: list[Hit]) -> Match:
        """The log names the last link's variable only; for the others, any target may be it."""
        links = [
            [("&" if each.counts else "") + each.name for each in link.targets if not each.excludes]
            for link in self._rules[rule].links
        ]
        named = [hit.variable.decode("utf-8", "surrogateescape") for hit in hits]
        if named and not any(name.startswith("&") for name in links[-1]):
            links[-1] = named
        evidence = evidence_for(exchange, links)
        return Match(rule, self._infos[rule].logs, tuple(hits[:MAX_HITS_PER_MATCH]), None, evidence)
