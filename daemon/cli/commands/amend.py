from pathlib import Path

import click

from verdictd.daemon.cli.inputs import edited, file_option, given_text
from verdictd.daemon.cli.session import CliSession, as_person, task_argument


@click.command("amend")
@task_argument
@click.argument("text", required=False)
@file_option
@click.option("-e", "--edit", is_flag=True, help="Change the text in your editor.")
@click.option("--title")
@click.option("-c", "--check", "checks", multiple=True, metavar="COMMAND", help="Replaces all checks. Repeat for more.")
@click.option("--no-checks", is_flag=True, help="Remove the task's own checks.")
@click.option("--ai/--no-ai", default=None, help="Offer the task to agents, or stop offering it.")
@click.option("--priority", type=click.IntRange(0, 4), metavar="0-4", help="0 is taken first.")
@click.option("--base", metavar="REVISION", help="Compare the work with this.")
@click.option("--change/--no-change", default=None, help="Whether the work has to change a file.")
@as_person
def command(
    cli: CliSession,
    task: str,
    text: str | None,
    file: Path | None,
    edit: bool,
    title: str | None,
    checks: tuple[str, ...],
    no_checks: bool,
    ai: bool | None,
    priority: int | None,
    base: str | None,
    change: bool | None,
) -> None:
    """Change a task's criteria, priority or mandate.

    Reported work is reviewed again under new criteria, at no cost in returns.

    \b
      verdictd amend fix-login --ai --priority 0
      verdictd amend fix-login --edit
    """
    if checks and no_checks:
        raise click.UsageError("Give --check or --no-checks, not both.")
    task_id, text = cli.find(task), given_text(text, file)
    if edit:
        text = edited(text or cli.task_in_full(task_id)["task"]["task_text"])
    changes: dict[str, object] = {
        "task_text": text,
        "title": title,
        "checks": checks if checks or no_checks else None,
        "base": base,
    }
    changes |= {"ai_eligible": ai, "priority": priority, "expects_change": change}
    if all(value is None for value in changes.values()):
        raise click.UsageError("Say what to change, such as a new TEXT, --title or --ai.")
    cli.tell(cli.call("amend_task", task_id=task_id, **changes))
