"""What a link does where the variables of `TX` that it reads are known. The native engine says."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from wafsim.engines.native.actions import set_variable
from wafsim.engines.native.fields import Store
from wafsim.engines.native.operators import compile_operator
from wafsim.engines.native.persistent import Persistence
from wafsim.engines.native.regex import RegexLimitError
from wafsim.engines.native.targets import TargetList
from wafsim.engines.native.transaction import Transaction
from wafsim.engines.native.transformations import transformations_of
from wafsim.model.errors import WafsimError
from wafsim.model.exchange import Exchange
from wafsim.seclang.actions import parse_assignment
from wafsim.seclang.effective import EffectiveRule
from wafsim.seclang.macros import MACRO
from wafsim.seclang.syntax import Target, to_bytes
from wafsim.workflows.optimizing.compiler.program import Program, actions_of, macros_in, read_by

# By key, in lower case. None is a value that depends on the request; a missing key is unset.
Known = Mapping[str, bytes | None]
# With this key, so may any other.
ANY_KEY = "\0"

# Their results rest on nothing but their argument and the value.
_PURE = frozenset(
    (
        *("beginsWith", "contains", "endsWith", "eq", "ge", "gt", "le", "lt", "pm", "rx"),
        *("streq", "unconditionalMatch", "within"),
    )
)
_WRITES = ("setvar", "expirevar", "deprecatevar")
# Captures, and the flags that an engine sets.
_SET_BY_ENGINE = r"\d+|msc_.*"


def merged(one: Known, other: Known) -> Known:
    if one is other or one == other:
        return one
    return {key: one.get(key) if one.get(key) == other.get(key) else None for key in {*one, *other}}


class Constants:
    def __init__(self, program: Program) -> None:
        self._program, self._dialect = program, program.dialect
        self._transformations = transformations_of(program.base)
        actions = (action for rule in program.rules for action in actions_of(rule))
        writes = [parse_assignment(each.value or "") for each in actions if each.name in _WRITES]
        open_keys = {w.key for w in writes if w.collection == "TX" and MACRO.search(w.key)}
        patterns = [_SET_BY_ENGINE, *map(_any_expansion, open_keys)]
        self._is_untracked = re.compile("|".join(patterns), re.DOTALL).fullmatch
        self._may_lose_targets = {
            place
            for control in program.controls
            if re.search(r"(?i)\bTX\b", control.target)
            for place in control.chosen
        }
        self._outcomes: dict[object, bool | None] = {}
        self._deciding: defaultdict[str, set[bytes]] = defaultdict(set)
        self._varying: set[str] = set()

    def settings(self) -> dict[str, bytes]:
        """The variables that have decided a link by their value, and never had another."""
        steady = sorted(self._deciding.keys() - self._varying)
        return {key: min(seen) for key in steady if len(seen := self._deciding[key]) == 1}

    def can_be_constant(self, place: int, number: int = 0) -> bool:
        link = self._program.rules[place].links[number]
        if link.operator is None:
            return link.script is None
        tested = [each for each in link.targets if not each.excludes]
        return (
            link.operator.name in _PURE
            and len(tested) == 1
            and _keys(read_by(self._program.rules[place], number)[0]) is not None
            and not link.has("multiMatch")
            and place not in self._may_lose_targets
        )

    def outcome(self, place: int, number: int, known: Known) -> bool | None:
        """Whether a link matches. None if that depends on the request."""
        rule = self._program.rules[place]
        if not self.can_be_constant(place, number):
            return None
        if rule.links[number].operator is None:
            return True
        values = self._values(read_by(rule, number)[0], known)
        if values is None:
            return None
        key = place, number, *values.items()
        if key not in self._outcomes:
            self._outcomes[key] = self._tested(rule, number, self._transaction(values))
            if not any(target.counts for target in rule.links[number].targets):
                for name, value in values.items():
                    self._deciding[name].add(value)
        return self._outcomes[key]

    def after(self, place: int, number: int, known: Known, is_sure: bool) -> Known:
        """Once a link has acted. If it `is_sure` to match, it does so exactly once."""
        rule = self._program.rules[place]
        own = rule.links[number].actions
        writes = [action for action in rule.actions_of(number) if action.name in _WRITES]
        is_sure = is_sure and writes == [action for action in own if action.name == "setvar"]
        for action in writes:
            assignment = parse_assignment(action.value or "")
            key, text = assignment.key.lower(), assignment.value or ""
            if assignment.collection != "TX" or key not in self._program.keys_read:
                continue
            read = macros_in(text) + [Target("TX", key)] * text.startswith(("+", "-", "%"))
            is_plain = action.name == "setvar" and not assignment.deletes and (is_sure or not read)
            values = self._values(read, known) if is_plain and not MACRO.search(key) else None
            value = None
            if values is not None:
                transaction = self._transaction(values)
                set_variable(assignment, self._dialect)(transaction)
                value = transaction.tx.value(to_bytes(key)) or None
            known = {**known, key: value if is_sure or value == known.get(key) else None}
            self._varying.update([key] * (known[key] is None))
        return known

    def misses_empty(self, rule: EffectiveRule) -> bool:
        """Whether the first link surely does not match an empty value."""
        operator = rule.links[0].operator
        if operator is None or MACRO.search(operator.argument):
            return False
        if rule.links[0].has("multiMatch") and self._transformed(rule, 0, b""):
            return False
        if operator.name in ("pmFromFile", "detectSQLi", "detectXSS"):
            return not (operator.negated or self._transformed(rule, 0, b""))
        is_pure = operator.name in _PURE
        return is_pure and self._matches(rule, 0, b"", self._transaction({})) is False

    def _values(self, targets: Iterable[Target], known: Known) -> dict[str, bytes] | None:
        """Of those that are set, if all are known."""
        keys = _keys(targets)
        if keys is None or (keys and ANY_KEY in known):
            return None
        if any(self._is_untracked(key) or known.get(key, b"") is None for key in keys):
            return None
        return {key: value for key in keys if (value := known.get(key)) is not None}

    def _transaction(self, values: Mapping[str, bytes]) -> Transaction:
        stores = Store("TX", False), Store("ENV", False)
        for key, value in values.items():
            stores[0].set(to_bytes(key), value)
        settings = self._program.base.settings
        persistence = Persistence(settings.collection_timeout, hashed=False)
        return Transaction(Exchange(b"GET", b"/"), self._dialect, settings, persistence, 0, *stores)

    def _tested(self, rule: EffectiveRule, number: int, transaction: Transaction) -> bool | None:
        updates = rule.updated_targets if number == 0 else ()
        targets = TargetList(rule.links[number].targets, updates, self._dialect, {})
        values = targets.collect(transaction, None)
        return bool(values) and self._matches(rule, number, values[0][1], transaction)

    def _matches(
        self, rule: EffectiveRule, number: int, value: bytes, transaction: Transaction
    ) -> bool | None:
        link = rule.links[number]
        assert link.operator is not None
        try:
            test = compile_operator(link.operator, self._program.base)
            found = test(self._transformed(rule, number, value), transaction)
        except (WafsimError, RegexLimitError):
            return None
        # A negated operator captures as it misses.
        if found and link.operator.negated and link.has("capture"):
            return None
        return bool(found) != link.operator.negated

    def _transformed(self, rule: EffectiveRule, number: int, value: bytes) -> bytes:
        for name in rule.transformations_of(number):
            value = self._transformations[name](value)
        return value


def _keys(targets: Iterable[Target]) -> list[str] | None:
    """None unless each is one key of `TX`."""
    keys = []
    for target in targets:
        if target.variable != "TX" or not target.key or target.is_regex or "%" in target.key:
            return None
        keys.append(target.key.lower())
    return keys


def _any_expansion(key: str) -> str:
    return ".*".join(map(re.escape, MACRO.sub("\0", key).lower().split("\0")))
