"""Runs every check on a rule set, and settles whether it passes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from wafsim.model.slow_rules import KIND as SLOW_REGEX
from wafsim.model.slow_rules import SlowRules, Unmeasured
from wafsim.runs.outputs import check_outputs
from wafsim.seclang.dialect import dialect_named
from wafsim.seclang.presets import is_preset
from wafsim.workflows.linting.acceptance import Acceptance
from wafsim.workflows.linting.checks.bad_arguments import bad_arguments
from wafsim.workflows.linting.checks.bad_patterns import bad_patterns
from wafsim.workflows.linting.checks.body_access import bodies_without_access
from wafsim.workflows.linting.checks.empty_variables import empty_variables
from wafsim.workflows.linting.checks.exclusion_dialects import exclusions_of_one_dialect
from wafsim.workflows.linting.checks.exclusion_names import exclusions_of_no_rule, misread_targets
from wafsim.workflows.linting.checks.exclusion_order import misplaced_exclusions
from wafsim.workflows.linting.checks.exclusion_scoring import exclusions_of_scoring_rules
from wafsim.workflows.linting.checks.impossible_patterns import impossible_patterns
from wafsim.workflows.linting.checks.loading import loading_faults, missing_scripts
from wafsim.workflows.linting.checks.markers import missing_markers
from wafsim.workflows.linting.checks.refused_lines import refused_lines
from wafsim.workflows.linting.checks.slow_patterns import slow_patterns, unmeasured_notes
from wafsim.workflows.linting.checks.unreachable import unreachable_rules
from wafsim.workflows.linting.findings import Finding
from wafsim.workflows.linting.source import Source, read_source

SCHEMA = 1

_CHECKS: tuple[Callable[[Source], Iterable[Finding]], ...] = (
    loading_faults,
    missing_scripts,
    refused_lines,
    missing_markers,
    unreachable_rules,
    exclusions_of_no_rule,
    exclusions_of_scoring_rules,
    misplaced_exclusions,
    exclusions_of_one_dialect,
    misread_targets,
    empty_variables,
    bodies_without_access,
    bad_patterns,
    bad_arguments,
    impossible_patterns,
)
_FAILING = {"warning": ("error", "warning"), "error": ("error",), "never": ()}


@dataclass(frozen=True, slots=True)
class LintJob:
    """`seconds` caps the timing of patterns. `out` is only checked here."""

    rules: Sequence[str]
    dialect: str = "v3"
    paranoia: int | None = None
    acceptance: Acceptance = field(default_factory=Acceptance)
    fail_on: Literal["warning", "error", "never"] = "warning"
    jobs: int = 1
    seconds: float | None = None
    out: Path | None = None


@dataclass(frozen=True, slots=True)
class Timing:
    patterns: int
    pcre2: str
    unmeasured: tuple[Unmeasured, ...]


@dataclass(frozen=True, slots=True)
class LintResult:
    """Field names are the keys of the JSON. `accepted` counts the findings that are left out."""

    schema: int
    passed: bool
    dialect: str
    files: int
    rules: int
    findings: list[Finding]
    accepted: int
    timing: Timing | None
    notes: list[str]


def run_lint(job: LintJob, on_progress: Callable[[int, int], None] = lambda *_: None) -> LintResult:
    """`on_progress` is told how many patterns are timed, and of how many."""
    acceptance, known = job.acceptance, job.acceptance.read_baseline()
    source = read_source(job.rules, dialect_named(job.dialect), job.paranoia)
    inputs = [*source.ruleset.files, *source.scripts, *filter(None, [acceptance.baseline])]
    check_outputs([*filter(None, [job.out])], inputs)
    found = [finding for check in _CHECKS for finding in check(source)]
    notes, timing = _notes(source, found), None
    if acceptance.wants(SLOW_REGEX):
        slow = _time_patterns(source, job, on_progress)
        found += slow_patterns(slow)
        notes += unmeasured_notes(slow)
        timing = Timing(slow.patterns, slow.pcre2, slow.unmeasured)
    # A file that loads twice has its faults once.
    wanted = [each for each in dict.fromkeys(found) if acceptance.wants(each.kind)]
    order = {file: number for number, file in enumerate(dict.fromkeys(map(str, inputs)))}
    wanted.sort(key=lambda each: (order.get(each.file, 0), each.line))
    findings = acceptance.unaccepted(wanted, known)
    passed = not any(each.severity in _FAILING[job.fail_on] for each in findings)
    rules = sum(not is_preset(rule.rule) for rule in source.rules)
    files = len(set(source.ruleset.files))
    accepted = len(wanted) - len(findings)
    return LintResult(SCHEMA, passed, job.dialect, files, rules, findings, accepted, timing, notes)


def _time_patterns(
    source: Source, job: LintJob, on_progress: Callable[[int, int], None]
) -> SlowRules:
    from wafsim.workflows.slow_rules.job import find_slow_rules

    return find_slow_rules(source.ruleset, on_progress, job.jobs, job.seconds)


def _notes(source: Source, findings: list[Finding]) -> list[str]:
    """The loader's, but for what a finding says as well."""
    told = {each.position for each in findings}
    notes = source.notes.about_places(but=told | source.scoped_places)
    if first := next(iter(sorted(source.scoped_places, key=str)), None):
        checked = "only exclusions and refused lines are checked"
        notes.append(f"{first}: inside sections such as <Location>, {checked}.")
    switch = source.setting("SecRuleEngine")
    if switch and source.ruleset.settings.rule_engine == "Off":
        notes.append(f"{switch.position}: SecRuleEngine is Off, so no rule runs.")
    if source.gap:
        notes.append(
            f"{source.gap}: the rules that this brings are unknown, so no marker or rule is "
            "reported as missing."
        )
    return notes
