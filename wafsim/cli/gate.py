"""`wafsim gate`"""

import click


@click.command("gate", hidden=True)
def gate() -> int:
    raise click.UsageError("this command is not built yet.")
