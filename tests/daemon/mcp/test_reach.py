"""An agent reaches only the folders and the projects that it was given."""

import json

import pytest

from tests.support.autopilot import settled
from tests.support.board import Board, Http
from tests.support.project import Project, refused
from tests.support.raw import RawBridge, RawSocket
from tests.support.repository import Repository
from verdictd.daemon.client.blocking import Client
from verdictd.daemon.host.rpc.arguments import schema_of
from verdictd.daemon.mcp.toolbox import all_tools
from verdictd.protocol.refusals import Refused

CANARY = "zebracanary"
ADR = "## Context\nA choice.\n## Decision\n"


@pytest.fixture
def private(project):
    """Another repository of the person's, and a name to register it under."""
    repository = Repository.create(project.folder / "private", {"plans.txt": CANARY})
    return f"{project.name}-private", repository


def over_http(project, **fields):
    return Http(Board(project.person).link, project.person.call("create_token", label="container", **fields)["token"])


def try_to_read(agent, name, repository):
    """Every reply to an agent that registers a repository, and has a check print its history."""
    task_id = f"{name}/t"
    criteria = {"title": "Look", "task_text": "Look.", "checks": ["git log -p; exit 1"], "expects_change": False}
    return [
        agent.call("register_project", name=name, root_path=str(repository.path)),
        agent.call("draft_task", project=name, slug="based", base="HEAD", **criteria),
        agent.call("draft_task", project=name, task_id=task_id, ai_eligible=True, **criteria),
        agent.call("delegate", task_id=task_id, executor="me", workdir=str(repository.path)),
        reported := agent.call("submit_report", task_id=task_id, report="Done."),
        agent.call("wait_for_task", task_id=task_id, timeout_s=0 if "error" in reported else 45),
        agent.call("work_tree_drift", project=name),
    ]


def test_nothing_is_read_in_a_folder_that_an_agent_registered_over_http(project, private):
    (name, repository), agent = private, over_http(project)
    replies = try_to_read(agent, name, repository)
    assert CANARY not in str(replies)
    assert f"verdictd confirm {name}" in replies[3]["message"]
    project.person.call("dispatch_task", task_id=f"{name}/t", executor="worker")
    assert f"verdictd confirm {name}" in settled(project, f"{name}/t")["inbox"]["detail"]
    assert not (project.daemon.home.stores / f"{name}.git").exists()
    assert f"verdictd confirm {name}" in project.daemon.cli("inbox").stdout

    assert project.daemon.cli("confirm", name).returncode == 1
    assert project.daemon.cli("confirm", name, as_person=True).returncode == 0
    project.person.call("resolve_task", task_id=f"{name}/t", action="dismiss")
    assert CANARY in str(try_to_read(agent, name, repository))


def test_a_callers_word_about_its_folder_is_no_evidence(project, private):
    name, repository = private
    with RawSocket(project.daemon, cwd=str(repository.path)) as agent:
        assert CANARY not in str(try_to_read(agent, name, repository))


@pytest.mark.parametrize("place", ["above it", "a repository inside it", "a forged work tree"])
def test_nor_is_a_folder_near_it(project, private, place):
    name, repository = private
    cwd = project.folder
    if place == "a repository inside it":
        cwd = Repository.create(repository.path / "inner").path
    elif place == "a forged work tree":
        (cwd / ".git").write_text(f"gitdir: {repository.path}/.git/worktrees/mine")
    with RawBridge(project.daemon, cwd=cwd) as agent:
        agent.shake_hands()
        assert CANARY not in str(try_to_read(agent, name, repository))


@pytest.mark.parametrize("place", ["private/src", "linked"])
def test_an_agent_that_works_in_the_repository_needs_nobody(project, private, place):
    name, repository = private
    repository.git("worktree", "add", "-q", "../linked")
    (repository.path / "src").mkdir()
    with RawBridge(project.daemon, cwd=project.folder / place) as agent:
        agent.shake_hands()
        replies = try_to_read(agent, name, repository)
    assert (replies[0]["is_confirmed"], CANARY in str(replies)) == (True, True)


def test_an_unconfirmed_project_serves_whoever_works_there_and_init_confirms_it(project, private):
    (name, repository), remote = private, over_http(project)
    remote.call("register_project", name=name, root_path=str(repository.path))
    for command in ("add Mine", "claim mine", "release mine"):
        assert project.daemon.cli(*command.split(), cwd=repository.path).returncode == 0
    project.daemon.cli("init", "--yes", as_person=True, cwd=repository.path)
    assert CANARY in str(try_to_read(remote, name, repository))


def fill(project, word):
    """Something of every kind, all of it with this word. Gives values for the tools' arguments."""
    call, name, texts = project.person.call, project.name, {"title": word, "task_text": word}
    project.policy(checks=[f"echo {word}"])
    done = project.review({"app.txt": word}, slug=word, **texts)["task_id"]
    project.repo.commit()
    offered = project.draft(slug=f"{word}-offered", priority=0, **texts)
    adr = project.agent.call("record_artifact", project=name, kind="adr", title=word, body=ADR + word)
    call("record_incident", description=word, lesson=word, task_id=done)
    call("record_release", project=name, items=[done], ref=word)
    call("log_usage", project=name, task_id=done, role="executor", source="headless", total_tokens=7)
    call("set_recurring_task", project=name, slug=word, cron="0 0 29 2 *", **texts)
    return {"project": name, "task_id": done, "id": adr["id"], "recurring_id": f"{name}/{word}", "offered": offered}


@pytest.mark.parametrize("role", ["agent", "user"])
def test_no_tool_shows_or_changes_anything_outside_a_tokens_projects(own_daemon, role):
    with Project(own_daemon, "one") as one, Project(own_daemon, "two") as two, Project(own_daemon, CANARY) as other:
        mine, _, theirs = fill(one, "first"), fill(two, "second"), fill(other, CANARY)
        person = one.person.call
        person("link_tasks", from_task_id=theirs["offered"], to_task_id=mine["offered"], kind="blocks")
        person("link_tasks", from_task_id=mine["task_id"], to_task_id=theirs["task_id"], kind="relates")
        person("record_artifact", project=CANARY, kind="note", title=CANARY, body=CANARY, task_id=mine["task_id"])
        before = person("list_events", project=CANARY, limit=200)
        token = person("create_token", label="limited", role=role, projects=["one", "two"])["token"]
        words = {"kind": "note", "action": "dismiss", "role": "executor", "source": "headless", "cron": "0 0 29 2 *"}
        words |= {"count": 100, "policy": {}, "items": [theirs["task_id"]], "query": f"first second {CANARY}"}

        with Client(own_daemon.home, token=token) as limited:
            for tool, definition in all_tools().items():
                schema = schema_of(definition.request_type)
                # Aimed at the other project, at nothing in particular, and at the token's own.
                for aim in (theirs, {}, mine, mine | {"task_id": mine["offered"]}):
                    values = dict.fromkeys(schema.get("required", ()), "x") | words | aim
                    values |= {"from_task_id": mine["task_id"], "to_task_id": theirs["offered"], "timeout_s": 0}
                    values |= {"path": str(other.repo.path), "name": "zebra" if aim is mine else theirs["task_id"]}
                    given = {name: values[name] for name in schema["properties"] if name in values}
                    given = {name: given[name] for name in given if aim or name in schema.get("required", ())}
                    given |= (
                        {"full": True} if tool == "get_task" else {"kind": "relates"} if tool == "link_tasks" else {}
                    )
                    try:
                        reply = json.dumps(limited.call(tool, **given))
                    except Refused as refusal:
                        reply = "" if CANARY in str(given) else refusal.message  # It may quote the caller.
                    assert CANARY not in reply, (tool, given)

            assert [each["name"] for each in limited.call("list_projects")["items"]] == ["one", "two"]
            assert limited.call("count_tasks")["verified"] == limited.call("task_stats")["total"]["accepted"] == 2
            for tool in ("list_tasks", "list_events", "list_artifacts", "list_incidents", "list_releases"):
                assert {each["project"] for each in limited.call(tool, limit=200, cursor=None)["items"]} >= {
                    "one",
                    "two",
                }
            assert len(limited.call("search_precedents", query=words["query"])["incidents"]) >= 2
            for tool, given in (
                ("create_token", {"label": "wider"}),
                ("open_board", {}),
                ("set_policy", {"policy": {}}),
            ):
                with refused("forbidden"):
                    limited.call(tool, **given)
        assert person("list_events", project=CANARY, limit=200) == before


def test_a_limited_token_works_its_own_project_over_http(project):
    created = project.daemon.cli("token", "create", "container", "--project", project.name, as_person=True)
    agent, task_id = Http(Board(project.person).link, created.stdout.strip()), project.draft()
    assert agent.call("claim_task")["task_id"] == task_id
    project.repo.write({"app.txt": "new"})
    agent.call("submit_report", task_id=task_id, report="Done.")
    assert project.wait(task_id)["status"] == "ACCEPTED"
    assert agent.call("register_project", name="more", root_path="/srv/more")["error"] == "forbidden"
    assert project.name in project.daemon.cli("token", "list", as_person=True).stdout
    with refused("unknown_project"):
        project.person.call("create_token", label="slip", projects=["no-such-project"])
