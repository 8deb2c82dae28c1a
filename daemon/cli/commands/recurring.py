from pathlib import Path

import click

from verdictd.daemon.cli import inputs
from verdictd.daemon.cli.screen import is_terminal, say, table
from verdictd.daemon.cli.session import CliSession, all_option, as_person
from verdictd.daemon.cli.wording import clock
from verdictd.daemon.wording.events import Json, Span


@click.group("recurring")
def command() -> None:
    """Have a task drafted on a schedule.

    \b
      verdictd recurring set deps "0 9 * * MON" "Update dependencies" --ai
      verdictd recurring stop deps
    """


@command.command("set")
@click.argument("slug")
@click.argument("cron")
@click.argument("title")
@click.argument("text", required=False)
@inputs.file_option
@click.option("--time-zone", default="UTC", metavar="NAME", help="Such as Europe/Berlin. Default: UTC.")
@inputs.check_option
@inputs.ai_option
@inputs.priority_option
@inputs.no_change_option
@as_person
def set_(cli: CliSession, title: str, text: str | None, file: Path | None, **rule: str) -> None:
    """Add a recurring task, or replace the one with this slug."""
    criteria = {"title": title, "task_text": inputs.given_text(text, file) or title}
    saved = cli.call("set_recurring_task", project=cli.required_project(), **criteria, **rule)
    if not cli.gave_json(saved):
        say(Span(saved["recurring_id"], "strong"), f"  next: {_next(saved)}")


@command.command("list")
@all_option
@as_person
def list_(cli: CliSession, everywhere: bool) -> None:
    """List the recurring tasks, and when each is next drafted."""
    rules = list(cli.items("list_recurring_tasks", project=None if everywhere else cli.project))
    if cli.gave_json({"items": rules}):
        return
    if rules:
        rows = [
            (Span(rule["recurring_id"], "command"), f"{rule['cron']} {rule['time_zone']}", rule["title"], _next(rule))
            for rule in rules
        ]
        table(["NAME", "SCHEDULE", "TITLE", "NEXT"], rows, flexible=2)
    elif is_terminal():
        say("No recurring tasks yet. See `verdictd recurring --help`.")


@command.command("stop")
@click.argument("name")
@as_person
def stop(cli: CliSession, name: str) -> None:
    """Draft no more of them. One that is open stays open."""
    stopped = cli.call("stop_recurring_task", recurring_id=name if "/" in name else f"{cli.required_project()}/{name}")
    if not cli.gave_json(stopped):
        say(f"Stopped {stopped['recurring_id']}.")


def _next(rule: Json) -> str:
    return clock(rule["next_at"]) if rule["next_at"] else "once the last is closed"
