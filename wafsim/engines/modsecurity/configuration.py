"""Hands a flattened rule set to libmodsecurity, and traces its complaints to the user's files."""

import ctypes
import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from wafsim.engines.modsecurity.witnesses import Witnesses
from wafsim.engines.native.regex import check_pattern
from wafsim.model.errors import Position, WafsimError
from wafsim.seclang.library_syntax import LibrarySyntax
from wafsim.seclang.macros import MACRO
from wafsim.seclang.notes import Notes
from wafsim.seclang.offline import switched_off
from wafsim.seclang.portability import validates_xml
from wafsim.seclang.printer import format_statement
from wafsim.seclang.ruleset import RuleSet
from wafsim.seclang.syntax import Rule, to_bytes

_ERROR_PLACE = re.compile(r"(?:Rules error\. )?File: .*?rules\.conf\. Line: (\d+)\. Column: \d+\. ")


def fit_for_library(ruleset: RuleSet) -> RuleSet:
    """Switches off the rules that the library cannot run, and notes all that it will not get."""
    statements = tuple(
        switched_off(each, reason) if isinstance(each, Rule) and (reason := _unfit(each)) else each
        for each in ruleset.statements
    )
    notes = Notes()
    list(LibrarySyntax(ruleset.settings, notes).rewrite(statements))
    return replace(ruleset, statements=statements, notes=ruleset.notes + notes.sentences())


def _unfit(rule: Rule) -> str | None:
    if any(map(validates_xml, rule.links)):
        return "libmodsecurity loads a schema only with external entities on, which is not safe"
    if any("phpArgsNames" in link.values("t") for link in rule.links):
        return "libmodsecurity lacks t:phpArgsNames"
    return None


def dead_patterns(ruleset: RuleSet) -> Iterator[str]:
    """libmodsecurity loads a pattern that does not compile, and says nothing."""
    for rule in ruleset.statements:
        for link in rule.links if isinstance(rule, Rule) else ():
            pattern = link.operator.argument if link.operator and link.operator.name == "rx" else ""
            try:
                if pattern and not MACRO.search(pattern):
                    check_pattern(to_bytes(pattern))
            except WafsimError as error:
                yield f"{link.position}: this pattern never matches: {error}."


def load_into_library(
    library: ctypes.CDLL, ruleset: RuleSet, witnesses: Witnesses
) -> tuple[int, tempfile.TemporaryDirectory[str]]:
    """The library's rule set, and the folder of its data files, which must outlive it."""
    texts, positions = [], []
    syntax = LibrarySyntax(ruleset.settings, Notes())
    for statement in syntax.rewrite(witnesses.added_to(ruleset.statements)):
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
