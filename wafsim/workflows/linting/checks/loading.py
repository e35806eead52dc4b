"""The faults that were met while reading, and Lua scripts that are not there."""

from collections.abc import Iterator

from wafsim.seclang.data_files import find_file
from wafsim.workflows.linting.findings import Finding, Severity
from wafsim.workflows.linting.source import Source, scripts_of


def loading_faults(source: Source) -> Iterator[Finding]:
    for fault in source.notes.faults:
        message = f"{fault.cause[0].upper()}{fault.cause[1:]}."
        severity: Severity = "error" if fault.in_this_dialect else "warning"
        yield Finding.at(fault.position, fault.rule, fault.kind, message, severity)


def missing_scripts(source: Source) -> Iterator[Finding]:
    for rule in source.rules:
        for link in rule.links:
            for name in scripts_of(link):
                if not find_file(name, link.position):
                    message = f"Lua script '{name}' not found beside the rule file."
                    yield Finding.at(link.position, rule.id, "missing-file", message)
