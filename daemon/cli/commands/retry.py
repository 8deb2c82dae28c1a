import click

from verdictd.daemon.cli.session import CliSession, as_person, task_argument


@click.command("retry")
@task_argument
@as_person
def command(cli: CliSession, task: str) -> None:
    """Have reported work reviewed again.

    The policy applies as it is now, and it costs no return.

    \b
      verdictd retry fix-login && verdictd wait fix-login
    """
    cli.tell(cli.call("retry_review", task_id=cli.find(task)))
