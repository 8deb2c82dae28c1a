import click
from click.shell_completion import get_completion_class


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(ctx: click.Context, shell: str) -> None:
    """Print the script that completes commands and task names.

    \b
      eval "$(verdictd completion bash)"     # in ~/.bashrc
      eval "$(verdictd completion zsh)"      # in ~/.zshrc, after compinit
      verdictd completion fish | source      # in config.fish
    """
    completion = get_completion_class(shell)
    assert completion
    click.echo(completion(ctx.find_root().command, {}, "verdictd", "_VERDICTD_COMPLETE").source())
