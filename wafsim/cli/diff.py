"""`wafsim diff`"""

import click


@click.command("diff", hidden=True)
def diff() -> int:
    raise click.UsageError("this command is not built yet.")
