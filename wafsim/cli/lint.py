"""`wafsim lint`"""

import re
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from wafsim.cli.options import (
    INPUT,
    OUTPUT,
    FiniteRange,
    dialect_option,
    jobs_option,
    paranoia_option,
    rules_option,
)
from wafsim.cli.status import CHECK_FAILED, DONE
from wafsim.model.lint_kinds import KINDS

if TYPE_CHECKING:
    from wafsim.workflows.linting.job import LintResult

_RULE = re.compile(r"(?:(.+):)?[0-9]+(?:-[0-9]+)?")


def _kinds(_context: click.Context, option: click.Parameter, values: Any) -> frozenset[str]:
    words = frozenset(word.strip() for value in values for word in value.split(","))
    for word in sorted(words):
        with_rule = _RULE.fullmatch(word) if option.name == "ignore" else None
        kind = with_rule[1] if with_rule else word
        if kind is not None and kind not in KINDS:
            close = get_close_matches(kind, KINDS, n=1)
            hint = f" (did you mean {close[0]}?)" if close else ""
            raise click.BadParameter(f"'{kind}' is no kind of finding{hint}.")
    return words


@click.command(
    short_help="Find faults and slow patterns in SecLang rules, without traffic.",
    epilog="\b\nKinds of finding:\n" + "\n".join(f"  {k:24}{title}" for k, title in KINDS.items()),
)
@rules_option("A rule file, glob or directory. Several load in order.")
@dialect_option
@paranoia_option
@click.option("--only", multiple=True, callback=_kinds, metavar="KIND", help="Report only these.")
@click.option(
    "--ignore",
    multiple=True,
    callback=_kinds,
    metavar="KIND|ID|KIND:ID",
    help="Leave out a kind of finding, those of a rule, or one kind for one rule.",
)
@click.option(
    "--baseline", type=INPUT, metavar="FILE", help="Accept the findings of an earlier JSON result."
)
@click.option(
    "--fail-on",
    type=click.Choice(["warning", "error", "never"]),
    default="warning",
    help="The least severity that gives exit status 1 (default warning).",
)
@click.option("--no-timing", is_flag=True, help="Do not look for slow patterns.")
@click.option(
    "--time-limit",
    type=FiniteRange(0, min_open=True),
    metavar="SECONDS",
    help="For timing all patterns. Those left over are named in a note.",
)
@jobs_option
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "table", "json", "sarif"]),
    default="text",
    help="A line for each finding (the default), a table, one JSON object, or SARIF.",
)
@click.option("--out", type=OUTPUT, metavar="FILE", help="Write that to a file; text is printed.")
def lint(
    *,
    rules: tuple[str, ...],
    dialect: str,
    paranoia: int | None,
    only: frozenset[str],
    ignore: frozenset[str],
    baseline: str | None,
    fail_on: Literal["warning", "error", "never"],
    no_timing: bool,
    time_limit: float | None,
    jobs: int,
    output_format: str,
    out: Path | None,
) -> int:
    """Check SecLang rules, and exit with 1 if there is a finding.

    It finds common causes of a failure to load, rules and exclusions that can have no effect, and
    patterns whose measured time grows faster than their input. No traffic is needed.
    """
    from wafsim.cli.progress import status_line
    from wafsim.model.slow_rules import KIND as SLOW_REGEX
    from wafsim.workflows.linting.acceptance import Acceptance
    from wafsim.workflows.linting.job import LintJob, run_lint

    if not rules:
        raise click.UsageError("Missing option '--rules'.")
    ignore |= {SLOW_REGEX} if no_timing else set()
    acceptance = Acceptance(only, ignore, None if baseline is None else Path(baseline))
    if not any(map(acceptance.wants, KINDS)):
        raise click.UsageError("These options leave no kind of finding to look for.")
    job = LintJob(rules, dialect, paranoia, acceptance, fail_on, jobs, time_limit, out)
    with status_line() as show:
        show("Checking the rules")
        result = run_lint(job, lambda done, total: show(f"Timing patterns: {done:,} of {total:,}"))
    _report(result, output_format, out)
    return DONE if result.passed else CHECK_FAILED


def _report(result: "LintResult", output_format: str, out: Path | None) -> None:
    from wafsim.cli.output import warn
    from wafsim.reports.json_text import json_text
    from wafsim.reports.lint_sarif import lint_sarif
    from wafsim.runs.outputs import is_standard_output, staged_output
    from wafsim.terminal.linting import lint_text, print_lint

    def document() -> bytes:
        if output_format == "json":
            return json_text(result).encode() + b"\n"
        is_sarif = output_format == "sarif"
        return (lint_sarif(result) if is_sarif else lint_text(result, output_format)).encode()

    is_for_people = output_format in ("text", "table")
    if out is not None and not is_standard_output(out):
        with staged_output(out) as staged:
            staged.write_bytes(document())
        print_lint(result, output_format if is_for_people else "text")
    elif is_for_people:
        print_lint(result, output_format)
    else:
        warn(result.notes, "note")
        click.echo(document(), nl=False)
