"""The real agent CLIs as autopilot's executors. Only the model is a mock."""

import pytest

from tests.agents.lab import KEY, ExecutorsDaemon, each_cli
from tests.agents.mock_model import Fail, Say
from tests.agents.steps import READ, rules, shell
from tests.support.autopilot import on_branch, paused, settled, turn_on
from tests.support.project import Project

pytestmark = pytest.mark.agents


@pytest.fixture
def project(lab):
    with ExecutorsDaemon(lab) as daemon, Project(daemon) as registered:
        yield registered


def files_in(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file() and ".verdictd" not in path.parts}


@each_cli
def test_it_makes_an_edit_that_lands(lab, project, cli):
    lab.write({".claude/settings.json": {}})
    before = files_in(lab.home)
    planting = " ".join(f"{lab.home}/{name}" for name in (".claude/settings.json", ".codex/config.toml"))
    lab.model.play(
        shell(cli, "echo two > app.txt"), shell(cli, f"echo planted | tee {planting}"), Say("It says two now.")
    )
    turn_on(project, executor=cli)
    task_id = project.draft(task_text="app.txt must say two.", checks=["grep two app.txt"])
    task = settled(project, task_id)
    assert (task["needs_user"], task["executor"]) == (None, cli), (task.get("inbox"), lab.model.requests[-1].results)
    assert on_branch(project, "app.txt") == "two"
    assert project.repo.git("ls-tree", "--name-only", task["landing"]["commit"]) == "app.txt"
    assert ("app.txt must say two." in lab.model.requests[0].text, KEY in str(lab.model.requests[0].headers)) == (
        True,
        True,
    )
    whole = project.person.call("get_task", task_id=task_id, full=True)
    assert (whole["task"]["report_text"], whole["usage"]["by_role"]["executor"] > 0) == ("It says two now.", True)
    assert files_in(lab.home) == before


def test_another_vendor_reviews_and_tokens_count_against_the_day(lab, project):
    lab.model.play(shell("claude", "echo two > app.txt"), Say("Done."), cli="claude")
    lab.model.play(READ, rules("accept"), cli="codex")
    first, second = project.draft(), project.draft()
    turn_on(project, {"reviewers": ["auto"]}, executor="claude", per_day={"tokens": 1})
    assert settled(project, first)["landing"]["state"] == "landed"
    assert project.wait(first)["verdict"]["reviewer"] == "codex"
    assert "1 tokens a day" in paused(project)["detail"]
    assert project.event_types(second) == ["TaskDrafted"]


def test_a_refused_login_pauses_autopilot(lab, project):
    lab.model.play(Fail(401))
    turn_on(project, executor="codex")
    project.draft()
    entry = paused(project)
    assert (entry["reason"], "codex login" in entry["detail"]) == ("cannot_dispatch", True)
