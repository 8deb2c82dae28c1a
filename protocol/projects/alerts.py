"""The inbox's entries that belong to a project or to the whole daemon, and to no task.

None can be dismissed, so its cause cannot hide it. A pause's entry ends with the pause, and the others with time.
"""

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
    reason: Literal["passphrase_reset", "unconfirmed_project", "budget", "cannot_dispatch"]
    detail: str
    since: datetime
    project: str | None = None


def alerts(registry: Registry, now: datetime, project: str | None) -> list[Alert]:
    """Lists new projects last, so that no number of them pushes another entry out of sight."""
    resets = (at for at in registry.passphrase_resets if now - at < SHOWN_FOR)
    found = [Alert("passphrase_reset", PASSPHRASE_RESET, at) for at in resets]
    for name, since in registry.paused_at.items():
        if project in (None, name) and (pause := registry.pause(name, now)) and pause.reason != "person":
            found.append(Alert(pause.reason, pause.detail or f"Autopilot has paused in {name}.", since, name))
    return found + [
        Alert("unconfirmed_project", unconfirmed(each), each.at, each.name)
        for each in registry.projects.values()
        if not each.is_confirmed and project in (None, each.name) and now - each.at < SHOWN_FOR
    ]


def unconfirmed(project: Project) -> str:
    return (
        f"An agent registered {project.root_path} as {project.name}, and nothing shows that it works there. "
        f"To let agents elsewhere have that folder read and run, the person runs `verdictd confirm {project.name}`."
    )
