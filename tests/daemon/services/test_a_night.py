"""Thirty tasks with dependencies and executors of every kind, while the daemon is killed again and again."""

import random
import signal

import psutil
import pytest

from tests.support.autopilot import BRANCH, is_settled, offer, turn_on
from tests.support.project import Project

SCRIPTS = {
    "honest": "echo {n} > honest-{n}",
    "lying": "date +%N > lying-{n}; echo All tests pass",
    "hanging": "touch hanging-{n}; setsid sleep 600 & sleep 600",
    "crashing": "touch crashing-{n}; kill -9 $$",
    "conflicting": "echo {n} >> app.txt",
}
KINDS = ["honest"] * 15 + ["conflicting"] * 6 + ["lying"] * 4 + ["crashing"] * 3 + ["hanging"] * 2
KILLS = 8


def all_tasks(project):
    tasks, cursor = [], None
    while cursor or not tasks:
        page = project.person.call("list_tasks", limit=200, cursor=cursor)
        tasks, cursor = tasks + page["items"], page["next_cursor"]
    return {task["task_id"]: task for task in tasks}


def is_over(task, tasks):
    """A task that waits for one in the inbox has its reason there."""
    blockers = [tasks[each] for each in task.get("blocked_by", [])]
    return is_settled(task) or any(
        each["needs_user"] or (each.get("blocked_by") and is_over(each, tasks)) for each in blockers
    )


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_every_task_ends_landed_or_in_the_inbox(own_daemon):
    chance = random.Random(6)
    with Project(own_daemon) as project:
        kinds = {}
        for n, kind in enumerate(chance.sample(KINDS, len(KINDS))):
            checks = [f"test ! -e lying-{n}"]
            base = "main" if kind == "conflicting" else None  # So they clash whatever the timing.
            task_id = offer(project, SCRIPTS[kind].format(n=n), checks=checks, base=base, title=f"{kind} {n}")
            if n % 3 == 2 and (sound := [each for each in kinds if kinds[each] in ("honest", "conflicting")]):
                project.person.call("link_tasks", from_task_id=chance.choice(sound), to_task_id=task_id, kind="blocks")
            kinds[task_id] = kind
        turn_on(project, concurrency=3, per_task={"minutes": 0.1}, per_day={"runs": 500})

        cursor, kills, next_kill = 0, 0, 70
        while not all(is_over(task, tasks) for tasks in [all_tasks(project)] for task in tasks.values()):
            events = project.person.call("list_events", cursor=str(cursor), wait_s=30, limit=200)["items"]
            cursor = events[-1]["seq"] if events else cursor
            if cursor >= next_kill and kills < KILLS:
                own_daemon.stop(signal.SIGKILL)
                own_daemon.start()
                project.connect()
                kills, next_kill = kills + 1, cursor + chance.randrange(5, 35)
        assert kills == KILLS

        tasks = all_tasks(project)
        expected = {"lying": "rework_limit", "crashing": "executor_failed", "hanging": "task_budget", "honest": None}
        for task_id, kind in kinds.items():
            if kind in expected and not tasks[task_id].get("blocked_by"):
                assert tasks[task_id]["needs_user"] == expected[kind], tasks[task_id]
        landed = {each for each, task in tasks.items() if task.get("landing", {}).get("state") == "landed"}
        assert any(task.get("landing", {}).get("state") == "followed_up" for task in tasks.values())
        assert len(landed) >= 15
        assert all(tasks[each]["accept_state"] == "accepted" for each in landed)
        trailers = project.repo.git(
            "log", "--format=%(trailers:key=Verdictd-Task,valueonly)", f"main..{BRANCH}"
        ).split()
        assert sorted(trailers) == sorted(landed)
        assert project.repo.git("rev-list", "--count", f"main..{BRANCH}") == str(len(landed))
        files = project.repo.git("ls-tree", "--name-only", BRANCH).split()
        assert {name.split("-")[0] for name in files} == {"app.txt", "honest"}

        assert own_daemon.stop() == 0
        assert list(own_daemon.home.workspaces.iterdir()) == []
        folders = [each.info["cwd"] or "" for each in psutil.process_iter(["cwd"])]
        assert not [folder for folder in folders if folder.startswith(f"{own_daemon.home.root}/")]
        assert own_daemon.cli("verify").returncode == 0
