"""The SDK's own client, through the bridge, to a real daemon."""

import json

import pytest
import trio
from mcp import Client, StdioServerParameters

from tests.support.project import Project
from verdictd.daemon.host.home import VERDICTD

ERAS = pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])


def bridged(project, mode="auto", **env):
    command, *args = VERDICTD
    server = StdioServerParameters(
        command=command, args=[*args, "connect"], env=project.daemon.env | env, cwd=project.repo.path
    )
    return Client(server, mode=mode)


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    body = json.loads(result.content[0].text)
    assert result.is_error == ("error" in body)
    return body


@ERAS
async def test_the_whole_loop(project, mode, version):
    async with bridged(project, mode) as agent:
        assert agent.protocol_version == version
        assert "wait_for_task" in agent.instructions
        [match] = (await call(agent, "resolve_project", path="."))["matches"]
        draft = {"project": match["name"], "slug": "two", "title": "Say two", "task_text": "app.txt says two"}
        task_id = (await call(agent, "draft_task", **draft, checks=["grep two app.txt"]))["task_id"]
        for text, status in [("three", "REWORK"), ("two", "ACCEPTED")]:
            await call(agent, "delegate", task_id=task_id, executor="inline")
            project.repo.write({"app.txt": text})
            assert (await call(agent, "submit_report", task_id=task_id, report="Done"))["status"] == "REPORTED"
            assert (await call(agent, "accept", task_id=task_id))["error"] == "self_acceptance"
            assert (await call(agent, "wait_for_task", task_id=task_id))["status"] == status
    assert [note.splitlines()[0] for note in project.notes(task_id)] == ["verdict: rework", "verdict: accept"]
    actors = {event["type"]: (event["actor_kind"], event["via"]) for event in project.events(task_id)}
    assert (actors["ReportSubmitted"], actors["Accepted"]) == (("agent", "mcp"), ("daemon", "review"))


async def test_the_tool_list_shows_what_the_caller_may_use(project):
    async with bridged(project) as agent, bridged(project, VERDICTD_TOKEN=project.daemon.user_token) as person:
        agents, persons = [{tool.name: tool for tool in (await each.list_tools()).tools} for each in (agent, person)]
    assert {"accept", "request_rework", "set_policy", "retry_review", "resolve_task"} <= set(persons) - set(agents)
    assert agents["get_task"].annotations.read_only_hint
    assert agents["delegate"].annotations is None
    for tool in persons.values():
        assert tool.description
        assert tool.input_schema["type"] == "object"
        assert "$ref" not in json.dumps(tool.input_schema)


async def test_twenty_clients_race_and_one_wins(project):
    task_id, answers, ready, go, done = project.draft(), [], [], trio.Event(), trio.Event()

    async def claim():
        async with bridged(project) as agent:
            ready.append(agent)
            if len(ready) == 20:
                go.set()
            await go.wait()
            answers.append(await call(agent, "claim_task", task_id=task_id))
            if len(answers) == 20:
                done.set()
            await done.wait()

    async with trio.open_nursery() as nursery:
        for _ in range(20):
            nursery.start_soon(claim)
    assert sorted(answer.get("error", "won") for answer in answers) == [*["lease_held"] * 19, "won"]
    assert project.event_types(task_id) == ["TaskDrafted", "Delegated"]


@ERAS
async def test_a_session_outlives_a_killed_daemon(own_daemon, mode, version):
    with Project(own_daemon) as project:
        task_id = project.draft()
        async with bridged(project, mode) as agent:
            await call(agent, "claim_task", project="app")
            own_daemon.stop(9)
            project.repo.write({"app.txt": "two"})
            async with trio.open_nursery() as nursery:
                nursery.start_soon(trio.to_thread.run_sync, own_daemon.start)
                assert (await call(agent, "submit_report", task_id=task_id, report="Done"))["status"] == "REPORTED"
            assert (await call(agent, "wait_for_task", task_id=task_id))["status"] == "ACCEPTED"
