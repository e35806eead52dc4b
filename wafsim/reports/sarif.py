"""Findings at a file and line as SARIF 2.1.0, with what GitHub's code scanning asks for."""

import hashlib
import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from wafsim._version import __version__
from wafsim.model.display import printable

Level = Literal["error", "warning", "note"]

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LINK_MARKS = re.compile(r"[\\\[\]]")


@dataclass(frozen=True, slots=True)
class Finding:
    """`subject`, such as a rule's id, tells it from others of its `kind` when lines move."""

    kind: str
    level: Level
    message: str
    file: str
    line: int
    subject: str = ""


def sarif(
    findings: Sequence[Finding], kinds: Mapping[str, str], warnings: Sequence[str] = ()
) -> str:
    """`kinds` has the title of each kind. Paths become relative to their repository."""
    rules = [
        {
            "id": kind,
            "shortDescription": {"text": title},
            "fullDescription": {"text": f"{title}."},
            "help": {"text": f"{title}. The message of each result gives the evidence."},
        }
        for kind, title in kinds.items()
    ]
    notifications = [{"level": "warning", "message": _message(each)} for each in warnings]
    run = {
        "tool": {"driver": {"name": "wafsim", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "results": [_result(finding, list(kinds).index(finding.kind)) for finding in findings],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _result(finding: Finding, rule_index: int) -> dict[str, object]:
    identity = ascii((finding.kind, finding.subject)).encode()
    place = {
        "artifactLocation": _artifact(finding.file),
        "region": {"startLine": max(finding.line, 1)},
    }
    return {
        "ruleId": finding.kind,
        "ruleIndex": rule_index,
        "level": finding.level,
        "message": _message(finding.message),
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"wafsimSubject/v1": hashlib.sha256(identity).hexdigest()[:32]},
    }


def _message(text: str) -> dict[str, str]:
    """In SARIF's plain text, brackets make a link and braces a placeholder."""
    escaped = _LINK_MARKS.sub(r"\\\g<0>", printable(text))
    return {"text": escaped.replace("{", "{{").replace("}", "}}")}


def _artifact(file: str) -> dict[str, str]:
    path, here = Path(file).resolve(), Path.cwd().resolve()
    # The working directory's comes first, so that a submodule's files keep their full path.
    roots = [each for each in (here, *here.parents, *path.parents) if (each / ".git").exists()]
    for root in (*roots, here):
        if path.is_relative_to(root):
            relative = os.fsencode(path.relative_to(root).as_posix())
            return {"uri": quote(relative), "uriBaseId": "%SRCROOT%"}
    return {"uri": path.as_uri()}
