import json

import pytest
from mcp import Client, StdioServerParameters

from tests.support.project import Project, refused
from tests.support.raw import RawSocket, line
from verdictd.daemon.client.blocking import _ENVELOPE
from verdictd.daemon.host.home import VERDICTD


def set_policy(project, **arguments):
    project.person.call("set_policy", project=project.name, **arguments)
    return project.agent.call("get_policy", project=project.name)


def descriptions(reply):
    return {tool["name"]: tool["description"] for tool in reply["result"]["tools"]}


class Listening(RawSocket):
    """A client of the era that has subscriptions in place of a handshake."""

    def shake_hands(self):
        self.exchange(self.request("subscriptions/listen", notifications={"toolsListChanged": True}))

    def request(self, method, **params):
        return line(method, method, {"_meta": _ENVELOPE, **params})


class Handshaking(RawSocket):
    def request(self, method):
        return line(method, method)


def test_a_preset_keeps_the_checks_and_a_whole_policy_replaces_them(project):
    project.policy(checks=["make test"])
    policy = set_policy(project, preset="Strict", policy={"review": {"max_returns": 3}})["policy"]
    assert (policy["name"], policy["review"]["checks"], policy["review"]["max_returns"]) == ("Strict", ["make test"], 3)
    assert set_policy(project, policy=policy)["policy"] == policy
    lenient = set_policy(project, preset="Lenient")["policy"]
    assert lenient["review"] == policy["review"]
    assert not any([*lenient["enforce"].values(), *lenient["guidance"].values()])
    assert set_policy(project, policy={})["policy"]["review"]["checks"] == []


def test_strict_wants_the_baseline_before_a_draft(project):
    set_policy(project, preset="Strict")
    title = f"Project baseline: {project.name}"
    with refused("policy") as refusal:
        project.draft()
    assert all(part in refusal.value.message for part in ("Strict", title, "record_artifact"))
    project.agent.call("record_artifact", project=project.name, kind="spec", title=title, body="It is an app.")
    assert project.task(project.draft())["status"] == "DRAFT"


def test_evidence_first_refuses_a_bare_acceptance_and_the_verdict_names_the_version(project):
    in_force = set_policy(project, preset="Evidence first", policy={"review": {"reviewers": ["human"]}})
    task_id = project.review()["task_id"]
    with refused("policy") as refusal:
        project.person.call("accept", task_id=task_id, evidence=" ")
    assert in_force["policy"]["guidance"]["accept"] in refusal.value.message
    project.person.call("accept", task_id=task_id, evidence="I ran it")
    assert f"policy version {in_force['version']})" in project.notes(task_id)[0]
    later = set_policy(project, preset="Lenient")
    assert (later["set_by"], later["version"] > in_force["version"]) == ("user", True)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"policy": {"enforse": {}}}, "enforse"),
        ({"policy": {"review": {"check": ["true"]}}}, "`check`"),
        ({"preset": "Strict", "policy": {"enforce": {"accept_require_evidence": False}}}, "accept_require_evidence"),
        ({"policy": {"review": {"max_returns": 0}}}, "max_returns"),
        ({"preset": "strictest"}, "Evidence first"),
        ({}, "preset"),
    ],
)
def test_a_mistake_is_refused_by_name_and_changes_nothing(project, arguments, named):
    before = project.agent.call("get_policy", project=project.name)
    with refused("invalid_argument") as refusal:
        set_policy(project, **arguments)
    assert named in refusal.value.message
    assert project.agent.call("get_policy", project=project.name) == before


def test_an_agent_cannot_set_a_policy(project):
    with refused("forbidden"):
        project.agent.call("set_policy", project=project.name, preset="Lenient")


@pytest.mark.parametrize("era", [Handshaking, Listening])
def test_guidance_follows_the_callers_project_and_a_change_is_announced(project, era):
    worktree = project.folder / "elsewhere"
    project.repo.git("worktree", "add", "-q", worktree)
    with (
        Project(project.daemon, f"other-{project.name}") as other,
        era(project.daemon, cwd=str(worktree)) as inside,
        era(project.daemon, cwd=str(other.repo.path)) as outside,
    ):
        before = descriptions(inside.exchange(inside.request("tools/list")))
        set_policy(project, policy={"name": "House", "guidance": {"report": "Quote the output."}})
        assert inside.read()["method"] == "notifications/tools/list_changed"
        after = descriptions(inside.exchange(inside.request("tools/list")))
        assert after == before | {"submit_report": f'{before["submit_report"]}\n\nPolicy "House": Quote the output.'}
        assert descriptions(outside.exchange(outside.request("tools/list"))) == before


def test_a_worktree_of_a_larger_repository_gets_the_guidance_of_the_project_in_that_folder(project):
    project.repo.commit({"api/main.py": ""})
    project.repo.git("worktree", "add", "-q", project.folder / "linked")
    api = f"{project.name}-api"
    project.person.call("register_project", name=api, root_path=str(project.repo.path / "api"), force=True)
    project.person.call("set_policy", project=api, preset="Strict")
    for folder, is_guided in [("linked/api", True), ("linked", False)]:
        with RawSocket(project.daemon, cwd=str(project.folder / folder)) as agent:
            assert ("Strict" in descriptions(agent.exchange(line(1, "tools/list")))["draft_task"]) == is_guided


def test_subscriptions_are_bounded(daemon):
    with Listening(daemon) as client:
        for number in range(8):
            reply = client.exchange(line(number, "subscriptions/listen", {"_meta": _ENVELOPE, "notifications": {}}))
            assert ("error" in reply) == (number == 7)


def test_an_agents_tool_list_is_at_most_16_kb(daemon):
    with RawSocket(daemon) as agent:
        agent.send(line(1, "tools/list"))
        reply = agent.reader.readline()
    assert "draft_task" in descriptions(json.loads(reply))
    assert len(reply) <= 16_000


async def test_the_sdk_client_hears_of_new_guidance_even_after_a_restart(own_daemon):
    command, *args = VERDICTD
    with Project(own_daemon) as project:
        bridge = StdioServerParameters(
            command=command, args=[*args, "connect"], env=own_daemon.env, cwd=project.repo.path
        )
        async with Client(bridge) as agent, agent.listen(tools_list_changed=True) as changes:
            await agent.list_tools()
            assert own_daemon.stop() == 0
            own_daemon.start()
            await agent.list_prompts()  # By its answer, the bridge has subscribed again.
            with own_daemon.person() as person:
                person.call("set_policy", project=project.name, preset="Strict")
            await anext(changes)
            tools = {tool.name: tool for tool in (await agent.list_tools()).tools}
    assert 'Policy "Strict"' in tools["draft_task"].description


def test_a_mistyped_policy_key_is_named(project):
    with refused("invalid_argument") as caught:
        project.policy(cheks=["true"])
    assert "cheks" in caught.value.message
