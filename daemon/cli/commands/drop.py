import click

from verdictd.daemon.cli.session import CliSession, as_holder, task_argument


@click.command("drop")
@task_argument
@click.argument("reason", default="Not needed.")
@as_holder
def command(cli: CliSession, task: str, reason: str) -> None:
    """Close a draft as not needed.

    \b
      verdictd drop fix-login "Fixed upstream"
    """
    cli.tell(cli.call("drop_task", task_id=cli.find(task), reason=reason))
