from itertools import islice

import click

from verdictd.daemon.cli import screen
from verdictd.daemon.cli.screen import say
from verdictd.daemon.cli.session import CliSession, all_option, as_reader
from verdictd.daemon.cli.wording import age, counted, print_dispatch, task_table
from verdictd.daemon.wording.events import Json, Span
from verdictd.protocol.refusals import Refused

_TASKS_SHOWN_MAX = 8
_FILES_SHOWN_MAX = 15
_LISTS = {
    "inbox": ("Needs you", "inbox"),
    "under_way": ("Under way", "list --open"),
    "drafts": ("Drafts", "list -s draft"),
}
_CHANGES = {"A": Span("added", "good"), "D": Span("deleted", "bad")}


@click.command("status")
@all_option
@as_reader
def command(cli: CliSession, everywhere: bool) -> None:
    """Show what needs you, what is under way, and this work tree.

    It also says whether the work tree still equals the last accepted work, and which files have changed since.

    \b
      verdictd status
      verdictd status --json | jq .work_tree.files
    """
    project = None if everywhere else cli.project

    def tasks(*statuses: str | None, needs_user: bool = False) -> list[Json]:
        found = (
            task
            for status in statuses
            for task in cli.items(
                "list_tasks", _TASKS_SHOWN_MAX + 1, project=project, status=status, needs_user=needs_user
            )
        )
        return list(islice(found, _TASKS_SHOWN_MAX + 1))

    counts = cli.call("count_tasks", project=project)
    lists = {
        "inbox": tasks(None, needs_user=True),
        "under_way": tasks("REPORTED", "REWORK", "DELEGATED"),
        "drafts": tasks("DRAFT"),
    }
    drift = _drift(cli, project) if project else None
    autopilot = cli.call("dispatch_status", project=project)["items"]
    alerts = cli.call("list_alerts", project=project)["items"]
    rest = {"alerts": alerts, "autopilot": autopilot, "work_tree": drift}
    if cli.gave_json({"project": project, "counts": counts, **lists, **rest}):
        return
    screen.prose(_summary(counts), indent=0, lead=Span(f"{project or 'All projects'}  ", "strong"))
    for alert in alerts:
        screen.prose(alert["detail"], lead=Span("! ", "asking"))
    _print_tasks(cli, lists)
    if autopilot:
        screen.heading("Autopilot")
    for status in autopilot:
        print_dispatch(status, project)
    if drift:
        screen.heading("Work tree")
        _print_drift(cli, drift)
    if not cli.is_person and screen.is_terminal():
        say(Span("\nThis shell acts as an agent. `verdictd login` makes it yours.", "faint"))


def _print_tasks(cli: CliSession, lists: dict[str, list[Json]]) -> None:
    shown: list[Json] = []
    headings = {}
    for name, tasks in lists.items():
        title, whole_list = _LISTS[name]
        if tasks:
            has_more = name == "inbox" or len(tasks) > _TASKS_SHOWN_MAX
            headings[len(shown)] = (title, f"more in `verdictd {whole_list}`" * has_more)
            shown += tasks[:_TASKS_SHOWN_MAX]
    if shown:
        task_table(shown, cli.project, headings)


def _drift(cli: CliSession, project: str) -> Json:
    """A repository that cannot be read should not hide the rest."""
    try:
        return dict(cli.call("work_tree_drift", project=project))
    except Refused as refusal:
        return {"task_id": None, "problem": refusal.message}


def _summary(counts: Json) -> str:
    statuses = counts["by_status"]
    parts = {
        "accepted": counts["verified"],
        "closed unreviewed": counts["unreviewed"],
        "reported": statuses["REPORTED"],
        "returned": statuses["REWORK"],
        "taken": statuses["DELEGATED"],
        "in draft": statuses["DRAFT"],
        "failed": statuses["FAILED"],
        "dropped": statuses["DROPPED"],
    }
    told = [f"{number:,} {words}" for words, number in parts.items() if number]
    return ", ".join(told) or 'No tasks yet. Write one with `verdictd add "TITLE"`.'


def _print_drift(cli: CliSession, drift: Json) -> None:
    if drift["task_id"] is None:
        screen.prose(drift.get("problem", "There is no accepted work to compare it with."), "faint")
        return
    work = f"{cli.name_of(drift['task_id'])}, accepted {age(drift['accepted_at'])} ago"
    if drift["file_count"]:
        screen.prose(f"{counted(drift['file_count'], 'file')} changed since {work}.", "warning")
        shown = drift["files"][:_FILES_SHOWN_MAX]
        rows = [[_CHANGES.get(file["change"], Span("changed", "faint")), file["path"]] for file in shown]
        screen.table(["", ""], rows, indent=4)
        if rest := drift["file_count"] - len(shown):
            screen.prose(f"… and {rest:,} more", "faint", indent=4)
    else:
        later = "" if drift["is_latest"] else " Other work has been accepted since."
        screen.prose(f"It equals the work of {work}.{later}", "good")
    if drift["not_compared"]:
        screen.prose(f"Not compared, as secrets or nested repositories: {', '.join(drift['not_compared'])}", "faint")
