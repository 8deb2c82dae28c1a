"""Autopilot's state in a person's words."""

from verdictd.daemon.cli import screen
from verdictd.daemon.cli.desk import Desk
from verdictd.daemon.cli.screen import Span
from verdictd.daemon.cli.spending import describe_dispatch, describe_spend
from verdictd.daemon.cli.wording import Json, age, short_name


def print_dispatch(status: Json, project: str | None) -> None:
    lead = Span("" if project else f"{status['project']}  ", "strong")
    screen.prose(describe_dispatch(status), "warning" if status["paused"] else "", lead=lead)
    screen.prose(describe_spend(status), "faint")
    for run in status["running"]:
        name = Span(f"{short_name(run['task_id'], project)}  ", "command")
        screen.prose(f"{run['executor']} has been at it for {age(run['since'])}", "busy", lead=name)


def switch(desk: Desk, tool: str, everywhere: bool) -> None:
    """Pause or resume the current project, or all in which autopilot is on."""
    if everywhere:
        projects = [status["project"] for status in desk.call("dispatch_status")["items"]]
    else:
        projects = [desk.required_project()]
    statuses = [desk.call(tool, project=project) for project in projects]
    if not desk.gave_json({"items": statuses}):
        for status in statuses:
            print_dispatch(status, None)
        if not statuses:
            screen.say("Autopilot is on in no project.")
