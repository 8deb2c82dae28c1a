"""MCP over Streamable HTTP, with the SDK's own client."""

import json
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.board import Board, Http
from verdictd.protocol.limits import REQUEST_BYTES_MAX

LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


@pytest.fixture
def token(project):
    return project.person.call("create_token", label="container", role="agent")


@pytest.fixture
def agent(project, token):
    return Http(Board(project.person).link, token["token"])


@asynccontextmanager
async def sdk_client(agent, mode):
    async with (
        httpx2.AsyncClient(headers={"authorization": f"Bearer {agent.token}"}, timeout=60, trust_env=False) as http,
        Client(streamable_http_client(f"http://{agent.host}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_the_whole_loop(project, agent, mode):
    task_id = project.draft()
    async with sdk_client(agent, mode) as client:

        async def call(tool, **arguments):
            return json.loads((await client.call_tool(tool, {"task_id": task_id} | arguments)).content[0].text)

        listed = {tool.name for tool in (await client.list_tools()).tools}
        assert "claim_task" in listed
        assert not listed & {"accept", "open_board"}
        assert (await call("claim_task"))["claimed_by"] == "container"
        project.repo.write({"app.txt": "two"})
        assert (await call("submit_report", report="Done"))["status"] == "REPORTED"
        assert (await call("accept"))["error"] == "self_acceptance"
        assert (await call("wait_for_task"))["status"] == "ACCEPTED"


def test_only_a_live_token_gets_in(project, agent, token):
    for other in (None, "vd_guess", Board(project.person).enter().token):
        with Http(f"http://{agent.host}", other).open("/mcp", LIST) as response:
            assert (response.status, response.getheader("www-authenticate")) == (401, "Bearer")
    assert agent.call("open_board")["error"] == "forbidden"
    with agent.open("/mcp") as stream:
        assert stream.readline() == b": connected\n"
        project.person.call("revoke_token", token_id=token["token_id"])
        assert stream.read() == b"\n"
    assert agent.send("/mcp", LIST)[0] == 401


def test_a_container_may_use_its_own_name_for_the_host_but_a_page_may_not(agent):
    assert agent.send("/mcp", LIST, host="host.docker.internal:7777")[0] == 200
    assert agent.send("/mcp", LIST, host="rebound.test", origin="http://rebound.test")[0] == 403


def test_a_request_over_the_limit_is_refused_unread(agent):
    assert agent.send("/mcp", b"", **{"content-length": str(REQUEST_BYTES_MAX + 1)})[0] == 413
    assert agent.send("/mcp", b"{")[0] == 400
    assert agent.send("/mcp", json.dumps(LIST).encode().ljust(REQUEST_BYTES_MAX))[0] == 200


@pytest.mark.slow
def test_a_call_keeps_a_lease_for_one_length_and_silence_loses_it(project, agent):
    task_id = project.draft()
    agent.call("claim_task", task_id=task_id, lease_seconds=3)
    project.wait_for_event(task_id, "LeaseExpired")
    assert "LeaseRenewed" in project.event_types(task_id)


@pytest.mark.slow
def test_an_open_stream_keeps_a_lease(project, agent):
    task_id, cursor, renewals = project.draft(), "0", 0
    with agent.open("/mcp"):
        agent.call("claim_task", task_id=task_id, lease_seconds=2)
        while renewals < 4:
            for event in project.person.call("list_events", task_id=task_id, cursor=cursor, wait_s=30)["items"]:
                assert event["type"] != "LeaseExpired"
                cursor, renewals = str(event["seq"]), renewals + (event["type"] == "LeaseRenewed")
    project.wait_for_event(task_id, "LeaseExpired")
