"""What the inbox shows beside tasks. An alert ends with time and cannot be dismissed, so its cause cannot hide it."""

from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct

from verdictd.protocol.projects.registry import Project, Registry

SHOWN_FOR = timedelta(days=7)
PASSPHRASE_RESET = (
    "The passphrase was reset while the daemon was stopped. If that was not you, stop the daemon, run "
    "`verdictd login --reset`, and look at `verdictd log --all` and `verdictd token list`."
)


class Alert(Struct, frozen=True):
    reason: Literal["passphrase_reset", "unconfirmed_project"]
    detail: str
    since: datetime
    project: str | None = None


def alerts(registry: Registry, now: datetime, project: str | None) -> list[Alert]:
    """Resets come first, so that no number of new projects pushes one out of sight."""
    found = [Alert("passphrase_reset", PASSPHRASE_RESET, at) for at in registry.passphrase_resets]
    found += [
        Alert("unconfirmed_project", unconfirmed(each), each.at, each.name)
        for each in registry.projects.values()
        if not each.is_confirmed and project in (None, each.name)
    ]
    return [each for each in found if now - each.since < SHOWN_FOR]


def unconfirmed(project: Project) -> str:
    return (
        f"An agent registered {project.root_path} as {project.name}, and nothing shows that it works there. "
        f"To let agents elsewhere have that folder read and run, the person runs `verdictd confirm {project.name}`."
    )
