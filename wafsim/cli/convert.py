"""`wafsim convert`"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wafsim._version import SCHEMA
from wafsim.cli.options import (
    INPUT,
    OUTPUT,
    dialect_option,
    engine_option,
    format_option,
    jobs_option,
    paranoia_option,
    rules_option,
)
from wafsim.cli.traffic import TrafficArguments, traffic_options
from wafsim.model.display import counted, printable

if TYPE_CHECKING:
    from wafsim.analysis.comparison import EngineVerdict
    from wafsim.workflows.converting import ConvertJob
    from wafsim.workflows.verdict_check import VerdictChanges

_CHANGES_SHOWN = 30


@dataclass(frozen=True, slots=True, kw_only=True)
class _Arguments(TrafficArguments):
    out: Path
    anonymize: bool
    anonymize_key: str | None
    rules: tuple[str, ...]
    paranoia: int | None
    engine: str
    dialect: str
    jobs: int
    output_format: str


@click.command(short_help="Write traffic as one trace.")
@click.option("--out", type=OUTPUT, required=True, metavar="TRACE", help="The trace to write.")
@traffic_options
@click.option(
    "--anonymize",
    is_flag=True,
    help="Replace addresses, credentials, cookie values and e-mail addresses.",
)
@click.option(
    "--anonymize-key",
    type=INPUT,
    metavar="FILE",
    help="A secret with which the replacements are the same each time. Implies --anonymize.",
)
@rules_option("With --anonymize: report the verdicts of these rules that it changes.")
@paranoia_option
@engine_option("engine", default="auto", help="The engine that runs --rules.")
@dialect_option
@jobs_option
@format_option
def convert(**given: Any) -> None:
    """Write TRAFFIC as a trace: JSON Lines that you can read, edit, label and replay."""
    from wafsim.analysis.reading import reading_notes, reading_warnings
    from wafsim.cli.output import print_json, warn
    from wafsim.runs.outputs import is_standard_output
    from wafsim.workflows.converting import convert_traffic

    arguments = _Arguments(**given)
    done = convert_traffic(_job(arguments))
    notes = [*reading_notes(done.recordings), *done.notes]
    warnings = [
        *reading_warnings(done.recordings),
        *(done.changes.warnings if done.changes else ()),
    ]
    warn(notes, "note")
    warn(warnings, "warning")
    requests = sum(recording.selected for recording in done.recordings)
    if arguments.output_format == "json" and not is_standard_output(arguments.out):
        skipped = sum(recording.skipped for recording in done.recordings)
        counts = {"schema": SCHEMA, "requests": requests, "skipped": skipped}
        print_json(counts | ({"verdicts": done.changes} if done.changes else {}))
        return
    lines = [f"Wrote {counted(requests, 'request')} to {arguments.out}."]
    for line in [*lines, *(_changes(done.changes) if done.changes else ())]:
        click.echo(printable(line), err=True)


def _job(arguments: _Arguments) -> "ConvertJob":
    from wafsim.workflows.converting import ConvertJob

    anonymize = arguments.anonymize or arguments.anonymize_key is not None
    check = None
    if arguments.rules:
        from wafsim.engines.protocol import EngineOptions
        from wafsim.workflows.verdict_check import VerdictCheck

        if not anonymize:
            raise click.UsageError("--rules checks what --anonymize changes, and needs it.")
        options = EngineOptions(arguments.rules, arguments.dialect, arguments.paranoia)
        check = VerdictCheck(arguments.engine, options, arguments.jobs)
    sources = arguments.sources()
    return ConvertJob(sources, arguments.out, arguments, anonymize, arguments.anonymize_key, check)


def _changes(found: "VerdictChanges") -> Iterator[str]:
    if not found.changed:
        yield f"Anonymizing changed no verdict in {counted(found.compared, 'request')}."
        return
    yield (
        f"Anonymizing changed {found.changed:,} of {counted(found.compared, 'verdict')}, "
        f"{found.blocked_differently:,} of them in whether the request is blocked:"
    )
    for each in found.changes[:_CHANGES_SHOWN]:
        request = f"{each.id[:60]}: {each.method} {each.uri[:80]}"
        yield f"  {request}: {_verdict(each.before)}, now {_verdict(each.after)}"
    if found.changed > _CHANGES_SHOWN:
        yield f"  ... and {found.changed - _CHANGES_SHOWN:,} more (--format json)."


def _verdict(verdict: "EngineVerdict") -> str:
    if verdict.status != "finished":
        return verdict.status
    rules = f" ({' '.join(verdict.rules)})" if verdict.rules else ""
    return ("blocked" if verdict.blocked else "passed") + rules
