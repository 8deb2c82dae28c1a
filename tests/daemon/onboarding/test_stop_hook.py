"""The stop hook. This process plays the agent CLI: it starts both the bridge and the hook."""

import json
import subprocess
import sys

import pytest

from tests.support.project import says
from tests.support.raw import RawBridge, body, line
from verdictd.daemon.host.home import VERDICTD


@pytest.fixture
def bridge(project):
    with RawBridge(project.daemon, cwd=project.repo.path) as started:
        started.shake_hands()
        yield started


def reminder(project, conversation="first", through=(), **env):
    stdin = json.dumps({"session_id": conversation, "hook_event_name": "Stop"})
    command = [*through, *VERDICTD, "hook"]
    output = subprocess.check_output(command, env=project.daemon.env | env, input=stdin, text=True)
    lines = json.loads(output).get("reason", "").splitlines()
    return "".join(each for each in lines if f" {project.name}/" in each)


def test_each_open_state_is_told_once(project, bridge):
    task_id, go = project.draft(), project.signal("go")
    project.reviewer(f"cat {go.path}\n{says('rework', 'It is wrong.')}")
    bridge.call("claim_task", task_id=task_id)
    assert "not reported" in reminder(project, through=["sh", "-c", '"$@"; true', "sh"])
    assert reminder(project) == ""
    project.repo.write({"app.txt": "two"})
    bridge.call("submit_report", task_id=task_id, report="Done.")
    assert "in review" in reminder(project)
    go.send()
    project.wait(task_id)
    assert "was returned" in reminder(project)


def test_it_is_silent_about_what_is_not_this_agents_to_finish(project, bridge):
    project.take()
    handed_back, retaken, given_up, own = (project.draft() for _ in range(4))
    for task_id in (handed_back, retaken, given_up):
        bridge.call("claim_task", task_id=task_id)
    for task_id in (handed_back, retaken):
        bridge.call("release_task", task_id=task_id)
    project.take(retaken)
    bridge.call("mark_failed", task_id=given_up, reason="No.")
    claim = {"name": "claim_task", "arguments": {"task_id": own}, "_meta": {"sessionId": "second"}}
    assert body(bridge.exchange(line(1, "tools/call", claim)))["status"] == "DELEGATED"

    assert reminder(project) == ""
    inner_agent = [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])"]
    assert reminder(project, "second", through=inner_agent) == ""
    assert reminder(project, "second", VERDICTD_SOCKET=str(project.folder / "nobody.sock")) == ""
    assert own in reminder(project, "second")
