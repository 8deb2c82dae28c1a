import click

from verdictd.daemon.cli.desk import Desk, as_holder, lease_option, task_argument


@click.command("release")
@task_argument
@click.argument("note", required=False)
@lease_option
@as_holder
def command(desk: Desk, task: str, note: str | None, lease_id: str | None) -> None:
    """Give a task back unfinished.

    The person can also take a task away from its holder this way.

    \b
      verdictd release fix-login "The failing case is in test_expiry"
    """
    desk.tell(desk.call("release_task", task_id=desk.find(task), note=note, lease_id=lease_id))
