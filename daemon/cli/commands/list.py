import click

from verdictd.daemon.cli.screen import is_terminal, say
from verdictd.daemon.cli.session import CliSession, all_option, as_reader
from verdictd.daemon.cli.wording import task_table
from verdictd.daemon.wording.events import Span

_STATUSES = ("DRAFT", "DELEGATED", "REPORTED", "REWORK", "ACCEPTED", "FAILED", "DROPPED")


@click.command("list")
@click.option("-o", "--open", flag_value=True, default=None, help="Only tasks that are not closed.")
@click.option("-s", "--status", type=click.Choice(_STATUSES, case_sensitive=False), help="Only this status.")
@click.option("--ready", flag_value=True, default=None, help="Only tasks that can be taken now.")
@click.option("--verified", "accept_state", flag_value="accepted", help="Only work that was reviewed and accepted.")
@click.option("--ai/--no-ai", "ai_eligible", default=None, help="Only tasks that are, or are not, offered to agents.")
@click.option("--by", "created_by_kind", type=click.Choice(["user", "agent"]), help="Only what these wrote.")
@click.option("-n", "--limit", type=click.IntRange(1), default=30, metavar="N", help="At most this many (30).")
@all_option
@as_reader
def command(cli: CliSession, limit: int, everywhere: bool, **filters: object) -> None:
    """List tasks, most recently changed first.

    \b
      verdictd list --open
      verdictd list --status reported --all
      verdictd list --verified --json | jq -r '.items[].title'
    """
    given = {name: value for name, value in filters.items() if value is not None}
    found = list(cli.items("list_tasks", limit + 1, project=None if everywhere else cli.project, **given))
    tasks, has_more = found[:limit], len(found) > limit
    if cli.gave_json({"items": tasks, "has_more": has_more}):
        return
    if tasks:
        task_table(tasks, cli.project)
    elif is_terminal():
        say("No task matches." if given else 'No tasks yet. Write one with `verdictd add "TITLE"`.')
    if has_more:
        say(Span(f"There are more than these {limit}: raise --limit.", "faint"), err=True)
