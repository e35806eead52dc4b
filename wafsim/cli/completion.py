"""`wafsim completion`"""

import click


@click.command(short_help="Print the script that completes wafsim's commands in a shell.")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print a completion script. Load it from your shell's start-up file:

    \b
      eval "$(wafsim completion bash)"    # or zsh
      wafsim completion fish | source
    """
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer is not None
    click.echo(completer(context.find_root().command, {}, "wafsim", "_WAFSIM_COMPLETE").source())
