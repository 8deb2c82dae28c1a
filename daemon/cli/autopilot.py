"""Autopilot's state in a person's words."""

from verdictd.daemon.cli import screen
from verdictd.daemon.cli.session import CliSession
from verdictd.daemon.cli.wording import age, short_name
from verdictd.daemon.wording.events import Json, Span
from verdictd.daemon.wording.spending import describe_dispatch, describe_spend


def print_dispatch(status: Json, project: str | None) -> None:
    lead = Span("" if project else f"{status['project']}  ", "strong")
    screen.prose(describe_dispatch(status), "warning" if status["paused"] else "", lead=lead)
    screen.prose(describe_spend(status), "faint")
    for run in status["running"]:
        name = Span(f"{short_name(run['task_id'], project)}  ", "command")
        screen.prose(f"{run['executor']} has been at it for {age(run['since'])}", "busy", lead=name)


def switch(cli: CliSession, tool: str, everywhere: bool) -> None:
    """Pause or resume the current project, or all in which autopilot is on."""
    if everywhere:
        projects = [status["project"] for status in cli.call("dispatch_status")["items"]]
    else:
        projects = [cli.required_project()]
    statuses = [cli.call(tool, project=project) for project in projects]
    if not cli.gave_json({"items": statuses}):
        for status in statuses:
            print_dispatch(status, None)
        if not statuses:
            screen.say("Autopilot is on in no project.")
