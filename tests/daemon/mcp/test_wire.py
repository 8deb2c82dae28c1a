"""Bad input gets a clear refusal, writes nothing and disturbs no other client."""

import json
import socket
import subprocess
import sys

import pytest

from tests.support.project import refused
from tests.support.raw import INITIALIZE, RawBridge, RawSocket, body, line, tool_line
from verdictd.daemon.client.blocking import Client

HUGE = "x" * (5 * 1024 * 1024)
BAD_LINES = {
    "broken JSON": (b'{"jsonrpc": "2.0", "id": 7, "met\n', None, "invalid_argument"),
    "bad UTF-8": (tool_line(7, "get_task", task_id="MARK").replace(b"MARK", b"\xff\xfe"), 7, "invalid_argument"),
    "lone surrogate": (tool_line(7, "get_task", task_id="\ud800"), 7, "invalid_argument"),
    "not an object": (b"[1, 2]\n", None, "invalid_argument"),
    "params of the wrong type": (line(7, "tools/call", [1]), 7, "invalid_argument"),
    "id of the wrong type": (line([7], "ping"), None, "invalid_argument"),
    "deep nesting": (b"[" * 100_000 + b"\n", None, "invalid_argument"),
    "endless method": (line(7, "m" * 99_000), 7, "invalid_argument"),
    "oversized, id last": (tool_line(7, "get_task", task_id=HUGE), 7, "too_large"),
    "oversized, id first": (b'{"id":7,"method":"ping","params":{"x":"' + HUGE.encode() + b'"}}\n', 7, "too_large"),
}


@pytest.mark.parametrize("case", BAD_LINES)
@pytest.mark.parametrize("through", ["socket", "bridge"])
def test_a_bad_line_is_refused_and_the_connection_goes_on(daemon, case, through):
    data, request_id, code = BAD_LINES[case]
    with RawSocket(daemon) if through == "socket" else RawBridge(daemon) as client:
        if through == "bridge":
            client.shake_hands()
        reply = client.exchange(data)
        assert (reply["id"], reply["error"]["data"]["error"]) == (request_id, code)
        assert "items" in client.call("list_projects")


@pytest.mark.parametrize(
    ("fields", "code", "hint"),
    [
        ({"title": 5}, "invalid_argument", "title"),
        ({"title": None}, "invalid_argument", "title"),
        ({"title": " "}, "invalid_argument", "title"),
        ({"priority": 9}, "invalid_argument", "priority"),
        ({"checks": "make test"}, "invalid_argument", "checks"),
        ({"slug": "Not A Slug"}, "invalid_argument", "slug"),
        ({"task_id": "elsewhere/x"}, "invalid_argument", "task_id"),
        ({"base": "--output=x"}, "invalid_argument", "not a commit"),
        ({"title": "t" * 501}, "too_large", "title"),
        ({"task_text": "я" * 600_000}, "too_large", "task_text"),
    ],
)
def test_a_bad_argument_is_named_and_nothing_is_written(project, fields, code, hint):
    with refused(code) as caught:
        project.draft(**fields)
    assert hint in caught.value.message
    assert project.person.call("list_tasks", project=project.name)["items"] == []


def test_values_sent_as_strings_are_decoded_and_unknown_ones_named(project):
    task_id = project.draft(priority="1", ai_eligible="false", checks='["true"]', colour="red")
    assert "colour" in project.person.notices[0]
    task = project.person.call("get_task", task_id=task_id, full="true")["task"]
    assert (task["priority"], task["ai_eligible"], task["checks"]) == (1, False, ["true"])


def test_hanging_up_in_mid_call_disturbs_nobody(project):
    task_id = project.take()
    draft = tool_line(2, "draft_task", project=project.name, slug="half", title="Half", task_text="x")
    for data in (tool_line(2, "wait_for_task", task_id=task_id), draft[:-20]):
        with RawSocket(project.daemon) as client:
            client.send(data)
    project.report(task_id)
    assert project.wait(task_id)["status"] == "ACCEPTED"
    assert len(project.person.call("list_tasks", project=project.name)["items"]) == 1


def test_cancelled_calls_free_their_places(project):
    task_id = project.draft()
    with RawSocket(project.daemon) as client:
        for number in range(2, 200):
            client.send(tool_line(number, "wait_for_task", task_id=task_id))
            client.send(line(None, "notifications/cancelled", {"requestId": number}))
        assert client.call("get_task", task_id=task_id)["task"]["status"] == "DRAFT"


def test_a_client_that_closes_its_sending_side_gets_its_answers(project):
    with RawSocket(project.daemon) as client:
        client.send(tool_line(2, "draft_task", project=project.name, slug="s", title="T", task_text="x"))
        client.socket.shutdown(socket.SHUT_WR)
        assert body(client.read())["status"] == "DRAFT"
        assert client.reader.read() == b""


def test_a_resent_request_gets_the_first_answer(project):
    task_id, answers = project.draft(), []
    for _ in range(2):
        with RawSocket(project.daemon, session=project.name) as client:
            answers.append(client.call("claim_task", key="claim", project=project.name))
            project.repo.write({"app.txt": "two"})
            answers.append(client.call("submit_report", key="report", task_id=task_id, report="Done"))
        project.wait(task_id)
    assert answers[:2] == answers[2:]
    assert "lease_id" in answers[0]
    assert project.event_types(task_id).count("ReportSubmitted") == 1


def test_an_unknown_token_is_refused_and_not_downgraded(daemon):
    with Client(daemon.home, token="wrong") as client:
        with refused("unauthorized"):
            client.call("list_projects")
        with refused("unauthorized"):
            client.request("tools/list", {})
    with RawSocket(daemon, token=5) as client:
        assert client.call("list_projects")["error"] == "unauthorized"


def test_the_bridge_answers_a_script_that_has_closed_its_input(daemon):
    done = daemon.cli("connect", input=(line(0, "initialize", INITIALIZE) + line(1, "tools/list")).decode())
    assert [json.loads(reply)["id"] for reply in done.stdout.splitlines()] == [0, 1]


def test_the_bridge_imports_only_the_standard_library():
    code = (
        "import sys; before = set(sys.modules); import verdictd.daemon.__main__, verdictd.daemon.client.bridge;"
        "print({name.split('.')[0] for name in set(sys.modules) - before} - set(sys.stdlib_module_names))"
    )
    assert subprocess.check_output([sys.executable, "-P", "-c", code], text=True).strip() == "{'verdictd'}"
