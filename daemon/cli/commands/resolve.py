import click

from verdictd.daemon.cli.desk import Desk, as_person, task_argument


@click.command("resolve")
@task_argument
@click.argument("action", type=click.Choice(["continue", "recheck", "dismiss"]))
@click.argument("comment", required=False)
@as_person
def command(desk: Desk, task: str, action: str, comment: str | None) -> None:
    """Answer a task that stopped.

    `continue` drafts a successor with your comment, `recheck` also has the same work reviewed on it, and `dismiss`
    ends the matter.

    \b
      verdictd resolve fix-login continue "Leave the session store alone"
    """
    answered = desk.call("resolve_task", task_id=desk.find(task), action=action, comment=comment)
    desk.tell(answered)
    if answered.get("successor") and not desk.as_json:
        desk.tell(desk.call("get_task", task_id=answered["successor"])["task"])
