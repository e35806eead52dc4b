"""Hands a flattened rule set to libmodsecurity, and traces its complaints to the user's files."""

import ctypes
import os
import re
import tempfile
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from wafsim.model.errors import Position, WafsimError
from wafsim.seclang.effective import EffectiveRule
from wafsim.seclang.offline import switched_off
from wafsim.seclang.portability import validates_xml
from wafsim.seclang.printer import format_statement
from wafsim.seclang.ruleset import RuleSet
from wafsim.seclang.syntax import Action, Directive, Link, Operator, Rule, Statement, to_bytes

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


def switches_engine(rule: EffectiveRule) -> str | None:
    """The SecRuleEngine mode that the rule sets for the rest of a request."""
    controls = [value for link in rule.links for value in link.values("ctl")]
    modes = [each.partition("=")[2] for each in controls if each.startswith("ruleEngine=")]
    return modes[-1] if modes else None


def load_into_library(
    library: ctypes.CDLL, ruleset: RuleSet, witnesses: Collection[str]
) -> tuple[int, tempfile.TemporaryDirectory[str]]:
    """The library's rule set, and the folder of its data files, which must outlive it.

    `witnesses` are silent rules that decide a verdict. They are made to log, since the C API shows
    a match in no other way.
    """
    texts, positions = [], []
    for statement in _for_library(ruleset, witnesses):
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
    cause = _ERROR_PLACE.sub("", complaint).strip()[:200]
    return WafsimError(f"libmodsecurity refuses this: {cause}", position)


def _for_library(ruleset: RuleSet, witnesses: Collection[str]) -> Iterator[Statement]:
    for statement in ruleset.statements:
        if isinstance(statement, Rule):
            head, *rest = map(_without_no_match, statement.links)
            yield replace(
                statement, links=(_audible(head) if statement.id in witnesses else head, *rest)
            )
        elif not (isinstance(statement, Directive) and statement.name in LEFT_OUT):
            yield statement


def _audible(link: Link) -> Link:
    # A SecAction logs only if it has a message.
    message = () if link.value("msg") else (Action("msg", "matched"),)
    return replace(link, actions=(*link.actions, *message, Action("log")))


def _without_no_match(link: Link) -> Link:
    """libmodsecurity documents @noMatch, but its parser takes the word for a pattern."""
    if link.operator is None or link.operator.name != "noMatch":
        return link
    return replace(link, operator=Operator("unconditionalMatch", negated=not link.operator.negated))
