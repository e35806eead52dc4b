"""What the SecLang rules of a run do, without what only describes them or says where they stand."""

import re
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass

from wafsim.model.errors import WafsimError
from wafsim.runs.run import Run
from wafsim.seclang.actions import parse_assignment
from wafsim.seclang.dialect import dialect_named
from wafsim.seclang.effective import EffectiveRule, effective_rules
from wafsim.seclang.macros import MACRO
from wafsim.seclang.parser import parse_text
from wafsim.seclang.ruleset import RuleSet
from wafsim.seclang.settings import Settings
from wafsim.seclang.syntax import Action, Directive, Link, Marker, Operator, Target
from wafsim.seclang.vocabulary import DISRUPTIVE_ACTIONS, SETTING_DIRECTIVES

_ENTRY_FILE = "rules.conf"
_DESCRIPTIVE = frozenset(
    ("accuracy", "id", "logdata", "maturity", "msg", "rev", "severity", "tag", "ver")
)
# These count under another aspect, or once defaults are resolved.
_JUDGED_APART = DISRUPTIVE_ACTIONS | {"chain", "multiMatch", "phase", "status", "t"}
_LOGGING = frozenset(("auditlog", "log", "noauditlog", "nolog"))
_LIST_OPERATORS = ("pmFromFile", "ipMatchFromFile")
_FILE_OPERATORS = (*_LIST_OPERATORS, "fuzzyHash", "inspectFile", "validateDTD", "validateSchema")
_SPELLINGS = {w.lower(): w for w in ("On", "Off", "DetectionOnly", "Reject", "ProcessPartial")}
_IS_UNSET = Operator("eq", "0")


@dataclass(frozen=True, slots=True)
class Definitions:
    """`rules` are those in effect, and `switched_off` those that a SecRuleRemove* took out.
    `guards` has, for each rule, those whose `skipAfter` can jump over it.
    """

    ruleset: RuleSet
    rules: dict[str, EffectiveRule]
    switched_off: frozenset[str]
    guards: dict[str, frozenset[str]]

    def aspects(self, rule: str) -> dict[str, Hashable]:
        """Two rules whose aspects are equal behave alike."""
        effective, files = self.rules[rule], self.ruleset.data
        links, places = effective.links, range(len(effective.links))
        updates = frozenset(map(_folded, effective.updated_targets))
        targets = [frozenset(map(_folded, link.targets)) for link in links]
        return {
            "phase": effective.phase,
            "chain": len(links),
            "targets": (targets[0] | updates, *targets[1:]),
            "operator": tuple(_operator(link, files) for link in links),
            "data files": tuple(each for link in links for each in _data(link, files)),
            "transformations": tuple(
                (*effective.transformations_of(n), links[n].has("multiMatch")) for n in places
            ),
            "actions": (
                effective.disruptive,
                _status(effective),
                *(tuple(_effects(effective.actions_of(n))) for n in places),
            ),
            "logging": effective.logs,
        }

    def engine_settings(self) -> dict[str, object]:
        """By directive. A file stands for its content, because its name has a running number."""
        values: dict[str, object] = {}
        for each in self.ruleset.statements:
            if isinstance(each, Directive) and each.name in SETTING_DIRECTIVES:
                text = " ".join(each.arguments)
                values[each.name] = _SPELLINGS.get(text.lower(), text)
        settings, files = self.ruleset.settings, self.ruleset.data
        types = settings.response_mime_types
        return values | {
            "SecGeoLookupDb": files.get(settings.geo_database or ""),
            "SecUnicodeMapFile": files.get(settings.unicode_map or ""),
            "SecUnicodeCodePage": settings.unicode_code_page or None,
            "SecResponseBodyMimeType": None if types is None else " ".join(sorted(set(types))),
            "SecResponseBodyMimeTypesClear": None,
        }

    def tx_settings(self) -> dict[str, str]:
        """The constants that every request starts with. Counters, which rules add to, are none."""
        values: dict[str, str] = {}
        counters = set()
        for rule in sorted(self.rules.values(), key=lambda rule: rule.phase):
            applies = _sets_up(rule, values)
            for key, value in tx_assignments(rule):
                if value[:1] in ("+", "-"):
                    counters.add(key)
                elif applies:
                    values[key] = MACRO.sub(lambda macro: _expanded(macro, values), value)
        return {k: v for k, v in values.items() if k not in counters and "%{" not in k + v}


def definitions_of(run: Run) -> Definitions | None:
    """None unless the run's rules are SecLang."""
    files = run.rule_files()
    if run.facts.engine.dialect is None or next(iter(files), None) != _ENTRY_FILE:
        return None
    dialect = dialect_named(run.facts.engine.dialect)
    try:
        text = bytes(files.pop(_ENTRY_FILE)).decode("utf-8", "surrogateescape")
        statements = tuple(parse_text(text, dialect, _ENTRY_FILE))
        settings = Settings.from_statements(statements, dialect)
        ruleset = RuleSet(dialect, statements, settings, files, (), ())
        entries = effective_rules(ruleset)
    except (WafsimError, TypeError) as error:
        raise WafsimError(f"the rules that this run keeps are damaged: {error}") from None
    # A script without an id goes by its place, which only the run's own list knows.
    places = (rule for rule in run.rules if not rule.isdecimal())
    rules, switched_off, guards = {}, set(), {}
    skipping: dict[str, EffectiveRule] = {}
    for entry in entries:
        if isinstance(entry, Marker):
            skipping = {k: v for k, v in skipping.items() if _skips_to(v) != entry.name}
        elif entry.removed:
            switched_off.add(entry.id)
        elif (rule := entry.id or next(places, "")) in run.rules:
            rules[rule] = entry
            guards[rule] = frozenset(k for k, v in skipping.items() if v.phase == entry.phase)
            skipping = {k: v for k, v in skipping.items() if _skips_to(v) != rule}
            if _skips_to(entry):
                skipping[rule] = entry
    return Definitions(ruleset, rules, frozenset(switched_off), guards)


def actions_of(rule: EffectiveRule) -> Iterator[Action]:
    return (action for n in range(len(rule.links)) for action in rule.actions_of(n))


def tx_assignments(rule: EffectiveRule) -> Iterator[tuple[str, str]]:
    for action in actions_of(rule):
        if action.name == "setvar":
            assignment = parse_assignment(action.value or "")
            if assignment.collection == "TX" and not assignment.deletes:
                value = "1" if assignment.value is None else assignment.value
                yield assignment.key.lower(), value.strip("'")


def _skips_to(rule: EffectiveRule) -> str | None:
    return next((each.value for each in actions_of(rule) if each.name == "skipAfter"), None)


def _sets_up(rule: EffectiveRule, values: Mapping[str, str]) -> bool:
    """It is a SecAction, or gives a default to a setting that has no value yet."""
    link = rule.links[0]
    if len(rule.links) > 1 or link.script:
        return False
    if link.operator in (None, Operator("unconditionalMatch")):
        return True
    return link.operator == _IS_UNSET and all(
        each.counts and each.variable == "TX" and (each.key or "").lower() not in values
        for each in link.targets
    )


def _expanded(macro: re.Match[str], values: Mapping[str, str]) -> str:
    is_tx = macro["variable"].upper() == "TX"
    return values.get((macro["key"] or "").lower(), macro[0]) if is_tx else macro[0]


def _folded(target: Target) -> Hashable:
    keeps_case = target.is_regex or target.variable == "XML"
    return target.counts, target.excludes, target.name if keeps_case else target.name.lower()


def _folded_macros(text: str) -> str:
    return MACRO.sub(lambda macro: macro[0].lower(), text)


def _operator(link: Link, files: Mapping[str, bytes]) -> Hashable:
    if link.operator is None:
        return link.script is not None
    name, argument = link.operator.name, _folded_macros(link.operator.argument)
    if name in _FILE_OPERATORS:
        argument = " ".join(word for word in argument.split() if word not in files)
    return name, link.operator.negated, argument


def _data(link: Link, files: Mapping[str, bytes]) -> Iterator[Hashable]:
    """Of a list, neither the order nor the comments count."""
    yield from (files.get(name) for name in (link.script, *link.values("exec")) if name)
    if link.operator and link.operator.name in _FILE_OPERATORS:
        contents = [files[word] for word in link.operator.argument.split() if word in files]
        if link.operator.name in _LIST_OPERATORS:
            lines = (line for content in contents for line in content.splitlines())
            yield frozenset(line for line in lines if line.strip()[:1] not in (b"", b"#"))
        else:
            yield from contents


def _status(rule: EffectiveRule) -> str | None:
    statuses = [action.value for action in rule.actions_of(0) if action.name == "status"]
    return statuses[-1] if statuses and rule.blocks else None


def _effects(actions: tuple[Action, ...]) -> Iterator[Hashable]:
    """Only among those of one name does the order count."""
    for action in sorted(actions, key=lambda action: action.name):
        if action.name == "setvar":
            key, equals, value = (action.value or "").partition("=")
            yield key.lower() + equals + _folded_macros(value)
        elif action.name not in _DESCRIPTIVE | _JUDGED_APART | _LOGGING:
            yield action.name, None if action.name == "exec" else action.value
