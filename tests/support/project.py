import itertools
import os
from contextlib import contextmanager

import pytest

from tests.support.repository import Repository
from verdictd.daemon.client.blocking import Client
from verdictd.protocol.refusals import Refused


def says(verdict, findings="none", architecture="none"):
    """A reviewer script that gives this verdict."""
    form = f"verdict: {verdict}\nevidence: I read it\narchitecture: {architecture}\nfindings: {findings}"
    return f"cat <<'END'\n{form}\nEND\n"


@contextmanager
def refused(code):
    with pytest.raises(Refused) as caught:
        yield caught
    assert caught.value.code == code, caught.value.message


class Signal:
    """A named pipe through which a script and a test wait for each other."""

    def __init__(self, path):
        self.path = path
        os.mkfifo(path)

    def wait(self):
        return self.path.read_text().strip()

    def send(self):
        self.path.write_text("go\n")


class Project:
    """A registered repository, with the person, one agent, and a reviewer that accepts until told otherwise."""

    def __init__(self, daemon, name="app", files=None):
        self.daemon, self.name = daemon, name
        self.folder = daemon.folder / name
        self.repo = Repository.create(self.folder / "repo", {"app.txt": "one\n"} if files is None else files)
        self.person_token = daemon.user_token
        self._slugs = itertools.count(1)
        self._edits = itertools.count(1)
        self.connect()
        self.person.call("register_project", name=name, root_path=str(self.repo.path))
        self.policy()
        self.reviewer(says("accept"))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.person.close()
        self.agent.close()

    def connect(self):
        self.person = Client(self.daemon.home, token=self.person_token)
        self.agent = self.daemon.agent("author", session=f"author of {self.name}")

    def policy(self, **review):
        self.person.call("set_policy", project=self.name, policy={"review": {"reviewers": ["script"], **review}})

    def reviewer(self, script):
        (self.daemon.scripts / f"{self.name}.sh").write_text(script)

    def signal(self, name):
        return Signal(self.folder / name)

    def draft(self, by=None, **fields):
        slug = f"t{next(self._slugs)}"
        fields = {"slug": slug, "title": f"Task {slug}", "task_text": "Make it so.", "ai_eligible": True} | fields
        return (by or self.person).call("draft_task", project=self.name, **fields)["task_id"]

    def take(self, task_id=None, **fields):
        task_id = task_id or self.draft(**fields)
        self.agent.call("delegate", task_id=task_id, executor="inline")
        return task_id

    def report(self, task_id, files=None, **fields):
        """Edit the work tree, in some new way unless `files` says how, and report."""
        self.repo.write({"app.txt": f"edit {next(self._edits)}\n"} if files is None else files)
        return self.agent.call("submit_report", **{"task_id": task_id, "report": "Done."} | fields)

    def wait(self, task_id):
        while "stage" in (task := self.agent.call("wait_for_task", task_id=task_id)):
            pass
        return task

    def review(self, files=None, task_id=None, **fields):
        """One whole round, and the task as it is afterwards."""
        task_id = self.take(task_id, **fields)
        self.report(task_id, files)
        return self.wait(task_id)

    def task(self, task_id):
        return self.person.call("get_task", task_id=task_id)["task"]

    def events(self, task_id):
        return self.person.call("list_events", task_id=task_id, limit=200)["items"]

    def event_types(self, task_id):
        return [event["type"] for event in self.events(task_id)]

    def wait_for_event(self, task_id, event_type):
        cursor = "0"
        while True:
            for event in self.person.call("list_events", task_id=task_id, cursor=cursor, wait_s=30)["items"]:
                cursor = str(event["seq"])
                if event["type"] == event_type:
                    return event

    def notes(self, task_id):
        """The bodies of a task's artifacts, oldest first."""
        items = self.person.call("list_artifacts", task_id=task_id)["items"]
        return [self.person.call("get_artifact", id=item["id"])["body"] for item in reversed(items)]


def replace_with_clone(project, *options):
    """The project's repository becomes a clone, made with these options, of one with two folders and a history."""
    project.repo.commit({"here/a.txt": "old a", "away/b.txt": "old b"})
    project.repo.commit({"here/a.txt": "a", "away/b.txt": "b"})
    upstream = Repository(project.repo.path.rename(project.folder / "upstream"))
    upstream.git("config", "uploadpack.allowFilter", "true")
    upstream.git("clone", "-q", *options, upstream.path.as_uri(), project.repo.path)
