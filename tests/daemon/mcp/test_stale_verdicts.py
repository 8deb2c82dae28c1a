"""A verdict is about what its giver saw."""

import pytest

from tests.support.board import Board, for_the_person
from tests.support.project import refused
from verdictd.daemon.client.blocking import Client

VERDICTS = [("accept", {"evidence": "I read it"}), ("request_rework", {"reason": "It is wrong"})]


@pytest.fixture
def outsider(project):
    token = project.person.call("create_token", label="outside", role="reviewer")["token"]
    with Client(project.daemon.home, token=token) as reviewer:
        yield reviewer


def second_round(project):
    task_id = for_the_person(project)
    project.person.call("request_rework", task_id=task_id, reason="Not yet")
    project.review(task_id=task_id)
    return task_id


@pytest.mark.parametrize(("tool", "words"), VERDICTS)
def test_a_reviewer_that_read_round_one_does_not_judge_round_two(project, outsider, tool, words):
    task_id = second_round(project)
    for judge, seen in (
        (outsider, {}),
        (outsider, {"round": 1}),
        (outsider, {"round": 3}),
        (project.person, {"round": 1}),
    ):
        with refused("stale"):
            judge.call(tool, task_id=task_id, **words, **seen)
    task = project.task(task_id)
    assert (task["status"], task["returns"]) == ("REPORTED", 1)
    assert outsider.call(tool, task_id=task_id, round=task["round"], **words)["status"] != "REPORTED"


@pytest.mark.parametrize(("tool", "words"), VERDICTS)
def test_nor_does_it_judge_by_criteria_that_it_has_not_read(project, outsider, tool, words):
    task_id = for_the_person(project)
    project.person.call("amend_task", task_id=task_id, task_text="Something else.")
    for seen in ({"round": 1}, {"round": 1, "criteria_version": 1}):
        with refused("stale"):
            outsider.call(tool, task_id=task_id, **words, **seen)
    assert outsider.call(tool, task_id=task_id, criteria_version=2, **words)["status"] != "REPORTED"


def test_the_command_that_show_suggests_and_the_boards_button_are_about_what_was_shown(project):
    task_id, daemon = for_the_person(project), project.daemon
    shown = daemon.cli("show", task_id, as_person=True).stdout
    suggested = next(line for line in shown.splitlines() if "verdictd accept" in line).split()[1:7]
    project.person.call("request_rework", task_id=task_id, reason="Not yet")
    project.review(task_id=task_id)
    assert "is now at 2" in daemon.cli(*suggested, as_person=True).stderr
    answer = {"task_id": task_id, "answer": "accept", "seen": "REPORTED.1.1"}
    assert Board(project.person).enter().post("/api/answer", answer)[1]["error"] == "stale"
    assert project.task(task_id)["status"] == "REPORTED"
