"""Keeps the files that rules name within reach of a rule file in another folder."""

import hashlib
import os
import re
from dataclasses import replace
from pathlib import Path

from wafsim.model.errors import Position, WafsimError
from wafsim.seclang.data_files import FILE_DIRECTIVES, named_files, with_files
from wafsim.seclang.dialect import Dialect
from wafsim.seclang.syntax import Directive, Link, Rule, Statement

_UNFIT = re.compile(r"[\s\"'\\%]")


class Relocation:
    """A file below `folder` gets a relative path, so that the two can move together.

    A scratch folder gets links to those whose path no rule can name.
    """

    def __init__(self, folder: Path, dialect: Dialect, is_scratch: bool) -> None:
        self._folder, self._is_scratch = os.path.abspath(folder), is_scratch
        self._beside_rules = {e for e, places in dialect.script_directories if "rules" in places}

    def applied(self, statement: Statement) -> Statement:
        if isinstance(statement, Rule):
            return replace(statement, links=tuple(map(self._link, statement.links)))
        if isinstance(statement, Directive) and statement.name in FILE_DIRECTIVES:
            name, *rest = statement.arguments
            return replace(statement, arguments=(self._path(name, statement.position), *rest))
        return statement

    def _link(self, link: Link) -> Link:
        if link.script is not None and "SecRuleScript" in self._beside_rules:
            return replace(link, script=self._path(link.script, link.position))
        if link.operator and link.inspects_files:
            path = self._path(link.operator.argument.strip(), link.position)
            return replace(link, operator=replace(link.operator, argument=path))
        names = named_files(link)
        return with_files(link, [self._path(n, link.position) for n in names]) if names else link

    def _path(self, name: str, position: Position) -> str:
        path = os.path.abspath(os.path.join(os.path.dirname(position.file), name))
        if os.path.isabs(name) or not os.path.isfile(path):
            return name
        relative = os.path.relpath(path, self._folder)
        for choice in (path, relative) if relative.startswith("..") else (relative, path):
            if not _UNFIT.search(spelled := Path(choice).as_posix()):
                return spelled
        if self._is_scratch and not _UNFIT.search(os.path.basename(path)):
            link = Path(self._folder, hashlib.sha256(os.fsencode(path)).hexdigest()[:16])
            if not link.exists():
                link.symlink_to(os.path.dirname(path), target_is_directory=True)
            return f"{link.name}/{os.path.basename(path)}"
        raise WafsimError(
            f"a rule cannot name {path}, for the blank or quote in it; write the output beside it",
            position,
        )
