"""`wafsim explain`"""

from contextlib import closing
from pathlib import Path

import click

from wafsim.cli.options import INPUT, format_option, secrets_option, top_option
from wafsim.cli.status import DONE


@click.command(short_help="Show why a request was blocked, or where a rule's time goes.")
@click.argument("path", type=INPUT, metavar="RUN")
@click.option(
    "--request", metavar="ID", help="The request to explain, by the id that replay shows."
)
@click.option("--rule", metavar="ID", help="The rule to explain.")
@click.option(
    "--occurrence",
    type=click.IntRange(1),
    metavar="N",
    help="Which of the requests that share the id. Default: the first that was blocked.",
)
@format_option
@top_option
@secrets_option
def explain(
    path: str,
    request: str | None,
    rule: str | None,
    occurrence: int | None,
    *,
    output_format: str,
    top: int,
    show_secrets: bool,
) -> int:
    """Explain one request or one rule of a RUN that 'wafsim replay --out' saved.

    For a request: its verdict, and for each rule that matched the variable, its value after each
    transformation, the matched bytes, the score and the cost. For a rule: its source, where its
    time goes, its slowest requests and its matches. Nothing but the run file is needed.
    """
    from wafsim.cli.explain_request import request_sections
    from wafsim.cli.explain_rule import rule_sections
    from wafsim.cli.layout import new_console, print_sections
    from wafsim.cli.output import print_json
    from wafsim.runs.run import Run
    from wafsim.workflows.explaining.request import explain_request
    from wafsim.workflows.explaining.rule import explain_rule

    if (request is None) == (rule is None):
        raise click.UsageError("give either --request ID or --rule ID.")
    if occurrence and request is None:
        raise click.UsageError("--occurrence goes with --request.")
    result: object
    with closing(Run.open(Path(path))) as run:
        if request is not None:
            result = of_request = explain_request(run, request, occurrence, show_secrets)
            sections = request_sections(of_request, top)
        else:
            result = of_rule = explain_rule(run, rule or "", top, show_secrets)
            sections = rule_sections(of_rule, top)
    if output_format == "json":
        print_json(result)
    else:
        print_sections(new_console(), sections)
    return DONE
