"""Which findings the user has asked for, and which are known and accepted."""

import json
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from wafsim.model.errors import Position, WafsimError
from wafsim.seclang.files import read_text_bytes
from wafsim.workflows.linting.findings import Finding

# Without the line and the folder, which change from one checkout to the next.
_Identity = tuple[str, str, str]


@dataclass(frozen=True, slots=True)
class Acceptance:
    """`only` has kinds. Each of `ignore` is a kind, a rule id, or the two with a colon between."""

    only: frozenset[str] = frozenset()
    ignore: frozenset[str] = frozenset()
    baseline: Path | None = None

    def wants(self, kind: str) -> bool:
        return kind not in self.ignore and (kind in self.only or not self.only)

    def read_baseline(self) -> Counter[_Identity]:
        if self.baseline is None:
            return Counter()
        try:
            rows = json.loads(read_text_bytes(self.baseline))["findings"]
            return Counter(_identity(row["kind"], row["rule"], row["file"]) for row in rows)
        except (ValueError, LookupError, TypeError, RecursionError):
            cause = "not a result of 'wafsim lint --format json'"
            raise WafsimError(cause, Position(str(self.baseline))) from None

    def unaccepted(self, findings: Iterable[Finding], known: Counter[_Identity]) -> list[Finding]:
        """Each of the `known` accepts one finding, so a second of its sort is new."""
        left, new = known.copy(), []
        for finding in findings:
            identity = _identity(finding.kind, finding.rule, finding.file)
            left[identity] -= 1
            names = (finding.rule, f"{finding.kind}:{finding.rule}")
            if left[identity] < 0 and self.ignore.isdisjoint(names):
                new.append(finding)
        return new


def _identity(kind: str, rule: str, file: str) -> _Identity:
    return kind, rule, os.path.basename(file)
