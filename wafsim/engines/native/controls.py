"""Compiles `ctl`: changes to the settings and the rules for the rest of one exchange."""

from collections.abc import Sequence

from wafsim.engines.native.targets import runtime_exclusions
from wafsim.engines.native.transaction import Effect, Transaction
from wafsim.seclang.dialect import Dialect
from wafsim.seclang.effective import EffectiveRule
from wafsim.seclang.finder import RuleFinder

_SWITCHED_SETTINGS = {
    "requestBodyAccess": "request_body_access",
    "responseBodyAccess": "response_body_access",
}
_LIMIT_SETTINGS = {
    "requestBodyLimit": "request_body_limit",
    "responseBodyLimit": "response_body_limit",
}


class Controls:
    def __init__(self, rules: Sequence[EffectiveRule], dialect: Dialect) -> None:
        self._dialect = dialect
        self._finder = RuleFinder(dialect)
        for rule in rules:
            self._finder.add(rule.id, rule.tags, rule.message)
        self._sec_actions = {n for n, rule in enumerate(rules) if rule.links[0].operator is None}

    def compile(self, option: str, value: str) -> Effect | None:
        if option.startswith("ruleRemove"):
            return self._removal(option, value)
        if option == "ruleEngine":
            return lambda transaction: setattr(transaction.settings, "rule_engine", value)
        if option in _SWITCHED_SETTINGS:
            switch = _SWITCHED_SETTINGS[option]
            return lambda transaction: setattr(transaction.settings, switch, value == "On")
        if option in _LIMIT_SETTINGS:
            limit = _LIMIT_SETTINGS[option]
            return lambda transaction: setattr(transaction.settings, limit, int(value))
        if option == "forceRequestBodyVariable":
            return lambda transaction: setattr(transaction, "forces_body_variable", value == "On")
        if option == "requestBodyProcessor":
            return self._processor(value.encode())
        return None

    def _processor(self, name: bytes) -> Effect:
        is_kept = self._dialect.keeps_document_parser and name in (b"JSON", b"XML")

        def choose(transaction: Transaction) -> None:
            transaction.scalars["REQBODY_PROCESSOR"] = name
            if is_kept:
                transaction.document_parser = name

        return choose

    def _removal(self, option: str, value: str) -> Effect:
        targets = value.partition(";")[2] if "Target" in option else ""
        chosen = self._finder.find_for_control(option, value)
        if option == "ruleRemoveById" and not self._dialect.secaction_is_ordinary_rule:
            chosen -= self._sec_actions
        if not targets:
            return lambda transaction: transaction.removed_rules.update(chosen)
        added = tuple(runtime_exclusions(targets, self._dialect))

        def exclude(transaction: Transaction) -> None:
            exclusions = transaction.exclusions
            for index in chosen:
                known = exclusions.get(index)
                if known is None:
                    exclusions[index] = added
                elif added[0] not in known:
                    exclusions[index] = known + added

        return exclude
