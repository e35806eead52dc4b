"""The Lua scripts that rules name. Only an engine that can confine one gets to see it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from wafsim.model.errors import Position, WafsimError
from wafsim.seclang.dialect import Dialect
from wafsim.seclang.notes import Notes
from wafsim.seclang.settings import Settings
from wafsim.seclang.syntax import Link, Rule, Statement

# Given a script's path as written, and the directive, operator or action that names it, returns
# the name under which it will run. A `WafsimError` says why it cannot.
ScriptFinder = Callable[[str, str, Position, Notes], str]


def refuse_scripts(name: str, entry: str, position: Position, notes: Notes) -> str:
    raise WafsimError(f"{entry} runs a Lua script, which needs --engine native")


def is_lua(path: str) -> bool:
    """Both versions take any other file for a program."""
    return path.strip().endswith(".lua")


def with_script_found(link: Link, find: ScriptFinder, notes: Notes) -> Link:
    if link.script is not None:
        return replace(link, script=find(link.script, "SecRuleScript", link.position, notes))
    if link.operator and link.inspects_files:
        name = find(link.operator.argument.strip(), "@inspectFile", link.position, notes)
        return replace(link, operator=replace(link.operator, argument=name))
    return link


def note_script_traps(
    statements: Iterable[Statement], settings: Settings, dialect: Dialect, notes: Notes
) -> None:
    for rule in (each for each in statements if isinstance(each, Rule)):
        for link in rule.links:
            for remark in _traps(link, rule, settings, dialect):
                notes.add(remark, link.position)


def _traps(link: Link, rule: Rule, settings: Settings, dialect: Dialect) -> Iterator[str]:
    lacks_files = link.inspects_files and not settings.keeps_uploads
    if lacks_files and any(target.variable == "FILES_TMPNAMES" for target in link.targets):
        yield "without SecTmpSaveUploadedFiles On, ModSecurity has no file to inspect."
    if link.script is None or dialect.script_is_ordinary_rule:
        return
    if not rule.is_lone_script:
        yield (
            "libmodsecurity cannot chain a SecRuleScript; the replay ran the chain as written. "
            "Call the script with @inspectFile there."
        )
        return
    if link.has("setvar"):
        yield "libmodsecurity runs a SecRuleScript's setvar first, whatever the script returns."
    if link.has("pass") and not link.has("nolog"):
        yield "libmodsecurity logs a SecRuleScript only when it blocks."
