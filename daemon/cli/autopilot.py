"""Autopilot's state in a person's words."""

from verdictd.daemon.cli import screen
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
