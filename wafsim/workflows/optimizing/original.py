"""Reads the user's rules whole. A replay leaves out what reaches the outside; a server needs it."""

from dataclasses import dataclass
from pathlib import Path

from wafsim.engines.kinds import require_seclang
from wafsim.engines.lua.modsecurity.library import ScriptLibrary
from wafsim.engines.protocol import EngineOptions
from wafsim.model.errors import Position, WafsimError
from wafsim.seclang.files import find_rule_files
from wafsim.seclang.flatten import Flattener
from wafsim.seclang.notes import Notes
from wafsim.seclang.parser import parse_lines
from wafsim.seclang.presets import with_paranoia
from wafsim.seclang.syntax import Rule, Statement
from wafsim.workflows.optimizing.compiler.program import Program
from wafsim.workflows.optimizing.doubts import refuse_doubts


@dataclass(frozen=True, slots=True)
class Original:
    """`files` are all that it was read from, and `globs` name any that it would load if they were
    there. `texts` has each statement as it was written.
    """

    options: EngineOptions
    program: Program
    files: tuple[Path, ...]
    globs: tuple[Path, ...]
    texts: dict[Position, tuple[Statement, str]]
    has_scripts: bool

    def text_of(self, statement: Statement) -> str | None:
        written, text = self.texts.get(statement.position, (None, None))
        return text if written == statement else None


def read_original(options: EngineOptions) -> Original:
    require_seclang(options.rules, "optimize compiles")
    scripts = ScriptLibrary(options)
    base = scripts.load_rules()
    flattener = Flattener(base.dialect, Notes())
    files = (file for path in options.rules for file in find_rule_files(path))
    lines = [line for file in files for line in flattener.lines(file)]
    if flattener.uncertain:
        section, position = flattener.uncertain[0]
        raise WafsimError(
            f"optimize cannot know when this line holds, since it stands inside <{section}>. Give "
            "it files whose directives hold on this server, for every request",
            position,
        )
    statements = list(parse_lines(lines, base.dialect))
    refuse_doubts(lines, statements, base.dialect)
    by_position = {line.position: line.text for line in lines}
    texts = {
        each.position: (each, each.source if isinstance(each, Rule) else by_position[each.position])
        for each in statements
    }
    if options.paranoia is not None:
        statements = with_paranoia(statements, options.paranoia)
    read = (*base.files, *scripts.files)
    given = [Path(path).expanduser() for path in options.rules]
    globs = (
        *(path / "*.conf" if path.is_dir() else path for path in given),
        *(path / "*" if path.is_dir() else path for path in flattener.included),
        *(file.parent / "*.conf" for file in flattener.files if _is_found_below(file, given)),
    )
    return Original(options, Program(statements, base), read, globs, texts, bool(scripts.scripts))


def _is_found_below(file: Path, given: list[Path]) -> bool:
    """As in the folders of a CRS release."""
    return file.parent.name in ("rules", "plugins") and file.parent.parent in given
