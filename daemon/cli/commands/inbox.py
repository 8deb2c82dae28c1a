import click

from verdictd.daemon.cli import screen
from verdictd.daemon.cli.desk import Desk, at_desk
from verdictd.daemon.cli.screen import Span, say
from verdictd.daemon.cli.wording import age

_DETAIL_LINES_MAX = 8


@click.command("inbox")
@click.option("--here", is_flag=True, help="Only this folder's project. --project implies it.")
@click.option("-n", "--limit", type=click.IntRange(1), default=30, metavar="N", help="At most this many (30).")
@at_desk
def command(desk: Desk, here: bool, limit: int) -> None:
    """Show what waits for your decision, in every project.

    Each entry says what happened, and gives the commands that answer it.

    \b
      verdictd inbox
      verdictd inbox --here --json
    """
    project = desk.required_project() if here or desk.is_project_named else None
    tasks = list(desk.items("list_tasks", limit, project=project, needs_user=True))
    total = desk.call("count_tasks", project=project)["needs_user"]
    alerts = desk.call("list_alerts", project=project)["items"]
    if desk.gave_json({"items": tasks, "has_more": total > len(tasks), "alerts": alerts}):
        return
    for alert in alerts:
        say(Span(f"! {alert['reason'].replace('_', ' ')}", "asking"), Span(f"  {age(alert['since'])} ago", "faint"))
        screen.prose(alert["detail"])
        say()
    if not (tasks or alerts):
        say("Nothing needs you.")
    for number, task in enumerate(tasks):
        name, entry = desk.name_of(task["task_id"]), task["inbox"]
        reason = Span(f"! {task['needs_user'].replace('_', ' ')}", "asking")
        say("\n" * bool(number), reason, "  ", Span(name, "command"), Span(f"  {age(entry['since'])} ago", "faint"))
        screen.prose(screen.one_line(task["title"]), "strong")
        screen.prose(entry["detail"], lines_max=_DETAIL_LINES_MAX)
        desk.advise(task, spaced=False)
    if total > len(tasks):
        say(Span(f"\n{total - len(tasks):,} more wait: raise --limit.", "faint"))
