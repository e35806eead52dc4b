"""Variables that a rule reads before anything has filled them."""

from collections.abc import Iterator

from wafsim.engines.seclang_rules import assignments
from wafsim.model.variables import parts_of
from wafsim.seclang.dialect import Dialect
from wafsim.seclang.effective import EffectiveRule
from wafsim.seclang.syntax import Link, Rule, Target
from wafsim.workflows.linting.findings import Finding, Severity
from wafsim.workflows.linting.source import Source

_PHASE_OF_PART = {"body": 2, "response": 3, "response.headers": 3, "response.body": 4}
_CONNECTION = ("client", "time")
# Apache knows these sooner, at least for some requests.
_SOONER_IN_APACHE = {
    "FULL_REQUEST": 1,
    "FULL_REQUEST_LENGTH": 1,
    "RESPONSE_CONTENT_LENGTH": 3,
    "RESPONSE_CONTENT_TYPE": 1,
}


def first_phase(variable: str, dialect: Dialect) -> int:
    """The first in which the server can have filled it."""
    if dialect.apache_request and variable in _SOONER_IN_APACHE:
        return _SOONER_IN_APACHE[variable]
    if variable.startswith("FULL_REQUEST"):
        return _PHASE_OF_PART["body"]
    phases = (0 if e in _CONNECTION else _PHASE_OF_PART.get(e, 1) for e in parts_of(variable))
    return min(phases, default=0)


def empty_variables(source: Source) -> Iterator[Finding]:
    set_in = _first_assignments(source)

    def filled_in(target: Target) -> int:
        if target.variable != "TX":
            return first_phase(target.variable, source.dialect)
        # A count asks whether it is set, and a default usually follows.
        return 0 if target.counts or target.is_regex else set_in.get((target.key or "").lower(), 0)

    for rule in source.live_rules():
        for link in rule.links:
            read = [target for target in link.targets if not target.excludes]
            if early := [target for target in read if filled_in(target) > rule.phase]:
                names = list(dict.fromkeys(target.name for target in early))
                phase = max(map(filled_in, early))
                yield _finding(rule, link, names, phase, is_blind=len(early) == len(read))


def _finding(
    rule: EffectiveRule, link: Link, names: list[str], phase: int, is_blind: bool
) -> Finding:
    default = "" if rule.links[0].has("phase") else ", where a rule without a phase runs"
    message = (
        f"{', '.join(names)} {'are' if names[1:] else 'is'} empty in phase {rule.phase}{default}"
        f"{'; only the other targets are inspected' * (not is_blind)}. "
        f"Move the rule to phase {phase}."
    )
    severity: Severity = "error" if is_blind else "warning"
    return Finding.at(link.position, rule.id, "empty-variable", message, severity)


def _first_assignments(source: Source) -> dict[str, int]:
    """The first phase that sets each TX key, for the keys of which that is known."""
    links = [link for rule in source.rules for link in rule.links]
    has_scripts = any(link.script or link.inspects_files or link.has("exec") for link in links)
    if source.gap or has_scripts or any(isinstance(each, Rule) for each in source.scoped):
        return {}
    phases: dict[str, int] = {}
    starts: set[str] = set()
    for rule in source.rules:
        for assignment in assignments(rule):
            key, has_macro, _ = assignment.key.lower().partition("%{")
            if assignment.collection == "TX" and has_macro:
                starts.add(key)
            elif assignment.collection == "TX":
                phases[key] = min(phases.get(key, rule.phase), rule.phase)
    return {
        key: phase
        for key, phase in phases.items()
        # The engine itself sets captures, and the flags that start with MSC_.
        if not (key.isdecimal() or key.startswith("msc_"))
        and starts.isdisjoint(key[:end] for end in range(len(key) + 1))
    }
