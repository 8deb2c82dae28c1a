import click

from verdictd.daemon.cli.inputs import criteria_version_option, round_option
from verdictd.daemon.cli.session import CliSession, as_person, task_argument


@click.command("rework")
@task_argument
@click.argument("reason")
@round_option
@criteria_version_option
@as_person
def command(cli: CliSession, task: str, **judged: object) -> None:
    """Return reported work to its author.

    It counts toward the limit on returns, at which the task closes as failed.

    \b
      verdictd rework fix-login "A revoked token still gets in"
    """
    cli.tell(cli.call("request_rework", task_id=cli.find(task), **judged))
