import click

from verdictd.daemon.cli.desk import Desk, as_person, task_argument
from verdictd.daemon.cli.inputs import criteria_version_option, round_option


@click.command("rework")
@task_argument
@click.argument("reason")
@round_option
@criteria_version_option
@as_person
def command(desk: Desk, task: str, **judged: object) -> None:
    """Return reported work to its author.

    It counts toward the limit on returns, at which the task closes as failed.

    \b
      verdictd rework fix-login "A revoked token still gets in"
    """
    desk.tell(desk.call("request_rework", task_id=desk.find(task), **judged))
