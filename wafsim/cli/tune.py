"""`wafsim tune`"""

import click


@click.command("tune", hidden=True)
def tune() -> int:
    raise click.UsageError("this command is not built yet.")
