"""`wafsim false-positives`"""

import click


@click.command("false-positives", hidden=True)
def false_positives() -> int:
    raise click.UsageError("this command is not built yet.")
