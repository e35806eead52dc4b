"""`wafsim demo`"""

from typing import Any

import click

from wafsim.cli.lua_options import lua_options
from wafsim.cli.options import replay_options
from wafsim.cli.replay import ReplayArguments, replay_and_print


@click.command(short_help="Replay the bundled traffic through the starter rules.")
@replay_options
@lua_options
def demo(**options: Any) -> int:
    """Replay a capture of a small shop, and labelled requests, through the starter rules.

    All of it comes with wafsim: the demo needs no download and no system package.
    """
    from wafsim.workflows import bundled

    arguments = ReplayArguments(
        benign=(str(bundled.DEMO_CAPTURE), str(bundled.BENIGN_CORPUS)),
        attack=(str(bundled.ATTACK_CORPUS),),
        **options,
    )
    status = replay_and_print(arguments, is_demo=True)
    if arguments.output_format == "table":
        click.echo("\nNow your own: wafsim replay access.log --rules path/to/crs", err=True)
    return status
