"""What the board shows, and what its answers do."""

import html
import re
import sqlite3

import pytest
import trio

from tests.support.board import HOSTILE, Board, for_the_person
from tests.support.project import says
from verdictd.actors.feed import Feed
from verdictd.daemon.board.routes import announce_changes


@pytest.fixture
def board(project):
    return Board(project.person).enter()


def columns(page):
    sections = re.findall(r'<section class="column \w+" id="(\w+)">(.*?)</section>', page, re.S)
    return {name: re.findall(r'data-key="(.*?)"', cards) for name, cards in sections}


def press(board, task_id, answer, note=""):
    page = board.view(task=task_id)
    assert f'value="{answer}"' in page
    seen = re.search('data-seen="(.*?)"', page)[1]
    return board.post("/api/answer", {"task_id": task_id, "answer": answer, "seen": seen, "note": note})[1]


def test_each_task_is_in_one_column(project, board):
    shipped, verified = project.review()["task_id"], project.review()["task_id"]
    project.person.call("record_release", project=project.name, items=[shipped], ref="v7")
    project.reviewer(says("rework", "too slow"))
    returned, reported = project.review()["task_id"], for_the_person(project)
    draft, dropped, held = project.draft(), project.draft(), project.take()
    press(board, dropped, "drop", "not needed")
    page = board.view(project=project.name)
    assert columns(page) == {
        "draft": [draft],
        "in_progress": [held],
        "reported": [reported],
        "returned": [returned],
        "verified": [verified],
        "shipped": [shipped],
        "closed": [dropped],
    }
    assert '<span class="holder">author</span>' in page
    assert "<b>2</b> verified" in page


def test_work_that_the_person_closed_unreviewed_is_never_shown_as_verified(project, board):
    project.policy(reviewers=["human"])
    task_id = project.draft()
    project.person.call("delegate", task_id=task_id, executor="me")
    project.repo.write({"app.txt": "mine"})
    project.person.call("submit_report", task_id=task_id, report="Done.")
    assert 'value="accept"' not in board.view(task=task_id)
    press(board, task_id, "close")
    project.person.call("record_release", project=project.name, items=[task_id])
    page = board.view(project=project.name)
    assert {name: ids for name, ids in columns(page).items() if ids} == {"closed": [task_id]}
    assert "<b>0</b> verified" in page
    for page in (board.view(task=task_id), board.view(q="Task", project=project.name)):
        assert "Done by you – not reviewed" in page
        assert "verified" not in page.lower()


def test_answers_take_the_one_write_path(project, board):
    task_id = for_the_person(project)
    assert "Write the reason" in press(board, task_id, "rework", " ")["message"]
    assert press(board, task_id, "rework", "Add a test.") == {"done": "Returned: Task t1"}
    project.review(task_id=task_id)
    press(board, task_id, "rework", "Still none.")
    inbox = board.view(column="inbox", project=project.name)
    assert inbox.index("Returned too often") < inbox.index("Add a test.") < inbox.index("Still none.")
    press(board, task_id, "recheck", "I was wrong.")
    successor = project.task(task_id)["successor"]
    project.wait(successor)
    press(board, successor, "accept", "I ran it.")
    accepted = next(event for event in project.events(successor) if event["type"] == "Accepted")
    assert (accepted["actor_kind"], accepted["via"], accepted["payload"]["evidence"]) == ("user", "board", "I ran it.")


def test_an_answer_to_an_earlier_report_is_refused(project, board):
    task_id = for_the_person(project)
    seen = re.search('data-seen="(.*?)"', board.view(task=task_id))[1]
    project.person.call("request_rework", task_id=task_id, reason="no")
    project.review(task_id=task_id)
    _, refusal = board.post("/api/answer", {"task_id": task_id, "answer": "accept", "seen": seen})
    assert "changed while you were reading" in refusal["message"]
    assert project.task(task_id)["status"] == "REPORTED"


def test_agents_text_stays_text(project, board):
    project.reviewer(says("failed", HOSTILE))
    task_id = project.draft(
        title=HOSTILE, task_text=HOSTILE, task_id=f'{project.name}/"><img src=x>', slug=None, checks=["cat ./*img*"]
    )
    project.agent.call("delegate", task_id=task_id, executor=HOSTILE)
    project.report(task_id, {"<img src=x>.txt": HOSTILE}, report=HOSTILE)
    assert project.wait(task_id)["needs_user"] == "failed"
    task_page = board.view(task=task_id)
    diff = board.send("/api/" + html.unescape(re.search('data-load="(.*?)"', task_page)[1]))[1]
    assert "<pre>&lt;img src=x onerror" in task_page
    for page in (task_page, diff, board.view(project=project.name), board.view(q=HOSTILE, project=project.name)):
        assert not re.search("<img src=x|<script|\u202e|\x1b", page)
        assert r"<script>document.title=1</script>" in html.unescape(page)
        assert r"{{7*7}}\u202e\u001b[2J" in page


def test_columns_are_bounded_and_paging_reaches_every_task(project, board):
    drafted = [project.draft() for _ in range(61)]
    assert columns(board.view(project=project.name))["draft"] == drafted[:-13:-1]
    first = board.view(project=project.name, column="draft")
    second = board.send("/api/view" + html.unescape(re.search('class="more" href="/(.*?)"', first)[1]))[1]
    assert re.findall('class="card" .*? data-key="(.*?)"', first + second) == drafted[::-1]


def test_a_long_diff_says_that_it_is_cut(project, board):
    task_id = for_the_person(project, files={"long.txt": "line\n" * 5000})
    _, diff = board.send(f"/api/diff?task={task_id}")
    assert "only the beginning" in diff
    assert 3900 < diff.count("<tr") <= 4000


async def test_a_burst_of_commits_is_announced_in_few_messages_and_silence_in_none(nursery, autojump_clock):
    db, feed, announced = sqlite3.connect(":memory:"), Feed(), []
    db.execute("CREATE TABLE events (seq INTEGER PRIMARY KEY)")

    async def listen():
        async for _ in announce_changes(db, feed, None):
            announced.append(db.execute("SELECT count(*) FROM events").fetchone()[0])

    nursery.start_soon(listen)
    await trio.sleep(3600)
    assert announced == [0]
    for _ in range(1000):
        db.execute("INSERT INTO events DEFAULT VALUES")
        feed.publish([], [])
        await trio.sleep(0.001)
    await trio.sleep(3600)
    assert announced[:2] == [0, 1]
    assert announced[-1] == 1000
    assert len(announced) < 10
