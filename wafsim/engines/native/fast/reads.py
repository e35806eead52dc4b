"""What each link of a plan reads and writes, as far as its text tells."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

from wafsim.engines.native.operators import IMPURE, MacroTest
from wafsim.engines.native.plan import Plan, PlannedLink, PlannedRule
from wafsim.engines.seclang_rules import adds_score
from wafsim.seclang.actions import parse_assignment
from wafsim.seclang.effective import EffectiveRule
from wafsim.seclang.macros import MACRO, split_macros
from wafsim.seclang.syntax import Action, Operator, Target, to_bytes
from wafsim.seclang.vocabulary import PERSISTENT_COLLECTIONS


class Scope(IntEnum):
    """The requests that would have been evaluated in the same way."""

    ALIKE = 0  # Those with the same signature
    EQUAL = 1  # Those with the same bytes too, on any connection with that mark
    ALONE = 2


# Rules write these, from nothing that a signature leaves out.
_WRITTEN = frozenset(
    (
        *("ENV", "GEO", "HIGHEST_SEVERITY", "MATCHED_VAR_NAME", "MATCHED_VARS_NAMES"),
        *("MSC_PCRE_ERROR", "MSC_PCRE_LIMITS_EXCEEDED", "REQBODY_PROCESSOR", "RULE"),
        *("SESSIONID", "TX", "USERID"),
    )
)
_MATCHED_VALUES = frozenset(("MATCHED_VAR", "MATCHED_VARS"))
_OF_ONE_REQUEST = PERSISTENT_COLLECTIONS | {"REMOTE_PORT", "UNIQUE_ID"}
_OF_THE_CONNECTION = frozenset(
    ("REMOTE_ADDR", "REMOTE_HOST", "SERVER_ADDR", "SERVER_PORT", "USERAGENT_IP")
)
_OF_SEVERAL_PARTS = frozenset(("FULL_REQUEST", "FULL_REQUEST_LENGTH"))
_EXPANDING = frozenset(
    ("deprecatevar", "expirevar", "initcol", "setenv", "setrsc", "setsid", "setuid", "setvar")
)
_TX_TARGET = re.compile(r"[;,]\s*TX\b", re.IGNORECASE)
_ACTING = _EXPANDING | {"ctl", "exec", "severity"}


@dataclass(frozen=True, slots=True)
class Reads:
    """A link that `is_watchable` tests nothing but traffic, so that can be done ahead of it.

    `scope` is what is left after it has run unwatched, `watched_scope` after it has run watched,
    and `match_scope` after it has matched. `tx_keys` are those that its targets and operator
    read; it is None unless they, and the traffic of a watchable link, decide whether it matches.
    """

    rule: PlannedRule
    targets: tuple[Target, ...]
    operator: Operator | None
    is_watchable: bool
    scope: Scope
    watched_scope: Scope
    match_scope: Scope
    reads_connection: bool
    tx_keys: frozenset[bytes] | None


class Survey:
    """`bookkeeping` has the rules that do no more than read, write and skip on fixed keys of TX."""

    def __init__(self, plan: Plan) -> None:
        self.links: dict[PlannedLink, Reads] = {}
        self.bookkeeping: dict[PlannedRule, frozenset[bytes]] = {}
        self._tx_can_be_excluded = any(map(_excludes_tx, plan.effective))
        for rule, effective in zip(plan.rules, plan.effective, strict=True):
            for number, link in enumerate(rule.links):
                self.links[link] = self._reads(rule, effective, number)
            if rule.links and (keys := self._bookkeeping_keys(rule, effective)) is not None:
                self.bookkeeping[rule] = keys

    def _reads(self, rule: PlannedRule, effective: EffectiveRule, number: int) -> Reads:
        link, written = rule.links[number], effective.links[number]
        operator, actions = written.operator, effective.actions_of(number)
        targets = tuple(target for target in written.targets if not target.excludes)
        has_macros = operator is not None and isinstance(link.test, MacroTest)
        macros = _macros([operator.argument] if operator and has_macros else [])
        argument_keys = _tx_keys(macros)
        is_pure = link.script is None and not (operator and operator.name in IMPURE)
        is_watchable = (
            is_pure
            and link.test is not None
            and all(_is_traffic(target.variable) for target in targets)
            and argument_keys is not None
            and not (has_macros and _may_write(link, actions, argument_keys))
            and not (link.negated and link.captures)
            and not written.has("xmlns")
        )
        keys = argument_keys if is_watchable else _tx_keys([*targets, *macros])
        is_decided = is_watchable or (is_pure and not self._tx_can_be_excluded)
        expanded = _macros(action.value or "" for action in actions if action.name in _EXPANDING)
        is_split = any(target.variable in _OF_SEVERAL_PARTS for target in targets)
        return Reads(
            rule,
            targets,
            operator,
            is_watchable,
            _scope([*targets, *macros]) if is_pure else Scope.ALONE,
            Scope.EQUAL if is_split else Scope.ALIKE,
            # A signature does not tell how many forms of a value match.
            max(_scope(expanded), Scope.EQUAL if link.multi_match else Scope.ALIKE),
            any(target.variable in _OF_THE_CONNECTION for target in targets),
            keys if is_decided else None,
        )

    def _bookkeeping_keys(
        self, rule: PlannedRule, effective: EffectiveRule
    ) -> frozenset[bytes] | None:
        info = rule.info
        if info.logs or info.blocks or rule.ends_logging or rule.allows_through_phase >= 0:
            return None
        keys: set[bytes] = set()
        for number, link in enumerate(rule.links):
            reads = self.links[link]
            if reads.tx_keys is None or reads.is_watchable or link.captures or link.multi_match:
                return None
            if reads.operator and reads.operator.name.startswith(("rx", "verify")):
                return None  # A pattern can reach its limit.
            keys |= reads.tx_keys
            for action in effective.actions_of(number):
                if action.name in _ACTING:
                    if (touched := _keys_of_plain_setvar(action, info.sums_score)) is None:
                        return None
                    keys |= touched
        return frozenset(keys)


def _keys_of_plain_setvar(action: Action, may_score: bool) -> frozenset[bytes] | None:
    if action.name != "setvar":
        return None
    assignment = parse_assignment(action.value or "")
    if assignment.deletes or MACRO.search(assignment.key):
        return None
    if adds_score(assignment) and not may_score:
        return None
    written = Target(assignment.collection, assignment.key)
    return _tx_keys([written, *_macros([assignment.value or ""])])


def _may_write(link: PlannedLink, actions: Iterable[Action], keys: frozenset[bytes]) -> bool:
    """Then a match on one value could change the argument for the next."""
    acting = [action for action in actions if action.name in ("setvar", "exec")]
    return link.captures or any(
        action.name == "exec"
        or MACRO.search(key := parse_assignment(action.value or "").key)
        or to_bytes(key).lower() in keys
        for action in acting
    )


def _excludes_tx(rule: EffectiveRule) -> bool:
    return any(
        action.name == "ctl" and _TX_TARGET.search(action.value or "")
        for number in range(len(rule.links))
        for action in rule.actions_of(number)
    )


def _macros(texts: Iterable[str]) -> list[Target]:
    pieces = (piece for text in texts if "%{" in text for piece in split_macros(text))
    return [piece for piece in pieces if isinstance(piece, Target)]


def _tx_keys(targets: Iterable[Target]) -> frozenset[bytes] | None:
    """None unless each is one key of TX."""
    keys = set()
    for target in targets:
        if target.variable != "TX" or target.key is None or target.is_regex:
            return None
        keys.add(to_bytes(target.key).lower())
    return frozenset(keys)


def _is_traffic(variable: str) -> bool:
    is_inner = variable in _WRITTEN or variable in _MATCHED_VALUES
    return not (is_inner or variable in _OF_ONE_REQUEST or variable.startswith("TIME"))


def _scope(targets: Iterable[Target]) -> Scope:
    scope = Scope.ALIKE
    for variable in (target.variable for target in targets if target.variable not in _WRITTEN):
        if variable in _OF_THE_CONNECTION or not (
            variable in _MATCHED_VALUES or _is_traffic(variable)
        ):
            return Scope.ALONE
        scope = Scope.EQUAL
    return scope
