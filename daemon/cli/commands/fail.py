import click

from verdictd.daemon.cli.session import CliSession, as_holder, lease_option, task_argument


@click.command("fail")
@task_argument
@click.argument("reason")
@lease_option
@as_holder
def command(cli: CliSession, task: str, reason: str, lease_id: str | None) -> None:
    """Close a task as failed.

    An agent can do so only with a task that it holds, and the person is then asked what comes next.

    \b
      verdictd fail fix-login "The provider has no way to refresh a token"
    """
    cli.tell(cli.call("mark_failed", task_id=cli.find(task), reason=reason, lease_id=lease_id))
