"""A journal that fills every column of the board."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from verdictd.daemon.client.scratch import ScratchDaemon
from verdictd.daemon.host.home import VERDICTD

PROJECTS = 3
_REPORTED = [("Delegated", {"executor": "bench"}), ("ReportSubmitted", {"report": "Done."})]
_ACCEPTED = [*_REPORTED, ("Accepted", {"outcome": "accepted"})]
# Every column gets its share, and so do imported acceptances, which belong in none of the verified ones.
LIVES: dict[str, list[tuple[str, dict[str, Any]]]] = {
    "draft": [],
    "taken": _REPORTED[:1],
    "waiting": [*_REPORTED, ("PersonNeeded", {"reason": "no_reviewer", "detail": "Nobody reviews."})],
    "returned": [*_REPORTED, ("ReworkRequested", {"reason": "Not yet."})],
    "verified": _ACCEPTED,
    "shipped": _ACCEPTED,
    "imported": _ACCEPTED,
}


def history(tasks: int) -> Iterator[dict[str, Any]]:
    def event(task_id: str, project: str, kind: str, payload: dict[str, Any], via: str = "mcp") -> dict[str, Any]:
        return {"task_id": task_id, "project": project, "type": kind, "payload": payload, "via": via}

    for project in (f"p{number}" for number in range(PROJECTS)):
        yield event("_general", project, "ProjectRegistered", {"name": project, "root_path": f"/work/{project}"})
    for number in range(tasks):
        project, life = f"p{number % PROJECTS}", list(LIVES)[number % len(LIVES)]
        task_id = f"{project}/{life}-{number}"
        drafted = ("TaskDrafted", {"project": project, "title": f"Task {number}", "task_text": "Make it so."})
        for kind, payload in [drafted, *LIVES[life]]:
            # An imported return starts no timer, so the daemon is idle while it is timed.
            yield event(task_id, project, kind, payload, "import" if life in ("imported", "returned") else "mcp")
        if life == "shipped":
            yield event("_general", project, "Released", {"project": project, "items": [task_id]})


@contextmanager
def daemon_with(tasks: int) -> Iterator[ScratchDaemon]:
    common = {"at": "2026-01-01T00:00:00Z", "title": "A task", "key": None, "format": 1}
    common["actor"] = {"id": "bench", "kind": "agent", "name": "bench"}
    lines = "\n".join(json.dumps(common | event | {"seq": seq}) for seq, event in enumerate(history(tasks), 1))
    daemon = ScratchDaemon()
    try:
        subprocess.run(
            [*VERDICTD, "import", "-"], env=daemon.env, input=lines.encode(), capture_output=True, check=True
        )
        daemon.start()
        yield daemon
    finally:
        daemon.close()
