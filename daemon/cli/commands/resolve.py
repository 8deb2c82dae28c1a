import click

from verdictd.daemon.cli.session import CliSession, as_person, task_argument


@click.command("resolve")
@task_argument
@click.argument("action", type=click.Choice(["continue", "recheck", "dismiss"]))
@click.argument("comment", required=False)
@as_person
def command(cli: CliSession, task: str, action: str, comment: str | None) -> None:
    """Answer a task that stopped.

    `continue` drafts a successor with your comment, `recheck` also has the same work reviewed on it, and `dismiss`
    ends the matter.

    \b
      verdictd resolve fix-login continue "Leave the session store alone"
    """
    answered = cli.call("resolve_task", task_id=cli.find(task), action=action, comment=comment)
    cli.tell(answered)
    if answered.get("successor") and not cli.as_json:
        cli.tell(cli.call("get_task", task_id=answered["successor"])["task"])
