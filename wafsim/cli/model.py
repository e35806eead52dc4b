"""`wafsim model`"""

from pathlib import Path

import click

from wafsim.cli.options import INPUT, OUTPUT, format_option


@click.group(short_help="Fit the cost model to a libmodsecurity.")
def model() -> None:
    """The unit costs from which the native engine predicts libmodsecurity's time."""


@model.command(short_help="Measure the unit costs of a libmodsecurity.")
@click.option("--out", type=OUTPUT, required=True, metavar="FILE", help="The model to write.")
@click.option("--library", type=INPUT, metavar="FILE", help="Instead of the system's library.")
@click.option(
    "--rounds",
    type=click.IntRange(1),
    default=30,
    metavar="N",
    help="How often each request is timed (default 30). A busy machine needs more.",
)
@format_option
def fit(out: Path, library: str | None, rounds: int, output_format: str) -> None:
    """Time generated rules and requests with the probe, and fit unit costs to the result.

    It takes a few minutes. Use the file with 'wafsim replay --model FILE', on any machine.
    """
    from dataclasses import asdict

    from wafsim._version import SCHEMA
    from wafsim.cli.output import print_json
    from wafsim.cli.progress import progress_bar
    from wafsim.model.display import printable
    from wafsim.runs.outputs import is_standard_output
    from wafsim.workflows.fitting.fit import fit_model

    with progress_bar("Timed", "round") as advance:
        costs = fit_model(out, library, rounds, advance)
    if output_format == "json" and not is_standard_output(out):
        print_json({"schema": SCHEMA, **asdict(costs)})
    else:
        click.echo(
            f"Wrote {len(costs.ns)} unit costs of libmodsecurity {costs.library_version} to "
            f"{printable(str(out))}. On rules that it was not fitted on, a rule's share is "
            f"typically off by {costs.error:.0%}.",
            err=True,
        )
