"""Incidents, releases and what they ship."""

from contextlib import closing

import pytest

from tests.support.project import refused
from tests.support.raw import RawSocket
from verdictd.daemon.journal.format import connect_read_only
from verdictd.daemon.journal.projections.releases import verified_tasks


def release(project, **fields):
    return project.agent.call("record_release", project=project.name, **fields)


def test_only_accepted_work_ships_and_the_first_release_counts(project):
    shipped, waiting = (project.review()["task_id"] for _ in range(2))
    with refused("bad_transition"):
        release(project, items=[shipped, project.take()])
    assert "shipped" not in project.task(shipped)

    first = release(project, items=[shipped, "a feature", f"{project.name}/typo"], ref="v1")
    assert f"{project.name}/typo" in project.agent.notices[0]
    release(project, items=[shipped], ref="v2")
    assert project.task(shipped)["shipped"] == {"seq": first["seq"], "ref": "v1", "at": first["at"]}
    listed = project.agent.call("list_tasks", project=project.name, status="ACCEPTED")["items"]
    assert {task["task_id"]: "shipped" in task for task in listed} == {shipped: True, waiting: False}
    with closing(connect_read_only(project.daemon.home.journal)) as db:
        for is_shipped, task_id in [(True, shipped), (False, waiting)]:
            assert [task.id for task in verified_tasks(db, project.name, shipped=is_shipped, limit=9)] == [task_id]


def test_a_release_cannot_ship_a_task_in_advance(project):
    task_id = f"{project.name}/later"
    release(project, items=[task_id])
    project.person.call("draft_task", project=project.name, task_id=task_id, title="T", task_text="", ai_eligible=True)
    assert project.review(task_id=task_id)["status"] == "ACCEPTED"
    assert "shipped" not in project.task(task_id)


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"items": [" "]}, "invalid_argument"),
        ({"items": ["a"], "notes": [{"item": "b", "title": "B"}]}, "invalid_argument"),
        ({"items": ["a"], "notes": [{"item": "a", "title": " "}]}, "invalid_argument"),
        ({"items": list(map(str, range(1001)))}, "too_large"),
    ],
)
def test_a_bad_release_is_not_recorded(project, fields, code):
    with refused(code):
        release(project, **fields)
    assert project.agent.call("list_releases", project=project.name)["items"] == []


def test_incidents_and_releases_page_newest_first(project):
    with RawSocket(project.daemon, cwd=str(project.repo.path)) as agent:
        for text in "abc":
            agent.call("record_incident", description=text, lesson="")
            release(project, items=["x"], ref=text)
    for tool, field in [("list_incidents", "description"), ("list_releases", "ref")]:
        first = project.agent.call(tool, project=project.name, limit=2)
        rest = project.agent.call(tool, project=project.name, cursor=first["next_cursor"])
        assert ([item[field] for item in first["items"] + rest["items"]], rest["next_cursor"]) == (list("cba"), None)


def test_a_long_incident_is_cut_and_says_how_to_read_on(project):
    task_id = project.draft()
    project.agent.call("record_incident", task_id=task_id, description="я" * 200_000, lesson="short")
    [incident] = project.agent.call("list_incidents", task_id=task_id)["items"]
    assert (incident["project"], incident["lesson"]) == (project.name, "short")
    assert f"[cut: list_events with cursor={incident['seq'] - 1}" in incident["description"]
