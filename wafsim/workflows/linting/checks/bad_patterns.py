"""Regular expressions that PCRE2 refuses, in an operator or as the key of a target."""

from collections.abc import Iterator

from wafsim.engines.native.operators import TAKE_PATTERNS
from wafsim.engines.native.regex import check_pattern
from wafsim.model.errors import Position, WafsimError
from wafsim.seclang.macros import MACRO
from wafsim.seclang.syntax import Directive, Target, to_bytes
from wafsim.workflows.linting.findings import Finding
from wafsim.workflows.linting.source import Source


def bad_patterns(source: Source) -> Iterator[Finding]:
    for rule in source.rules:
        for link in rule.rule.links:
            yield from _bad_keys(link.targets, link.position, rule.id)
            operator = link.operator
            if operator and operator.name in TAKE_PATTERNS and not MACRO.search(operator.argument):
                yield from _refusal(operator.argument, f"@{operator.name}", link.position, rule.id)
    for directive in source.statements:
        if isinstance(directive, Directive):
            yield from _bad_keys(directive.targets, directive.position, "")


def _bad_keys(targets: tuple[Target, ...], position: Position, rule: str) -> Iterator[Finding]:
    for target in targets:
        if target.is_regex:
            yield from _refusal(target.key or "", target.name, position, rule)


def _refusal(pattern: str, what: str, position: Position, rule: str) -> Iterator[Finding]:
    try:
        check_pattern(to_bytes(pattern))
    except WafsimError as error:
        yield Finding.at(position, rule, "bad-pattern", f"{what} has a {error.cause}.")
