"""Finds, reads and checks the scripts that rules name. Without a script, it loads no Lua."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from wafsim.engines.lua.files import ScriptFiles, read_source
from wafsim.engines.lua.modsecurity.errors import check_syntax
from wafsim.engines.lua.runtimes import lupa_module
from wafsim.engines.protocol import EngineOptions
from wafsim.model.errors import Position, WafsimError
from wafsim.model.lua_options import VM_MODES
from wafsim.seclang.dialect import dialect_named
from wafsim.seclang.notes import Notes
from wafsim.seclang.ruleset import RuleSet, load_rules

REUSE, PER_REQUEST = VM_MODES

_SETS_BEYOND_TX = re.compile(
    rb"""\bsetvar\b(?!\s*\(\s*(?:string\.format\s*\(\s*)?["'](?i:!?tx\.))"""
)
_LOADS_CODE = re.compile(rb"""\b(?:dofile|loadfile|require\b(?![\s(,]*["'](?:m|md5)["']))""")
_COMMENT_LINE = re.compile(rb"(?m)^[ \t]*--(?!\[).*")


@dataclass(frozen=True, slots=True)
class Script:
    """In a snapshot, `folder` stands before its name and those of the files that it reads."""

    path: Path
    source: bytes
    files: ScriptFiles
    folder: str

    @property
    def may_write_collections(self) -> bool:
        """Judged by its text, and true when in doubt."""
        code = _COMMENT_LINE.sub(b"", self.source)
        return bool(_SETS_BEYOND_TX.search(code) or _LOADS_CODE.search(code))


@dataclass(slots=True)
class ScriptLibrary:
    """The scripts that can run, by the names that the loaded rules have for them."""

    options: EngineOptions
    scripts: dict[str, Script] = field(default_factory=dict)
    _names: dict[Path, str] = field(default_factory=dict)
    _folders: dict[Path, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.mode not in VM_MODES:
            raise WafsimError(f"unknown Lua VM mode '{self.mode}': use {' or '.join(VM_MODES)}")
        if self.options.lua.runtime:
            lupa_module(self.runtime)
        ScriptFiles.around([Path()], self.options.lua.map)

    @property
    def mode(self) -> str:
        return self.options.lua.vm or PER_REQUEST

    @property
    def runtime(self) -> str:
        return self.options.lua.runtime or dialect_named(self.options.dialect).lua_runtime

    @property
    def files(self) -> list[Path]:
        return list(self._names)

    @property
    def keeps_state(self) -> bool:
        return any(self.mode == REUSE or s.may_write_collections for s in self.scripts.values())

    def load_rules(self) -> RuleSet:
        options = self.options
        rules = load_rules(
            options.rules, dialect_named(options.dialect), options.paranoia, self.find
        )
        if self.scripts or not (options.lua.vm or options.lua.runtime):
            return rules
        unused = "These rules run no Lua script, so the choice of its VM and runtime has no effect."
        return replace(rules, notes=(*rules.notes, unused))

    def find(self, name: str, entry: str, position: Position, notes: Notes) -> str:
        """`entry` is the directive, operator or action that names the script."""
        mapped = ScriptFiles.around([Path(position.file)], self.options.lua.map)
        if not os.path.isabs(name):
            return self.add(self._relative(name, entry, position, notes))
        is_mapped = any(Path(name).is_relative_to(prefix) for prefix, _ in mapped.mapping)
        if is_mapped and (path := mapped.locate(name)) and os.path.isfile(path):
            # The script's own absolute paths lead where the one to it did.
            places = (path.parent, *(local for _, local in mapped.mapping))
            return self.add(path, replace(mapped, roots=tuple(dict.fromkeys(places))))
        if os.path.isfile(name):
            return self.add(Path(name))
        prefix = mapped.likely_mapping(name)
        remedy = f"add --lua-map {prefix}" if prefix else "--lua-map can lead to it"
        raise WafsimError(f"the Lua script {name} is not here: {remedy}")

    def add(self, path: Path, files: ScriptFiles | None = None) -> str:
        real = path.resolve()
        if real not in self._names:
            source = read_source(path)
            check_syntax(source, path, self.runtime)
            count = len(self._folders)
            folder = self._folders.setdefault(real.parent, f"lua-{count + 1}/" if count else "")
            name = folder + re.sub(r"[^\w.-]", "_", real.stem, flags=re.ASCII) + ".lua"
            while name in self.scripts:
                name = name.removesuffix(".lua") + "_.lua"
            files = files or ScriptFiles.around([real], self.options.lua.map)
            self._names[real], self.scripts[name] = name, Script(path, source, files, folder)
        return self._names[real]

    def _relative(self, name: str, entry: str, position: Position, notes: Notes) -> Path:
        """Looks where the server would, and then in the other likely place."""
        places = {"rules": Path(position.file).parent / name, "working": Path(name)}
        searched = dict(dialect_named(self.options.dialect).script_directories)[entry]
        found = [place for place in (*searched, *places) if os.path.isfile(places[place])]
        if not found:
            raise WafsimError(f"the Lua script {name} was not found beside the rule file")
        if found[0] == "rules" and "rules" not in searched:
            notes.add(
                f"for {entry}, a server looks in its working directory, not beside the rule file: "
                "give the script an absolute path there.",
                position,
            )
        elif found[0] == "working" and "rules" in found and not places["rules"].samefile(name):
            notes.add(
                f"like a server, {entry} takes {name} from the working directory, not the one "
                "beside the rule file.",
                position,
            )
        return places[found[0]]
