import click

from verdictd.daemon.cli.session import CliSession, as_holder, lease_option, task_argument


@click.command("release")
@task_argument
@click.argument("note", required=False)
@lease_option
@as_holder
def command(cli: CliSession, task: str, note: str | None, lease_id: str | None) -> None:
    """Give a task back unfinished.

    The person can also take a task away from its holder this way.

    \b
      verdictd release fix-login "The failing case is in test_expiry"
    """
    cli.tell(cli.call("release_task", task_id=cli.find(task), note=note, lease_id=lease_id))
