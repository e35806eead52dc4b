"""`wafsim explain`"""

import click


@click.command("explain", hidden=True)
def explain() -> int:
    raise click.UsageError("this command is not built yet.")
