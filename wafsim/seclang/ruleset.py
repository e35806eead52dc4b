"""Loads what `--rules` names into one self-contained rule set."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wafsim.model.errors import Position, WafsimError
from wafsim.seclang.data_files import DataFiles
from wafsim.seclang.dialect import Dialect
from wafsim.seclang.files import find_rule_files
from wafsim.seclang.flatten import Flattener
from wafsim.seclang.notes import Fault, Notes
from wafsim.seclang.offline import make_offline
from wafsim.seclang.parser import parse_lines
from wafsim.seclang.portability import note_traps, noting_spellings
from wafsim.seclang.presets import with_engine_settings, with_paranoia
from wafsim.seclang.printer import format_statements
from wafsim.seclang.scripts import ScriptFinder, note_script_traps, refuse_scripts
from wafsim.seclang.settings import Settings
from wafsim.seclang.syntax import Rule, Statement, to_bytes


@dataclass(frozen=True, slots=True)
class RuleSet:
    """Statements name their data files by the keys of `data`. `files` are all that were read."""

    dialect: Dialect
    statements: tuple[Statement, ...]
    settings: Settings
    data: dict[str, bytes]
    files: tuple[Path, ...]
    notes: tuple[str, ...]

    def snapshot(self) -> dict[str, bytes]:
        """Files that, side by side, load as this rule set. The first is the entry file."""
        text = format_statements(self.statements, self.dialect)
        return {"rules.conf": to_bytes(text), **self.data}


def load_rules(
    paths: Sequence[str],
    dialect: Dialect,
    paranoia: int | None = None,
    find_script: ScriptFinder = refuse_scripts,
) -> RuleSet:
    notes = Notes()
    flattener = Flattener(dialect, notes)
    statements = read_statements(paths, flattener, dialect, paranoia, notes)
    return prepare_rules(statements, flattener.files, dialect, notes, find_script)


def read_statements(
    paths: Sequence[str], flattener: Flattener, dialect: Dialect, paranoia: int | None, notes: Notes
) -> list[Statement]:
    """As a server would load them, with wafsim's presets."""
    files = [file for path in paths for file in find_rule_files(path)]
    lines = (line for file in files for line in flattener.lines(file))
    statements = list(parse_lines(noting_spellings(lines, dialect, notes), dialect, notes))
    _check_ids(statements, notes)
    if not notes.faults and not any(isinstance(each, Rule) for each in statements):
        why = "".join(f"; {note}" for note in notes.sentences()[:1])
        raise WafsimError(f"no SecRule or SecAction found{why}", Position(", ".join(paths)))
    if paranoia is not None:
        statements = with_paranoia(statements, paranoia)
    statements = with_engine_settings(statements, dialect, notes)
    note_traps(statements, dialect, notes)
    return statements


def prepare_rules(
    written: Sequence[Statement],
    files: Sequence[Path],
    dialect: Dialect,
    notes: Notes,
    find_script: ScriptFinder = refuse_scripts,
) -> RuleSet:
    """Makes them offline and self-contained."""
    data = DataFiles(dialect, notes)
    embedded = map(data.embed, make_offline(written, dialect, notes, find_script))
    statements = tuple(filter(None, embedded))
    settings = Settings.from_statements(statements, dialect)
    _note_blind_settings(settings, dialect, notes)
    note_script_traps(statements, settings, dialect, notes)
    read = (*files, *data.keys)
    return RuleSet(dialect, statements, settings, data.contents, read, notes.sentences())


def _check_ids(statements: list[Statement], notes: Notes) -> None:
    first_seen: dict[str, Position] = {}
    for rule in statements:
        if isinstance(rule, Rule) and rule.id:
            if earlier := first_seen.get(rule.id):
                where = "this file loads twice" if earlier == rule.position else f"see {earlier}"
                cause = f"rule id {rule.id} is used already ({where})"
                notes.refuse(Fault("duplicate-id", cause, rule.position, rule.id))
            first_seen.setdefault(rule.id, rule.position)


def _note_blind_settings(settings: Settings, dialect: Dialect, notes: Notes) -> None:
    if settings.rule_engine == "Off":
        notes.add("SecRuleEngine is Off, so no rule runs.")
    elif not settings.request_body_access:
        effect = "phase 2 does not run" if dialect.body_access_gates_phases else "no body is read"
        notes.add(f"SecRequestBodyAccess is Off, so {effect}.")
