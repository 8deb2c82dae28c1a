import socket

from tests.support.project import Project

BRANCH = "verdictd/accepted"
# It never listens, and only keeps the port for each Gatekeeper in turn.
_reserved = socket.socket()
_reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
_reserved.bind(("127.0.0.1", 0))
GATEKEEPER_PORT = _reserved.getsockname()[1]


def turn_on(project, review=None, **dispatch):
    policy = {"review": {"reviewers": ["script"], **(review or {})}, "dispatch": {"executor": "worker", **dispatch}}
    project.person.call("set_policy", project=project.name, policy=policy)


def offer(project, script, **fields):
    """A task on which the scripted executor runs `script`."""
    return project.draft(task_text="\n".join(f"$ {line}" for line in script.splitlines()), **fields)


def until(project: Project, task_id, holds):
    """The task, once `holds` is true of it."""
    cursor = "0"
    while True:
        events = project.person.call("list_events", task_id=task_id, cursor=cursor, wait_s=30, limit=200)["items"]
        cursor = str(events[-1]["seq"]) if events else cursor
        if holds(task := project.task(task_id)):
            return task


def is_settled(task):
    is_landing = task.get("landing", {}).get("state") == "owed"
    return task["needs_user"] or (task["status"] in ("ACCEPTED", "FAILED") and not is_landing)


def settled(project, task_id):
    return until(project, task_id, is_settled)


def on_branch(project, name):
    return project.repo.git("show", f"{BRANCH}:{name}")


def endings(project, task_id):
    return [event["payload"]["ending"] for event in project.events(task_id) if event["type"] == "ExecutorRan"]


class Gatekeeper:
    """Holds confined scripts until the test lets them go. They reach it at a port that config.toml names."""

    def __init__(self):
        self._listener = socket.create_server(("127.0.0.1", GATEKEEPER_PORT), reuse_port=True)
        self.wait = f"exec 9<>/dev/tcp/127.0.0.1/{GATEKEEPER_PORT}; read -u 9 || true"

    def arrival(self):
        """Closing it lets the script go on, and reading from it waits until the script is gone."""
        return self._listener.accept()[0]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.close()


def paused(project):
    """The project's inbox entry, once it has one."""
    cursor = "0"
    while not (entries := project.person.call("list_alerts", project=project.name)["items"]):
        events = project.person.call("list_events", project=project.name, cursor=cursor, wait_s=30, limit=200)["items"]
        cursor = str(events[-1]["seq"]) if events else cursor
    [entry] = entries
    return entry
