"""`wafsim convert`"""

from pathlib import Path

import click

from wafsim.cli.options import OUTPUT, format_option, traffic_options


@click.command(short_help="Write traffic as one trace.")
@click.option("--out", type=OUTPUT, required=True, metavar="TRACE", help="The trace to write.")
@traffic_options
@format_option
def convert(
    traffic: tuple[str, ...],
    benign: tuple[str, ...],
    attack: tuple[str, ...],
    strict: bool,
    log_format: str | None,
    keylogs: tuple[str, ...],
    client_header: str | None,
    out: Path,
    output_format: str,
) -> None:
    """Write TRAFFIC as a trace: JSON Lines that you can read, edit, label and replay."""
    from wafsim.analysis.caveats import skip_warnings
    from wafsim.analysis.summary import SCHEMA
    from wafsim.cli.output import print_json, warn
    from wafsim.model.display import counted, printable
    from wafsim.runs.outputs import is_standard_output
    from wafsim.traffic import ReadOptions
    from wafsim.workflows.replaying import convert_traffic, labelled_sources

    recordings = convert_traffic(
        labelled_sources(traffic, benign, attack),
        out,
        ReadOptions(strict, log_format, keylogs, client_header),
    ).recordings
    requests = sum(recording.requests for recording in recordings)
    skipped = sum(recording.skipped for recording in recordings)
    warn(dict.fromkeys(note for recording in recordings for note in recording.notes), "note")
    warn(skip_warnings(recordings), "warning")
    if output_format == "json" and not is_standard_output(out):
        print_json({"schema": SCHEMA, "requests": requests, "skipped": skipped})
    else:
        click.echo(f"Wrote {counted(requests, 'request')} to {printable(str(out))}.", err=True)
