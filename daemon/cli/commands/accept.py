import click

from verdictd.daemon.cli.inputs import criteria_version_option, round_option
from verdictd.daemon.cli.session import CliSession, as_person, task_argument


@click.command("accept")
@task_argument
@click.argument("evidence", required=False)
@click.option("-m", "--comment", help="Kept with the acceptance.")
@click.option("--done-by-user", is_flag=True, help="Close work that you reported yourself. It shows as not reviewed.")
@round_option
@criteria_version_option
@as_person
def command(cli: CliSession, task: str, done_by_user: bool, **judged: object) -> None:
    """Accept reported work on your own judgement.

    EVIDENCE is what you saw that convinced you. A policy can require it.

    \b
      verdictd accept fix-login "Read the diff, and logged in with an old token"
    """
    outcome = "done-by-user" if done_by_user else "accepted"
    cli.tell(cli.call("accept", task_id=cli.find(task), outcome=outcome, **judged))
