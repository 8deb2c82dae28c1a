"""Ways in which tools of this kind break, where no other test covers the whole case."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.daemon import TestDaemon
from tests.support.project import Project, refused, says
from tests.support.raw import RawSocket, body, line, tool_line
from verdictd.daemon.host.home import SetupError
from verdictd.daemon.journal.format import FORMAT_VERSION


def held_in_review(project):
    """A reported task, and the signal that lets its running reviewer accept."""
    started, go = project.signal("started"), project.signal("go")
    project.reviewer(f"echo > {started.path}; cat {go.path}\n{says('accept')}")
    task_id = project.take()
    project.report(task_id)
    started.wait()
    return task_id, go


def test_one_connection_holds_several_tasks_and_accepts_none(project):
    project.policy(reviewers=["human"])
    task_ids = [project.take() for _ in range(3)]
    for task_id in task_ids:
        with refused("lease_held"):
            project.take(task_id)
        project.report(task_id, paths=["app.txt"])
        with refused("self_acceptance"):
            project.agent.call("accept", task_id=task_id, outcome="accepted", evidence="A sibling checked it")
    assert {project.wait(task_id)["status"] for task_id in task_ids} == {"REPORTED"}


def test_checks_that_need_an_ignored_file_cost_no_return_and_the_inbox_gives_the_remedy(project):
    project.repo.commit({".gitignore": "local-check\n", "local-check": "#!/bin/sh\n"})
    (project.repo.path / "local-check").chmod(0o755)
    project.policy(checks=["./local-check"])
    task = project.review()
    assert (task["needs_user"], task["returns"]) == ("cannot_run", 0)
    assert "review.setup" in str(task["inbox"]) and "review.copy" in str(task["inbox"])
    project.policy(checks=["./local-check"], copy=["local-check"])
    project.person.call("retry_review", task_id=task["task_id"])
    assert project.wait(task["task_id"])["status"] == "ACCEPTED"


def test_a_review_outlives_its_authors_cancellation_bad_bytes_and_hang_up(daemon, project):
    task_id, go = held_in_review(project)
    with RawSocket(daemon, session=f"author of {project.name}") as author:
        author.send(tool_line(1, "wait_for_task", task_id=task_id))
        author.send(line(None, "notifications/cancelled", {"requestId": 1}))
        assert "error" in author.exchange(b"\xff\0{\n")
        author.send(tool_line(2, "wait_for_task", task_id=task_id) + b'{"half')
    go.send()
    assert project.wait(task_id)["status"] == "ACCEPTED"
    assert project.event_types(task_id).count("ReviewStarted") == 1


@pytest.mark.parametrize("timeout_s", [0.05, pytest.param(3600, marks=pytest.mark.slow)])
def test_no_call_lasts_as_long_as_a_review(project, timeout_s):
    task_id, go = held_in_review(project)
    answer = project.agent.call("wait_for_task", task_id=task_id, timeout_s=timeout_s)
    assert (answer["status"], answer["stage"]) == ("REPORTED", "reviewer")
    go.send()
    assert project.wait(task_id)["status"] == "ACCEPTED"


@pytest.mark.slow
def test_sigterm_among_writes_stops_in_order_and_keeps_what_was_answered(own_daemon):
    with Project(own_daemon) as project, RawSocket(own_daemon) as client:
        notes = {"project": project.name, "kind": "note", "title": "A note", "body": "Text"}
        client.send(b"".join(tool_line(number, "record_artifact", **notes) for number in range(200)))
        answered = [body(client.read())["id"] for _ in range(20)]
        assert own_daemon.stop() == 0
    assert own_daemon.log_entries()[-1]["event"] == "stopped"
    own_daemon.start()
    with own_daemon.agent() as agent:
        assert all(agent.call("get_artifact", id=each) for each in answered)


@pytest.mark.slow
def test_a_daemon_names_a_newer_journal_and_leaves_it_alone():
    with TestDaemon() as daemon:
        daemon.stop()
        with closing(sqlite3.connect(daemon.home.journal)) as db:
            db.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
        before = daemon.home.journal.read_bytes()
        with pytest.raises(SetupError, match=f"has format {FORMAT_VERSION + 1}.*Upgrade verdictd"):
            daemon.start()
        assert daemon.home.journal.read_bytes() == before
