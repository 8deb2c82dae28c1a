import click

from verdictd.daemon.cli.desk import Desk, as_person, task_argument


@click.command("retry")
@task_argument
@as_person
def command(desk: Desk, task: str) -> None:
    """Have reported work reviewed again.

    The policy applies as it is now, and it costs no return.

    \b
      verdictd retry fix-login && verdictd wait fix-login
    """
    desk.tell(desk.call("retry_review", task_id=desk.find(task)))
