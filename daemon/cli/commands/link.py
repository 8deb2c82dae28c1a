import click

from verdictd.daemon.cli.screen import say
from verdictd.daemon.cli.session import CliSession, as_holder, task_argument, task_names


@click.command("link")
@task_argument
@click.argument("kind", type=click.Choice(["blocks", "continues", "relates", "discovered_from"]))
@click.argument("other", shell_complete=task_names)
@as_holder
def command(cli: CliSession, task: str, kind: str, other: str) -> None:
    """Link two tasks, as when one blocks the other.

    A blocked task cannot be taken until its blocker is accepted.

    \b
      verdictd link add-schema blocks add-csv-export
    """
    links = cli.call("link_tasks", from_task_id=cli.find(task), kind=kind, to_task_id=cli.find(other))
    if not cli.gave_json(links):
        say(f"Linked: {task} {kind} {other}")
