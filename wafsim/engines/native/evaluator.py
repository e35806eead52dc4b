"""Runs one exchange through a plan. This is the meaning of the rules; it times nothing.

The profiler overrides the methods under "Steps" to put a clock around each.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple

from wafsim.engines.evidence import evidence_for
from wafsim.engines.native.fields import Entry, Store
from wafsim.engines.native.operators.base import FOUND, Found
from wafsim.engines.native.persistent import Persistence
from wafsim.engines.native.plan import Phase, Plan, PlannedLink, PlannedRule
from wafsim.engines.native.regex import RegexLimitError
from wafsim.engines.native.request_body import load_request_body
from wafsim.engines.native.request_head import (
    load_connection,
    load_request_head,
    resolve_apache_path,
)
from wafsim.engines.native.response import load_response_body, load_response_head
from wafsim.engines.native.scripting import ScriptFailedError
from wafsim.engines.native.transaction import Effect, Transaction
from wafsim.engines.protocol import NO_RULE, Heartbeat
from wafsim.model.exchange import Exchange
from wafsim.model.outcome import MAX_HITS_PER_MATCH, MAX_NAME_BYTES, REGEX_LIMIT, Hit, Match
from wafsim.seclang.settings import Settings

_APACHE_CAPTURES = 10

# A variable's name, its value as the operator saw it, and what the operator found.
Finding = tuple[bytes, bytes, Found]


class Evaluator:
    def __init__(self, plan: Plan, persistence: Persistence) -> None:
        self.heartbeat = Heartbeat()
        self._plan = plan
        self._dialect = plan.ruleset.dialect
        self._persistence = persistence
        self._settings = astuple(plan.ruleset.settings)

    def begin(self, exchange: Exchange, now: float) -> Transaction:
        """A transaction into which nothing is loaded yet."""
        hashed = self._dialect.hash_table_order
        return Transaction(
            exchange,
            self._dialect,
            Settings(*self._settings),
            self._persistence,
            now,
            Store("TX", hashed),
            Store("ENV", hashed),
        )

    def evaluate(self, exchange: Exchange, now: float) -> Transaction:
        """Changes nothing but the transaction that it returns, so it can be repeated."""
        transaction = self.begin(exchange, now)
        for phase in self._reach_phases(transaction):
            self._run_phase(transaction, phase)
            self.heartbeat.begin_step(NO_RULE)
        return transaction

    def _reach_phases(self, transaction: Transaction) -> Iterator[int]:
        """Loads each part of the exchange in turn, and yields the phases that get to run."""
        settings = transaction.settings

        def goes_on() -> bool:
            return not transaction.interrupted and settings.rule_engine != "Off"

        if 0 in self._plan.phases:
            self._load(transaction, load_connection)
            yield 0
        if goes_on():
            self._load(transaction, load_request_head)
            yield 1
        if goes_on():
            if self._dialect.apache_request:
                self._load(transaction, resolve_apache_path)
            self._load(transaction, load_request_body)
        if goes_on() and (
            settings.request_body_access or not self._dialect.body_access_gates_phases
        ):
            yield 2
        if goes_on():
            self._load(transaction, load_response_head)
            yield 3
        if goes_on() and self._load(transaction, load_response_body):
            yield 4
        if settings.rule_engine != "Off":
            transaction.interrupted = False
            yield 5

    def _run_phase(self, transaction: Transaction, number: int) -> None:
        if not self._dialect.skips_cross_phases:
            transaction.skip_count, transaction.skip_marker = 0, None
        if number > transaction.allowed_through_phase:
            self._run_rules(transaction, self._plan.phases[number])

    def _run_rules(self, transaction: Transaction, phase: Phase) -> None:
        rules, at = phase.rules, 0
        while (at := self._next_due(transaction, phase, at)) < len(rules):
            self.heartbeat.begin_step(rules[at].index)
            self._run_rule(transaction, rules[at])
            at += 1

    @staticmethod
    def _next_due(transaction: Transaction, phase: Phase, at: int) -> int:
        """The first position from `at` on whose rule is to run, or that past the last rule."""
        rules = phase.rules
        while not transaction.interrupted:
            if transaction.skip_marker is not None:
                landings = phase.landings.get(transaction.skip_marker, [])
                nearest = bisect_left(landings, at)
                if nearest == len(landings):
                    break
                at, transaction.skip_marker = landings[nearest], None
            if at >= len(rules):
                break
            if transaction.skip_count:
                transaction.skip_count -= 1
            elif phase.number <= transaction.allowed_through_phase:
                # Only now, because the rest of an allowed phase still uses up a skip.
                break
            elif rules[at].links and rules[at].index not in transaction.removed_rules:
                return at
            at += 1
        return len(rules)

    def _run_rule(self, transaction: Transaction, rule: PlannedRule) -> None:
        transaction.rule_fields = rule.fields
        if transaction.scores_added:
            transaction.scores_added = {}
        if not self._dialect.matched_vars_outlive_rule:
            self._forget_matches(transaction)
        findings: list[list[Finding]] = []
        for link in rule.links:
            found = self._run_link(transaction, rule, link)
            if found is None:
                self._after_miss(transaction, rule, findings)
                return
            findings.append(found)
        for link in reversed(rule.links):
            self._act(transaction, link.on_full_match)
        transaction.matched_rules.append(rule.info.id)
        self._record(transaction, rule, findings, rule.info.logs)
        transaction.skip_count, transaction.skip_marker = rule.skip_count, rule.skip_marker
        if rule.info.blocks:
            transaction.block(rule.info.id)
        elif rule.allows_through_phase >= 0 and transaction.settings.rule_engine == "On":
            transaction.allowed_through_phase = rule.allows_through_phase
        elif transaction.settings.rule_engine == "Off":
            transaction.interrupted = self._dialect.engine_off_ends_phase
        elif rule.ends_logging:
            transaction.interrupted = transaction.settings.rule_engine == "On"
        if rule.after_verdict:
            self._act(transaction, rule.after_verdict)

    def _after_miss(
        self, transaction: Transaction, rule: PlannedRule, findings: list[list[Finding]]
    ) -> None:
        if self._dialect.matched_vars_outlive_rule and not rule.is_odd_script:
            self._forget_matches(transaction)
        if findings:
            logs = self._dialect.multimatch_logs_at_once and any(
                link.multi_match for link in rule.links[: len(findings)]
            )
            if logs:
                transaction.matched_rules.append(rule.info.id)
                self._record(transaction, rule, findings, logs=True)

    def _run_link(
        self, transaction: Transaction, rule: PlannedRule, link: PlannedLink
    ) -> list[Finding] | None:
        values: Iterable[Entry] = self._collect(transaction, link)
        if link.test is None:
            return [] if self._run_without_targets(transaction, rule, link) else None
        if link.reads_own_effects:
            values = link.targets.collect_in_turn(transaction, link.exclusion_index)
        findings: list[Finding] = []
        for name, value in values:
            for candidate in self._transform(link, name, value):
                try:
                    found = self._test(transaction, link, candidate)
                except RegexLimitError:
                    self._note_regex_limit(transaction, rule, name)
                    found = None
                except ScriptFailedError:
                    # What matched before has been acted on, but no further link is tried.
                    return findings if findings and link is rule.links[-1] else None
                if found and link.captures:
                    self._capture(transaction, found)
                if (found is None) != link.negated:
                    continue
                if len(findings) < MAX_HITS_PER_MATCH:
                    findings.append((name, candidate, found or FOUND))
                self._remember_match(transaction, name, candidate)
                self._act(transaction, link.on_each_match)
                if self._stops_at_first_match(transaction, rule, link):
                    return findings
        return findings or None

    def _run_without_targets(
        self, transaction: Transaction, rule: PlannedRule, link: PlannedLink
    ) -> bool:
        if link.script and rule.is_odd_script:
            self._act(transaction, link.on_each_match)
            return link.script(transaction)
        if link.script and not link.script(transaction):
            return False
        self._act(transaction, link.on_each_match)
        return True

    def _stops_at_first_match(
        self, transaction: Transaction, rule: PlannedRule, link: PlannedLink
    ) -> bool:
        return (
            self._dialect.acts_on_each_match
            and link is rule.links[-1]
            and (rule.info.blocks or rule.allows_through_phase >= 0)
            and transaction.settings.rule_engine == "On"
        )

    def _note_regex_limit(self, transaction: Transaction, rule: PlannedRule, name: bytes) -> None:
        transaction.hit_limit(REGEX_LIMIT, rule.info.id, name[:MAX_NAME_BYTES])
        transaction.scalars |= {"MSC_PCRE_ERROR": b"1", "MSC_PCRE_LIMITS_EXCEEDED": b"1"}
        if self._dialect.flags_match_limit_in_tx:
            transaction.tx.set(b"MSC_PCRE_LIMITS_EXCEEDED", b"1")

    def _capture(self, transaction: Transaction, found: Found) -> None:
        if not self._dialect.clears_old_captures:
            for number, capture in enumerate(found.captures):
                if capture is not None:
                    transaction.tx.set(b"%d" % number, capture)
        elif found.captures:
            for number in range(_APACHE_CAPTURES):
                transaction.tx.delete(b"%d" % number)
            for number, capture in enumerate(found.captures[:_APACHE_CAPTURES]):
                transaction.tx.set(b"%d" % number, capture or b"")

    def _remember_match(self, transaction: Transaction, name: bytes, value: bytes) -> None:
        transaction.scalars["MATCHED_VAR"] = value
        transaction.scalars["MATCHED_VAR_NAME"] = name
        transaction.fields("MATCHED_VARS").add(name, value)
        transaction.fields("MATCHED_VARS_NAMES").add(name, name)

    def _forget_matches(self, transaction: Transaction) -> None:
        if (matched := transaction.collections.get("MATCHED_VARS")) and matched.entries:
            matched.clear()
            transaction.collections["MATCHED_VARS_NAMES"].clear()
            if self._dialect.matched_vars_outlive_rule:
                del transaction.scalars["MATCHED_VAR"], transaction.scalars["MATCHED_VAR_NAME"]

    def _record(
        self, transaction: Transaction, rule: PlannedRule, findings: list[list[Finding]], logs: bool
    ) -> None:
        info = rule.info
        score = None if info.sums_score else max(transaction.scores_added.values(), default=None)
        if not (logs or info.blocks or score):
            return
        variables = [
            [
                ("&" if name in link.targets.count_names else "")
                + name.decode("utf-8", "surrogateescape")
                for name, _, _ in found
            ]
            for link, found in zip(rule.links, findings, strict=False)
        ]
        if transaction.script_inputs and any(link.script for link in rule.links):
            # A script can rest on any of what it has read, so each counts as a link.
            variables += [[name.decode("latin-1")] for name in transaction.script_inputs]
        hits = tuple(Hit.excerpt(name, value, found.span) for name, value, found in findings[0])
        evidence = evidence_for(transaction.exchange, variables)
        transaction.matches.append(Match(info.id, logs, hits, score, evidence))

    # Steps

    def _load(self, transaction: Transaction, load: Callable[[Transaction], object]) -> object:
        result = load(transaction)
        # Or the first rule to read a collection would pay for it.
        for collection in transaction.collections.values():
            collection.settle()
        return result

    def _collect(self, transaction: Transaction, link: PlannedLink) -> list[Entry]:
        return link.targets.collect(transaction, link.exclusion_index)

    def _transform(self, link: PlannedLink, name: bytes, value: bytes) -> list[bytes]:
        """What the operator sees of a value: its last form, or with multiMatch each new one."""
        forms = [value]
        for _, transformation in link.steps:
            value = transformation(value)
            if value != forms[-1]:
                forms.append(value)
        return forms if link.multi_match else forms[-1:]

    def _test(self, transaction: Transaction, link: PlannedLink, value: bytes) -> Found | None:
        return link.test(value, transaction) if link.test else None

    def _act(self, transaction: Transaction, effects: list[Effect]) -> None:
        for effect in effects:
            effect(transaction)
