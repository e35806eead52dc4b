"""What tuning needs to know about the rules that it works around."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from wafsim.engines.seclang_rules import assignments, describe, stored_keys
from wafsim.model.variables import parts_of
from wafsim.seclang.actions import split_control
from wafsim.seclang.effective import EffectiveRule, effective_rules
from wafsim.seclang.free_ids import free_ids
from wafsim.seclang.macros import MACRO
from wafsim.seclang.ruleset import RuleSet
from wafsim.seclang.syntax import Link, to_bytes

_PLAIN_TAG = re.compile(r"[A-Za-z0-9_/-]+")
_ARGUMENTS = ("ARGS", "ARGS_GET", "ARGS_POST", "ARGS_NAMES")
# Their argument names a file beside the rule, which a rule in another file cannot reach.
_READS_FILES = re.compile(r".*(?:File|Hash|Schema|DTD)")


class Rulebook:
    """`free_text` names the variables that the user wants no detection rule to inspect."""

    def __init__(self, ruleset: RuleSet, free_text: Iterable[str] = ()) -> None:
        self.free_text = {to_bytes(name).upper(): name for name in free_text}
        self._tags: dict[str, Counter[str]] = {}
        self.dialect = ruleset.dialect
        self._arguments_limit = ruleset.settings.arguments_limit
        self._statements = ruleset.statements
        entries = effective_rules(ruleset)
        rules = [each for each in entries if isinstance(each, EffectiveRule) and not each.removed]
        self.infos = {info.id: info for info in map(describe, rules)}
        self.rules = dict(zip(self.infos, rules, strict=True))
        values = [
            (each.key.lower(), each.value or "")
            for rule in rules
            for each in assignments(rule)
            if each.collection == "TX"
        ]
        self._counters = {key for key, value in values if value.startswith("+")}
        self._settings = {key for key, value in values if not MACRO.search(value)} - self._counters

    def judges_others(self, rule: str) -> bool:
        """It sums up or acts on what other rules found, so to exclude it would silence them all."""
        foreign_counters = self._counters - stored_keys(self.rules[rule])
        return self.infos[rule].sums_score or bool(self.keys_read_by(rule) & foreign_counters)

    def keys_read_by(self, rule: str) -> set[str]:
        targets = (target for link in self.rules[rule].links for target in link.targets)
        return {each.key.lower() for each in targets if each.variable == "TX" and each.key}

    def setting_of(self, rule: str) -> str | None:
        """The setting that the rule's last link compares with."""
        operator = self.rules[rule].links[-1].operator
        macro = MACRO.fullmatch(operator.argument.strip()) if operator else None
        key = (macro["key"] or "").lower() if macro and macro["variable"].upper() == "TX" else ""
        return key if key in self._settings and re.fullmatch(r"\w+", key, re.ASCII) else None

    def tag_for(self, rule: str, variable: bytes) -> str | None:
        """For free text: of the rule's tags, the commonest among rules for such variables."""
        if variable.upper() not in self.free_text:
            return None
        collection = variable.partition(b":")[0].decode()
        if collection not in self._tags:
            self._tags[collection] = self._tags_of_readers(collection)
        counts = self._tags[collection]
        tags = [tag for tag in self.rules[rule].tags if tag in counts]
        return max(tags, key=counts.__getitem__, default=None)

    def _tags_of_readers(self, collection: str) -> Counter[str]:
        return Counter(
            tag
            for rule in self.rules.values()
            if any(target.variable == collection for target in rule.links[0].targets)
            for tag in set(rule.tags)
            if _PLAIN_TAG.fullmatch(tag)
        )

    def most_inspected(self, link: Link) -> int | None:
        """For a link that counts the arguments: the largest count that shows none was dropped."""
        counts = any(each.counts and each.name in _ARGUMENTS for each in link.targets)
        return self._arguments_limit - 1 if counts and self._arguments_limit else None

    def chooses_parser(self, rule: str) -> bool:
        controls = (each for link in self.rules[rule].links for each in link.values("ctl"))
        return any(split_control(each)[0] == "requestBodyProcessor" for each in controls)

    def can_repeat(self, rule: str, link: int) -> bool:
        """Whether a copy of a link, run before all the rules, finds what the link will."""
        own = self.rules[rule].links[link]
        return (
            own.operator is not None
            and not _READS_FILES.fullmatch(own.operator.name)
            and not MACRO.search(own.operator.argument)
            and not own.has("xmlns")
            and 1 <= self.rules[rule].phase <= 4
            and all(parts_of(each.name) for each in own.targets if not each.excludes)
        )

    def inherits_matches(self, phase: int) -> bool:
        """Whether the rule that runs next after those put first in a phase would see their match.

        libmodsecurity clears MATCHED_VARS only when a rule fails to match.
        """
        later = (r for r in self.rules.values() if r.phase >= phase and r.links[0].operator)
        following = min(later, key=lambda rule: rule.phase, default=None)
        targets = (t for link in following.links for t in link.targets) if following else ()
        reads = any(target.variable.startswith("MATCHED_VAR") for target in targets)
        return reads and self.dialect.matched_vars_outlive_rule

    def free_ids(self, first: int) -> Iterator[int]:
        return free_ids(self._statements, first)
