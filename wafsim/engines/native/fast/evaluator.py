"""The evaluator, running only the rules and values that the screen has not ruled out."""

from bisect import bisect_left
from collections.abc import Callable

from wafsim.engines.native.evaluator import Evaluator, Finding
from wafsim.engines.native.fast.conditions import Conditions
from wafsim.engines.native.fast.reads import Scope
from wafsim.engines.native.fast.screen import Sight
from wafsim.engines.native.fast.stretches import Stretch, Stretches
from wafsim.engines.native.fast.watchlist import Watchlist
from wafsim.engines.native.fields import Entry
from wafsim.engines.native.persistent import Persistence
from wafsim.engines.native.plan import Phase, Plan, PlannedLink, PlannedRule
from wafsim.engines.native.regex import RegexLimitError
from wafsim.engines.native.request_body import load_request_body
from wafsim.engines.native.response import load_response_body
from wafsim.engines.native.transaction import Transaction
from wafsim.engines.protocol import NO_RULE
from wafsim.model.exchange import Exchange


class ScreenedEvaluator(Evaluator):
    """After `evaluate`, `scope` tells which other requests would have fared the same, and the
    conditions are those under which each body was loaded, if it was.
    """

    def __init__(self, plan: Plan, persistence: Persistence) -> None:
        super().__init__(plan, persistence)
        self.scope, self._matched_connection = Scope.ALONE, False
        self.blank = self.begin(Exchange(b"", b""), 0)
        self.watchlist = Watchlist(plan, self.blank)
        self._reads = self.watchlist.survey.links
        self._positions = {
            rule.links[0]: at
            for phase in plan.phases.values()
            for at, rule in enumerate(phase.rules)
            if rule.links
        }
        self._sight = Sight()
        self._learning: Stretch | None = None
        self.request_conditions: Conditions | None = None
        self.response_conditions: Conditions | None = None
        self.renew()

    def renew(self) -> None:
        """Watches the links that have run so far. All that was remembered is lost."""
        self.screen = screen = self.watchlist.new_screen(lambda: self.heartbeat.begin_step(NO_RULE))
        self._stretches = Stretches(screen.memory)
        self._stops = screen.memory.cache(self._stops_at, lambda key: 200 + 40 * key[1].bit_count())

    def evaluate(self, exchange: Exchange, now: float) -> Transaction:
        if self.watchlist.is_outdated:
            self.renew()
        self.scope, self._matched_connection = Scope.ALIKE, False
        self.request_conditions = self.response_conditions = None
        transaction = super().evaluate(exchange, now)
        if transaction.matches or transaction.limits:
            self.scope = max(self.scope, Scope.EQUAL)
        if transaction.stores or (self._matched_connection and self.scope is Scope.EQUAL):
            self.scope = Scope.ALONE
        return transaction

    def _run_rules(self, transaction: Transaction, phase: Phase) -> None:
        self._sight = self.screen.before_phase(transaction, phase.number)
        rules, stops = phase.rules, self._stops[phase.number, self._sight.watches]
        at = self._next_due(transaction, phase, 0)
        while at < len(rules):
            stop = stops[bisect_left(stops, at)]
            # With the engine switched off, any match can end the phase.
            if at < stop and transaction.settings.rule_engine != "Off":
                at = self._cross(transaction, phase, at, stop)
            if at == len(rules):
                return
            self.heartbeat.begin_step(rules[at].index)
            self._run_rule(transaction, rules[at])
            at = self._next_due(transaction, phase, at + 1)

    def _stops_at(self, key: tuple[int, int]) -> list[int]:
        """The positions of a phase's rules whose first link is hit, and of its end."""
        number, hit = key
        stops = [
            self._positions[link]
            for link, watch in self.screen.watches.items()
            if watch.bit & hit
            and link in self._positions
            and self._reads[link].rule.info.phase == number
        ]
        return [*sorted(stops), len(self._plan.phases[number].rules)]

    def _cross(self, transaction: Transaction, phase: Phase, at: int, stop: int) -> int:
        """Gets past the rules before `stop` that have nothing to say. Returns the next one due."""
        removed, tx = transaction.removed_rules, transaction.tx.by_key
        place = phase.number, at, stop, frozenset(removed) if removed else None
        stretch = self._stretches.find(place, tx)
        if stretch is None:
            before, keys = dict(tx), set[bytes]()
            stretch = self._learn(transaction, phase, at, stop, keys)
            stretch.writes = {key: tx[key] for key in tx if tx[key] != before.get(key)}
            self._stretches.keep(place, keys, before, stretch)
        elif stretch.end != at:
            tx.update(stretch.writes)
            transaction.matched_rules += stretch.matched_rules
            transaction.skip_count = stretch.skip_count
            transaction.skip_marker = stretch.skip_marker
            for number, group in enumerate(stretch.remembered):
                if number:
                    Evaluator._forget_matches(self, transaction)
                for name, value in group:
                    Evaluator._remember_match(self, transaction, name, value)
        return stretch.end

    def _learn(
        self, transaction: Transaction, phase: Phase, at: int, stop: int, keys: set[bytes]
    ) -> Stretch:
        """Runs a stretch, and adds to `keys` those of TX that it depends on."""
        stretch = self._learning = Stretch()
        matched = len(transaction.matched_rules)
        try:
            while at < stop and self._is_routine(transaction, phase.rules[at], keys):
                self._run_rule(transaction, phase.rules[at])
                at = self._next_due(transaction, phase, at + 1)
        finally:
            self._learning = None
        stretch.end, stretch.matched_rules = at, transaction.matched_rules[matched:]
        stretch.skip_count, stretch.skip_marker = transaction.skip_count, transaction.skip_marker
        stretch.drop_traceless(not self._dialect.matched_vars_outlive_rule)
        return stretch

    def _is_routine(self, transaction: Transaction, rule: PlannedRule, keys: set[bytes]) -> bool:
        """Whether the rule is bookkeeping, or will not get past its first link."""
        if (touched := self.watchlist.survey.bookkeeping.get(rule)) is not None:
            keys |= touched
            return True
        link = rule.links[0]
        reads = self._reads[link]
        if reads.tx_keys is None or link.test is None:
            return False
        keys |= reads.tx_keys
        if reads.is_watchable:
            return reads.watched_scope is Scope.ALIKE and bool(self._bit_of(transaction, link))
        try:
            return not (link.negated and link.captures) and all(
                (self._test(transaction, link, form) is None) != link.negated
                for name, value in super()._collect(transaction, link)
                for form in self._transform(link, name, value)
            )
        except RegexLimitError:
            return False

    def _bit_of(self, transaction: Transaction, link: PlannedLink) -> int:
        """That of the link's watch, or 0 if it has none that holds now."""
        watch = self.screen.watches.get(link)
        return watch.bit if watch and watch.holds_for(transaction) else 0

    def _run_link(
        self, transaction: Transaction, rule: PlannedRule, link: PlannedLink
    ) -> list[Finding] | None:
        findings = super()._run_link(transaction, rule, link)
        if findings is not None:
            reads = self._reads[link]
            self.scope = max(self.scope, reads.match_scope)
            self._matched_connection |= reads.reads_connection
        return findings

    def _remember_match(self, transaction: Transaction, name: bytes, value: bytes) -> None:
        if self._learning:
            self._learning.remembered[-1].append((name, value))
        super()._remember_match(transaction, name, value)

    def _forget_matches(self, transaction: Transaction) -> None:
        if self._learning:
            self._learning.remembered.append([])
        super()._forget_matches(transaction)

    def _load(self, transaction: Transaction, load: Callable[[Transaction], object]) -> object:
        if load is load_request_body:
            self.request_conditions = Conditions.of(transaction)
        elif load is load_response_body:
            self.response_conditions = Conditions.of(transaction)
        return load(transaction)

    def _collect(self, transaction: Transaction, link: PlannedLink) -> list[Entry]:
        reads = self._reads[link]
        bit = reads.is_watchable and self._bit_of(transaction, link)
        if (scope := reads.watched_scope if bit else reads.scope) > self.scope:
            self.scope = scope
        if not bit:
            if reads.is_watchable:
                self.watchlist.meet(link, transaction)
            return super()._collect(transaction, link)
        sight, collections = self._sight, transaction.collections
        if not bit & sight.watches:
            return []
        # Without the collections that have no hit, which would have to be put in order.
        transaction.collections = {
            name: collections[name]
            for name, watches in sight.by_variable.items()
            if watches & bit and name in collections
        }
        entries = super()._collect(transaction, link)
        transaction.collections = collections
        return [entry for entry in entries if sight.by_entry.get(entry, 0) & bit]
