"""Hands a flattened rule set to libmodsecurity, and traces its complaints to the user's files."""

import ctypes
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from wafsim.engines.modsecurity.witnesses import Witnesses
from wafsim.engines.native.operators.patterns import compile_pattern
from wafsim.model.errors import Position, WafsimError
from wafsim.seclang.macros import MACRO
from wafsim.seclang.offline import switched_off
from wafsim.seclang.portability import validates_xml
from wafsim.seclang.printer import format_statement
from wafsim.seclang.ruleset import RuleSet
from wafsim.seclang.syntax import Directive, Link, Operator, Rule, Statement, to_bytes

# The first two would write uploads to disk; libmodsecurity refuses the others.
LEFT_OUT = (
    "SecTmpSaveUploadedFiles",
    "SecUploadKeepFiles",
    "SecCollectionTimeout",
    "SecCookieFormat",
    "SecCookieV0Separator",
    "SecStreamInBodyInspection",
    "SecStreamOutBodyInspection",
    "SecUnicodeCodePage",
)
_ERROR_PLACE = re.compile(r"(?:Rules error\. )?File: .*?rules\.conf\. Line: (\d+)\. Column: \d+\. ")


def without_xml_validation(ruleset: RuleSet) -> RuleSet:
    reason = "libmodsecurity loads a schema only with external entities on, which is not safe"
    statements = tuple(
        switched_off(each, reason)
        if isinstance(each, Rule) and any(map(validates_xml, each.links))
        else each
        for each in ruleset.statements
    )
    return replace(ruleset, statements=statements)


def dead_patterns(ruleset: RuleSet) -> Iterator[str]:
    """libmodsecurity loads a pattern that does not compile, and says nothing."""
    for rule in ruleset.statements:
        for link in rule.links if isinstance(rule, Rule) else ():
            pattern = link.operator.argument if link.operator and link.operator.name == "rx" else ""
            try:
                if pattern and not MACRO.search(pattern):
                    compile_pattern(to_bytes(pattern), ruleset)
            except WafsimError as error:
                yield f"{link.position}: this pattern never matches: {error}."


def load_into_library(
    library: ctypes.CDLL, ruleset: RuleSet, witnesses: Witnesses
) -> tuple[int, tempfile.TemporaryDirectory[str]]:
    """The library's rule set, and the folder of its data files, which must outlive it."""
    texts, positions = [], []
    for statement in _for_library(witnesses.added_to(ruleset.statements)):
        texts.append(format_statement(statement, ruleset.dialect))
        positions += [statement.position] * (texts[-1].count("\n") + 1)
    folder = tempfile.TemporaryDirectory(prefix="wafsim-")
    files = {**ruleset.data, "rules.conf": to_bytes("\n".join(texts) + "\n")}
    for name, content in files.items():
        Path(folder.name, name).write_bytes(content)
    rules: int = library.msc_create_rules_set()
    error = ctypes.c_char_p()
    if library.msc_rules_add_file(rules, os.fsencode(Path(folder.name, "rules.conf")), error) < 0:
        folder.cleanup()
        raise _refusal((error.value or b"").decode(errors="replace"), positions)
    return rules, folder


def _refusal(complaint: str, positions: list[Position]) -> WafsimError:
    place = _ERROR_PLACE.search(complaint)
    position = positions[min(int(place[1]), len(positions)) - 1] if place else None
    cause = _ERROR_PLACE.sub("", complaint).strip()[:200] or "it gives no reason"
    return WafsimError(f"libmodsecurity refuses this: {cause}", position)


def _for_library(statements: Iterable[Statement]) -> Iterator[Statement]:
    for statement in statements:
        if isinstance(statement, Rule):
            yield replace(statement, links=tuple(map(_without_no_match, statement.links)))
        elif not (isinstance(statement, Directive) and statement.name in LEFT_OUT):
            yield statement


def _without_no_match(link: Link) -> Link:
    """libmodsecurity documents @noMatch, but its parser takes the word for a pattern."""
    if link.operator is None or link.operator.name != "noMatch":
        return link
    return replace(link, operator=Operator("unconditionalMatch", negated=not link.operator.negated))
