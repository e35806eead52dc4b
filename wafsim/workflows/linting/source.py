"""Reads rule files for the checks, past the faults that would keep a server from loading them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wafsim.engines.kinds import require_seclang
from wafsim.model.errors import Position, WafsimError
from wafsim.seclang.actions import split_control
from wafsim.seclang.data_files import find_file
from wafsim.seclang.dialect import Dialect
from wafsim.seclang.effective import EffectiveRule, effective_rules
from wafsim.seclang.flatten import Flattener
from wafsim.seclang.lexer import Line
from wafsim.seclang.notes import Notes
from wafsim.seclang.parser import parse_lines
from wafsim.seclang.presets import is_preset
from wafsim.seclang.ruleset import RuleSet, prepare_rules, read_statements
from wafsim.seclang.scripts import is_lua
from wafsim.seclang.syntax import Directive, Link, Marker, Rule, Statement
from wafsim.workflows.linting.saved_form import note_saved_form
from wafsim.workflows.stored.definitions import actions_of

_BRING_RULES = ("Include", "IncludeOptional", "SecRemoteRules")


@dataclass(frozen=True, slots=True)
class Source:
    """`statements` are as written, `entries` what they come to, and `rules` the rules among those.
    `ruleset` is what a replay would run: it has the data files, and lacks what is not offline.

    `scoped` statements hold for some requests only, as in a `<Location>`. `gap` is a line that
    brings rules which could not be read; with one, nothing is known to be missing.
    """

    statements: list[Statement]
    entries: list[EffectiveRule | Marker]
    rules: list[EffectiveRule]
    ruleset: RuleSet
    scoped: list[Statement]
    gap: Position | None
    notes: Notes

    @property
    def dialect(self) -> Dialect:
        return self.ruleset.dialect

    def live_rules(self) -> Iterator[EffectiveRule]:
        return (rule for rule in self.rules if not rule.removed)

    @property
    def scripts(self) -> list[Path]:
        links = (link for rule in self.rules for link in rule.links)
        paths = (find_file(name, link.position) for link in links for name in scripts_of(link))
        return list(filter(None, paths))

    @property
    def scoped_places(self) -> set[Position]:
        rules = (each.links if isinstance(each, Rule) else [each] for each in self.scoped)
        return {each.position for parts in rules for each in parts}

    def setting(self, name: str) -> Directive | None:
        """The last one, unless the files have none: a server may have it elsewhere."""
        given = [each for each in _directives(self.statements, name) if not is_preset(each)]
        return given[-1] if given else None

    def overrides(self, name: str) -> set[str]:
        """In lower case, what a section or a `ctl` makes of a setting for some requests."""
        values = {" ".join(each.arguments).lower() for each in _directives(self.scoped, name)}
        actions = [a for rule in self.live_rules() for a in actions_of(rule)]
        scoped = (link for each in self.scoped if isinstance(each, Rule) for link in each.links)
        for action in (*actions, *(a for link in scoped for a in link.actions)):
            option, value = split_control(action.value or "")
            if action.name == "ctl" and f"sec{option}".lower() == name.lower():
                values.add(value.lower())
        return values


def read_source(paths: Sequence[str], dialect: Dialect, paranoia: int | None = None) -> Source:
    require_seclang(paths, "lint checks")
    notes = Notes(tolerant=True)
    flattener = Flattener(dialect, notes)
    statements = read_statements(paths, flattener, dialect, paranoia, notes)
    for file in dict.fromkeys(flattener.files):
        note_saved_form(file, dialect, notes)
    # Scripts stay in their rules, and are never run.
    ruleset = prepare_rules(statements, flattener.files, dialect, notes, lambda name, *_: name)
    entries = effective_rules(replace(ruleset, statements=tuple(statements)))
    rules = [each for each in entries if isinstance(each, EffectiveRule)]
    scoped, gap = _read_scoped(flattener.unread, dialect)
    gap = gap or next((e.position for e in _directives(statements + scoped, *_BRING_RULES)), None)
    gap = gap or next(iter(flattener.missing), None)
    return Source(statements, entries, rules, ruleset, scoped, gap, notes)


def scripts_of(link: Link) -> list[str]:
    names = list(link.values("exec"))
    if link.operator and link.inspects_files:
        names.append(link.operator.argument.strip())
    return [*filter(None, [link.script]), *filter(is_lua, names)]


def _read_scoped(lines: list[Line], dialect: Dialect) -> tuple[list[Statement], Position | None]:
    try:
        return list(parse_lines(lines, dialect, Notes(tolerant=True))), None
    except WafsimError as error:
        return [], error.position


def _directives(statements: Sequence[Statement], *names: str) -> Iterator[Directive]:
    return (each for each in statements if isinstance(each, Directive) and each.name in names)
