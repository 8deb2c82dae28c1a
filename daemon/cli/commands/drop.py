import click

from verdictd.daemon.cli.desk import Desk, as_holder, task_argument


@click.command("drop")
@task_argument
@click.argument("reason", default="Not needed.")
@as_holder
def command(desk: Desk, task: str, reason: str) -> None:
    """Close a draft as not needed.

    \b
      verdictd drop fix-login "Fixed upstream"
    """
    desk.tell(desk.call("drop_task", task_id=desk.find(task), reason=reason))
