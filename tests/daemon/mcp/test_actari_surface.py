"""A prompt written for Actari's 22 local tools: their names, parameters and fields, through the socket."""

import json
import re
from datetime import datetime

import pytest

from tests.support.project import refused
from tests.support.raw import RawSocket, line

# A star marks what Actari requires.
PARAMETERS = {
    "register_project": "name* root_path* cloud_workspace_id force",
    "resolve_project": "path name",
    "list_projects": "",
    "draft_task": "project* title* task_text* slug task_id intent_task_id",
    "delegate": "task_id* executor*",
    "submit_report": "task_id* report* duration_minutes",
    "accept": "task_id* evidence outcome",
    "request_rework": "task_id* reason*",
    "mark_failed": "task_id* reason*",
    "drop_task": "task_id* reason*",
    "link_tasks": "from_task_id* to_task_id* kind*",
    "get_task": "task_id* full",
    "list_tasks": "status project limit",
    "record_artifact": "project* kind* title* body* task_id",
    "get_artifact": "id*",
    "list_artifacts": "project kind task_id limit",
    "record_incident": "description* lesson* task_id",
    "record_release": "project* items* ref summary notes",
    "log_usage": "project* task_id* role* source* model total_tokens input_tokens output_tokens cache_read_tokens "
    "cache_write_tokens cost_usd usage_file session",
    "get_policy": "project*",
    "set_policy": "policy* project",
    "search_precedents": "query* limit project full",
}
LISTED = "task_id project title status outcome executor updated_at"
COMPACT = f"{LISTED} evidence created_at task_text_length report_length has_report"


def having(fields, result):
    assert set(fields.split()) <= set(result)
    return result


@pytest.mark.parametrize(("tool", "parameters"), PARAMETERS.items())
def test_each_takes_the_same_parameters_and_requires_no_more(daemon, tool, parameters):
    with daemon.person() as person:
        [schema] = [each["inputSchema"] for each in person.request("tools/list", {})["tools"] if each["name"] == tool]
    having(parameters.replace("*", ""), schema["properties"])
    assert {f"{name}*" for name in schema.get("required", [])} <= set(parameters.split())


def test_projects(project):
    call, name, root = project.agent.call, project.name, str(project.repo.path)
    for given, kept in [("w1", "w1"), (None, "w1"), ("", None)]:
        row = call("register_project", name=name, root_path=root, cloud_workspace_id=given)
        assert row == {
            "name": name,
            "root_path": root,
            "cloud_workspace_id": kept,
            "at": row["at"],
            "is_confirmed": True,
        }
    for bad_name in ("Upper", f"{name[0]}-{name[1:]}"):
        with refused("invalid_argument"):
            call("register_project", name=bad_name, root_path="/nowhere")
    for query in ({"path": f"{root}/src"}, {"path": str(project.folder)}, {"name": f"my-{name.upper()}"}):
        assert row in call("resolve_project", **query)["matches"]
    assert call("resolve_project") == call("resolve_project", path=f"{root}-other") == {"matches": []}
    names = [each["name"] for each in call("list_projects", limit=200)["items"]]
    assert names == sorted(names)


def test_the_lifecycle(project):
    project.policy(reviewers=["human"])
    agent, person = project.agent.call, project.person.call
    draft = {"project": project.name, "slug": "fix", "title": "Fix", "intent_task_id": "i1"}
    first = having(COMPACT, agent("draft_task", **draft, task_text="one"))
    task_id = first["task_id"]
    assert re.fullmatch(rf"{project.name}/\d{{4}}-\d\d-\d\d-fix", task_id)
    assert datetime.fromisoformat(first["created_at"]).tzname() == "UTC"
    again = agent("draft_task", **draft, task_id=task_id, task_text="three")
    assert (again["created_at"], again["task_text_length"], again["has_report"]) == (first["created_at"], 5, False)

    for judge, arguments, status in [("request_rework", {"reason": "no"}, "REWORK"), ("accept", {}, "ACCEPTED")]:
        assert having(COMPACT, agent("delegate", task_id=task_id, executor="codex"))["executor"] == "codex"
        assert having(COMPACT, project.report(task_id, report=status, duration_minutes=5))["has_report"]
        project.wait(task_id)
        judged = person(judge, task_id=task_id, evidence=" seen ", outcome="accepted-with-fixes", **arguments)
        assert having(COMPACT, judged)["status"] == status
    assert (judged["outcome"], judged["evidence"]) == ("accepted-with-fixes", "seen")

    brief, full = agent("get_task", task_id=task_id), agent("get_task", task_id=task_id, full=True)
    having(COMPACT, brief["task"])
    having("id kind title at", brief["artifacts"][0])
    assert "payload" not in having("seq type at", brief["events"][0])
    assert brief["intent"] == {"intent_task_id": "i1", "state": None, "source": "offline"}
    assert "usage" not in brief
    assert (full["task"]["task_text"], full["task"]["report_text"]) == ("three", "ACCEPTED")
    assert "has_report" not in full["task"]
    assert {each["payload"].get("duration_minutes") for each in full["events"]} == {None, 5}


def test_closing_without_acceptance(project):
    call = project.agent.call
    draft, held = project.draft(project.agent, task_id=f"{project.name}/любой id"), project.take()
    with refused("bad_transition") as refusal:
        call("drop_task", task_id=held, reason="no")
    assert "mark_failed" in refusal.value.message
    with refused("invalid_argument"):
        call("drop_task", task_id=draft, reason=" ")
    assert having(COMPACT, call("drop_task", task_id=draft, reason=" not needed "))["outcome"] == "dropped"
    assert having(COMPACT, call("mark_failed", task_id=held, reason="no access"))["outcome"] == "failed"
    assert [project.task(each)["closing_comment"] for each in (draft, held)] == ["not needed", "no access"]
    listed = call("list_tasks", project=project.name)["items"]
    assert [having(LISTED, each)["task_id"] for each in listed] == [held, draft]
    assert call("list_tasks", project=project.name, status="DROPPED")["items"] == listed[1:]


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({}, "invalid_argument"),
        ({"slug": "Bad Slug"}, "invalid_argument"),
        ({"task_id": "other/x"}, "invalid_argument"),
        ({"slug": "x", "title": None}, "invalid_argument"),
        ({"slug": "x", "project": "unregistered"}, "unknown_project"),
    ],
)
def test_a_refused_draft_writes_nothing(project, fields, code):
    with refused(code):
        project.agent.call("draft_task", **{"project": project.name, "title": "T", "task_text": ""} | fields)
    assert project.agent.call("list_tasks", project=project.name)["items"] == []


def test_links(project):
    call, (one, two) = project.agent.call, (project.draft(), project.draft())
    for _ in range(2):
        [link] = call("link_tasks", from_task_id=one, to_task_id=two, kind="relates", colour="red")["items"]
    assert "colour" in project.agent.notices[0]
    assert link == {"from_task": one, "to_task": two, "kind": "relates", "at": link["at"]}
    assert call("get_task", task_id=one)["links"] == {"outgoing": [{"to_task": two, "kind": "relates"}], "incoming": []}
    assert call("get_task", task_id=two)["links"]["incoming"] == [{"from_task": one, "kind": "relates"}]
    for target, kind, code in [
        (one, "relates", "invalid_argument"),
        (two, "likes", "invalid_argument"),
        (f"{one}0", "relates", "not_found"),
    ]:
        with refused(code):
            call("link_tasks", from_task_id=one, to_task_id=target, kind=kind)


def test_artifacts(project):
    call, document = project.agent.call, {"project": project.name, "kind": "spec", "title": "API"}
    old = having("id task_id project kind title at", call("record_artifact", **document, body="old"))
    new = call("record_artifact", **document, body="new", task_id=f"{project.name}/not-drafted-yet")
    assert (old["task_id"], old["version"], new["version"]) == (None, 1, 2)
    assert call("get_artifact", id=old["id"]) == old | {"body": "old"}
    assert call("list_artifacts", project=project.name, kind="spec")["items"] == [new, old]
    for kind in ("memo", "adr"):
        with refused("invalid_argument"):
            call("record_artifact", **document | {"kind": kind}, body="No sections.")
    with refused("not_found"):
        call("get_artifact", id=10**9)


def test_incidents_and_releases(project):
    incident = {"description": "It broke", "lesson": "Test it"}
    recorded = {"recorded": True, "task_id": "_general"}
    assert project.agent.call("record_incident", **incident).items() >= (recorded | incident).items()
    notes = [{"item": " a", "title": "First ", "note": " "}, {"item": "a", "title": "Second"}]
    release = project.agent.call(
        "record_release", project=project.name, items=["a ", "", "b", "a"], ref=" v1", summary=" ", notes=notes
    )
    kept = {"project": project.name, "items": ["a", "b"], "ref": "v1", "notes": [{"item": "a", "title": "First"}]}
    assert having("seq", release).items() >= (recorded | kept).items()
    assert "summary" not in release


def test_usage(project):
    call, about = project.agent.call, {"project": project.name, "role": "executor", "source": "subagent"}
    with refused("bad_transition"):
        call("log_usage", **about, task_id=project.draft(), total_tokens=1)
    task_id = project.take()
    logged = call("log_usage", **about, task_id=task_id, input_tokens=3, output_tokens=4)
    assert logged.items() >= {"recorded": True, "task_id": task_id, "role": "executor", "total_tokens": 7}.items()
    usage = having("total_tokens input_tokens output_tokens cache_write_tokens records by_role", logged["usage"])
    assert (usage["cache_read_tokens"], usage["records"], "cost_usd" in usage) == (None, 1, False)
    assert call("get_task", task_id=task_id)["usage"] == usage


def test_policies(project):
    document = {
        "schemaVersion": 1,
        "name": "Ours",
        "description": "",
        "enforce": {"accept_requires_evidence": True, "draft_requires_artifact": None},
        "guidance": {"draft": "Be brief.", "delegate": "", "report": "", "accept": ""},
    }
    written = project.person.call("set_policy", project=project.name, policy=document)
    assert having("path", written)["written"] == f"project:{project.name}"
    found = project.agent.call("get_policy", project=project.name)
    assert (found["source"], found["warnings"]) == ("project", [])
    assert found["policy"].items() >= document.items()
    with refused("unknown_project"):
        project.agent.call("get_policy", project="unregistered")


def test_search(project):
    call, task_id = project.agent.call, project.draft(task_text="Feed the walrus.")
    call("record_artifact", project=project.name, kind="doc", title="Zoo", body="A walrus.")
    call("record_incident", task_id=task_id, description="A walrus left.", lesson="Shut the gate.")
    found = call("search_precedents", query="walruses walrus", project=project.name)
    having("task_id project title status outcome evidence task_snippet report_snippet", found["tasks"][0])
    having("id project kind title task_id at body_snippet", found["artifacts"][0])
    incident = having("id task_id at description lesson description_length lesson_length", found["incidents"][0])
    assert incident["id"] == call("list_incidents", task_id=task_id)["items"][0]["id"]


def test_prompts(daemon):
    with RawSocket(daemon) as client:
        assert {"tools", "prompts"} <= set(client.greeting["result"]["capabilities"])
        listed = client.exchange(line(1, "prompts/list"))["result"]["prompts"]
        arguments = {prompt["name"]: prompt["arguments"][0]["name"] for prompt in listed}
        assert arguments == {"tasks": "filter", "bootstrap": "project"}
        for name, argument in arguments.items():
            for given, shown in [({argument: "a {0} b"}, '"a {0} b"'), (None, '""')]:
                reply = client.exchange(line(1, "prompts/get", {"name": name, "arguments": given}))
                [message] = reply["result"]["messages"]
                assert (message["role"], shown in message["content"]["text"]) == ("user", True)
        assert "bootstrap" in json.dumps(client.exchange(line(1, "prompts/get", {"name": "other"}))["error"])
