import click

from verdictd.daemon.cli import screen
from verdictd.daemon.cli.screen import say
from verdictd.daemon.cli.session import CliSession, as_reader
from verdictd.daemon.cli.wording import age
from verdictd.daemon.wording.events import Span
from verdictd.daemon.wording.steps import command_for
from verdictd.protocol.inbox import actions

_DETAIL_LINES_MAX = 8


@click.command("inbox")
@click.option("--here", is_flag=True, help="Only this folder's project. --project implies it.")
@click.option("-n", "--limit", type=click.IntRange(1), default=30, metavar="N", help="At most this many (30).")
@as_reader
def command(cli: CliSession, here: bool, limit: int) -> None:
    """Show what waits for your decision, in every project.

    Each entry says what happened, and gives the commands that answer it.

    \b
      verdictd inbox
      verdictd inbox --here --json
    """
    project = cli.required_project() if here or cli.is_project_named else None
    tasks = list(cli.items("list_tasks", limit, project=project, needs_user=True))
    total = cli.call("count_tasks", project=project)["needs_user"]
    alerts = cli.call("list_alerts", project=project)["items"]
    if cli.gave_json({"items": tasks, "has_more": total > len(tasks), "alerts": alerts}):
        return
    for alert in alerts:
        say(Span(f"! {alert['reason'].replace('_', ' ')}", "asking"), Span(f"  {age(alert['since'])} ago", "faint"))
        screen.prose(alert["detail"])
        steps = [each.step for each in actions(alert["reason"])] if cli.is_person else []
        screen.hints(*((command_for(step, project=alert["project"]), step.to) for step in steps))
        say()
    if not (tasks or alerts):
        say("Nothing needs you.")
    for number, task in enumerate(tasks):
        name, entry = cli.name_of(task["task_id"]), task["inbox"]
        reason = Span(f"! {task['needs_user'].replace('_', ' ')}", "asking")
        say("\n" * bool(number), reason, "  ", Span(name, "command"), Span(f"  {age(entry['since'])} ago", "faint"))
        screen.prose(screen.one_line(task["title"]), "strong")
        screen.prose(entry["detail"], lines_max=_DETAIL_LINES_MAX)
        cli.advise(task, spaced=False)
    if total > len(tasks):
        say(Span(f"\n{total - len(tasks):,} more wait: raise --limit.", "faint"))
