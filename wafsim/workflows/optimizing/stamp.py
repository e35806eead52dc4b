"""The lines that tie a generated file to its original, and `--check`, which reads them."""

import hashlib
import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from wafsim._version import SCHEMA
from wafsim.engines.lua.modsecurity.library import ScriptLibrary
from wafsim.engines.protocol import EngineOptions
from wafsim.model.errors import Position, WafsimError
from wafsim.seclang.files import read_rule_text, read_text_bytes
from wafsim.seclang.ruleset import RuleSet
from wafsim.seclang.syntax import to_bytes

_FORMAT = 1
_START = "# wafsim-stamp: "
_STAMP = re.compile(rf"^{_START}(.*)\n?", re.MULTILINE)
_DIGITS = 16


@dataclass(frozen=True, slots=True)
class Freshness:
    """The keys of `optimize --check --format json`. `changes` are sentences."""

    schema: int
    file: str
    fresh: bool
    changes: list[str]


def stamped(text: str, options: EngineOptions, files: Sequence[Path], folder: Path) -> str:
    """Paths start at `folder`, so that a check holds in another checkout."""
    head = {
        "format": _FORMAT,
        "rules": [_from(folder, os.path.expanduser(path)) for path in options.rules],
        "dialect": options.dialect,
        "paranoia": options.paranoia,
        "digest": _digest(to_bytes(text)),
    }
    records = [head, *({"file": name, "digest": of} for name, of in _digests(files, folder))]
    return text + "".join(f"{_START}{json.dumps(record)}\n" for record in records)


def watched(ruleset: RuleSet, files: Sequence[Path]) -> list[Path]:
    """A geolocation database is renewed all the time, and no change rests on it."""
    database = (ruleset.settings.geo_database or "").partition("-")[2]
    return [file for file in files if file.name != database]


def check_stamp(
    file: Path, rules: Sequence[str] = (), paranoia: int | None = None, dialect: str | None = None
) -> Freshness:
    """`rules` stand in for those that the file names."""
    text = re.sub(r"\r\n?", "\n", read_rule_text(file))
    options, digest, then = _read(text, file)
    changes = []
    if _digest(to_bytes(_STAMP.sub("", text))) != digest:
        changes.append(f"{file} was edited after it was generated.")
    if paranoia not in (None, options.paranoia):
        changes.append(f"{file} was not generated with --paranoia {paranoia}.")
    if dialect not in (None, options.dialect):
        changes.append(f"{file} was generated for --dialect {options.dialect}.")
    try:
        scripts = ScriptLibrary(replace(options, rules=tuple(rules) or options.rules))
        ruleset = scripts.load_rules()
        now = _digests(watched(ruleset, (*ruleset.files, *scripts.files)), file.parent)
        changes += _differences(then, now, file.parent)
    except WafsimError as error:
        changes.append(f"The original no longer loads: {error}.")
    return Freshness(SCHEMA, str(file), not changes, changes)


def _read(text: str, file: Path) -> tuple[EngineOptions, str, list[tuple[str, str]]]:
    position = Position(str(file))
    if not (lines := _STAMP.findall(text)):
        raise WafsimError("'wafsim optimize' did not write this, or its end is cut off", position)
    try:
        head: Any
        head, *files = map(json.loads, lines)
        if head["format"] > _FORMAT:
            raise WafsimError("a newer wafsim wrote this; upgrade to check it", position)
        rules = tuple(os.path.normpath(os.path.join(file.parent, each)) for each in head["rules"])
        level = None if head["paranoia"] is None else int(head["paranoia"])
        digests = [(str(each["file"]), str(each["digest"])) for each in files]
        return EngineOptions(rules, str(head["dialect"]), level), head["digest"], digests
    except (ValueError, KeyError, TypeError, RecursionError, OverflowError):
        cause = "the wafsim-stamp lines at its end are damaged; generate it again"
        raise WafsimError(cause, position) from None


def _differences(
    then: Sequence[tuple[str, str]], now: Sequence[tuple[str, str]], folder: Path
) -> list[str]:
    if [digest for _, digest in then] == [digest for _, digest in now]:
        return []
    old, new = dict(then), dict(now)
    found = [(name, "has changed") for name in old if new.get(name, old[name]) != old[name]]
    found += [(name, "is new") for name in new if name not in old]
    found += [(name, "is no longer loaded") for name in old if name not in new]
    sentences = [f"{os.path.normpath(folder / name)} {what}." for name, what in found]
    return sentences or ["The files load in another order."]


def _digests(files: Sequence[Path], folder: Path) -> list[tuple[str, str]]:
    return [(_from(folder, file), _digest(read_text_bytes(file))) for file in files]


def _digest(content: bytes) -> str:
    """The same after git has changed the line ends."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n").strip()).hexdigest()[:_DIGITS]


def _from(folder: Path, path: str | Path) -> str:
    return Path(os.path.relpath(path, folder)).as_posix()
