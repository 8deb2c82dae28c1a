import click

from verdictd.daemon.cli.desk import Desk, as_holder, lease_option, task_argument


@click.command("fail")
@task_argument
@click.argument("reason")
@lease_option
@as_holder
def command(desk: Desk, task: str, reason: str, lease_id: str | None) -> None:
    """Close a task as failed.

    An agent can do so only with a task that it holds, and the person is then asked what comes next.

    \b
      verdictd fail fix-login "The provider has no way to refresh a token"
    """
    desk.tell(desk.call("mark_failed", task_id=desk.find(task), reason=reason, lease_id=lease_id))
