"""`wafsim report`"""

from pathlib import Path

import click

from wafsim.cli.options import INPUT, OUTPUT, hardware_option, secrets_option
from wafsim.cli.self_profile import self_profile_option
from wafsim.cli.status import DONE
from wafsim.reports.run.formats import FORMATS, TABLES, format_of

# Each row is held in memory, as a record and as text.
_MOST_ROWS = 100_000


@click.command(short_help="Write a run as HTML, Markdown, CSV, JSON or a speedscope profile.")
@click.argument("run", type=INPUT, metavar="RUN")
@click.option(
    "--format",
    "format_name",
    type=click.Choice(list(FORMATS)),
    help="Default: by the suffix of --out, or else html.",
)
@click.option("--out", type=OUTPUT, metavar="FILE", help="Instead of standard output.")
@click.option("--table", type=click.Choice(TABLES), help="Which one the CSV holds (default rules).")
@hardware_option
@click.option(
    "--top",
    type=click.IntRange(1, _MOST_ROWS),
    metavar="N",
    help="Rows in a table. Default: 15 in Markdown; elsewhere all rules, and 100 other rows "
    "(1,000 in CSV).",
)
@secrets_option
@self_profile_option
def report(
    run: str,
    *,
    format_name: str | None,
    out: Path | None,
    table: str | None,
    hardware: str | None,
    top: int | None,
    show_secrets: bool,
) -> int:
    """Report on a RUN that 'wafsim replay --out' saved.

    The HTML is one file that opens offline: the findings in plain words, then sortable tables, a
    flame graph and the capacity curves. Nothing but the run file is needed.
    """
    from wafsim.cli.output import warn
    from wafsim.reports.run.tables import more
    from wafsim.runs.outputs import staged_output
    from wafsim.workflows.reporting.job import ReportJob, run_report

    chosen = FORMATS[format_name or format_of(out.name if out else "", "csv" if table else "html")]
    if table and not chosen.tables:
        raise click.UsageError("--table goes with --format csv.")
    rules, rows = top or chosen.rules, top or chosen.rows
    tables = (table,) if table else chosen.tables[:1]
    parts = chosen.parts + tables
    result = run_report(ReportJob(Path(run), out, hardware, show_secrets, rules, rows, parts))
    # As bytes, so that it is UTF-8 with its own line ends on every terminal and system.
    document = chosen.render(result, *tables).encode()
    if out is None:
        click.echo(document, nl=False)
    else:
        with staged_output(out) as staged:
            staged.write_bytes(document)
    # A CSV file has no place to say what it lacks.
    warn(filter(None, (more(result.left_out(name)) for name in tables)), "note")
    if tables and result.sample:
        warn([f"Costs are estimated from {result.sample.words}."], "note")
    of_capacity = result.capacity.warnings if result.capacity and tables else []
    warn(dict.fromkeys([*result.summary.warnings, *of_capacity]), "warning")
    return DONE
