import click

from verdictd.daemon.cli.desk import Desk, at_desk, task_argument


@click.command("accept")
@task_argument
@click.argument("evidence", required=False)
@click.option("-m", "--comment", help="Kept with the acceptance.")
@click.option("--done-by-user", is_flag=True, help="Close work that you reported yourself. It shows as not reviewed.")
@at_desk
def command(desk: Desk, task: str, evidence: str | None, comment: str | None, done_by_user: bool) -> None:
    """Accept reported work on your own judgement.

    EVIDENCE is what you saw that convinced you. A policy can require it.

    \b
      verdictd accept fix-login "Read the diff, and logged in with an old token"
    """
    outcome = "done-by-user" if done_by_user else "accepted"
    desk.tell(desk.call("accept", task_id=desk.find(task), evidence=evidence, comment=comment, outcome=outcome))
