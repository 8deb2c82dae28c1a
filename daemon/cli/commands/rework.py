import click

from verdictd.daemon.cli.desk import Desk, at_desk, task_argument


@click.command("rework")
@task_argument
@click.argument("reason")
@at_desk
def command(desk: Desk, task: str, reason: str) -> None:
    """Return reported work to its author.

    It counts toward the limit on returns, at which the task closes as failed.

    \b
      verdictd rework fix-login "A revoked token still gets in"
    """
    desk.tell(desk.call("request_rework", task_id=desk.find(task), reason=reason))
