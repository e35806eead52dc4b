"""Lint's findings as SARIF."""

import os
from collections import Counter

from wafsim.model.lint_kinds import KINDS
from wafsim.reports.sarif import Finding, sarif
from wafsim.workflows.linting.job import LintResult


def lint_sarif(result: LintResult) -> str:
    seen: Counter[tuple[str, str]] = Counter()
    findings = []
    for each in result.findings:
        name = each.rule or os.path.basename(each.file)
        # Code scanning merges the results that share a fingerprint.
        seen[each.kind, name] += 1
        subject = f"{name} {seen[each.kind, name]}"
        message = f"Rule {each.rule}: {each.message}" if each.rule else each.message
        findings.append(Finding(each.kind, each.severity, message, each.file, each.line, subject))
    return sarif(findings, KINDS, result.notes)
