"""Starting, stopping and being killed."""

import json
import signal
import stat

import psutil
import pytest

from tests.support.processes import has_ended
from tests.support.project import Project, says
from tests.support.raw import INITIALIZE, RawBridge, body, line, tool_line


def test_the_home_is_private(daemon):
    home = daemon.home
    assert [stat.S_IMODE(path.stat().st_mode) for path in (home.root, home.user_token, home.journal)] == [
        0o700,
        0o600,
        0o600,
    ]


def test_a_second_daemon_leaves_the_first_alone(daemon, tmp_path):
    elsewhere = {"VERDICTD_HOME": str(tmp_path), "VERDICTD_SOCKET": str(daemon.home.socket)}
    for env in ({}, elsewhere):
        second = daemon.cli("serve", env=env)
        assert (second.returncode, "Stop it first" in second.stderr) == (1, True)
        assert daemon.cli("call", "list_projects").returncode == 0


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_review_resumes_after_a_stop_and_its_first_reviewer_is_gone(own_daemon, how):
    with Project(own_daemon) as project:
        running = project.signal("running")
        project.reviewer(f"setsid sleep 300 & echo $! > {running.path}; wait")
        held, reviewed = project.take(), project.take()
        project.report(reviewed, paths=["app.txt"])
        escaped = psutil.Process(int(running.wait()))
        first_run = list(own_daemon.home.runs.iterdir())
        assert own_daemon.stop(how) == (0 if how is signal.SIGTERM else -how)
        assert own_daemon.home.socket.exists() == (how is signal.SIGKILL)
        if how is signal.SIGTERM:
            assert own_daemon.log_entries()[-1]["event"] == "stopped"
        project.reviewer(says("accept"))
        own_daemon.start()
        project.connect()
        task = project.wait(reviewed)
        assert (task["status"], task["returns"]) == ("ACCEPTED", 0)
        assert project.task(held)["claimed_by"] == "author"
        assert has_ended(escaped)
        assert first_run and not any(folder.exists() for folder in first_run)


def test_call_prints_results_and_refusals_as_json(project):
    arguments = json.dumps({"project": project.name, "policy": {"name": "Mine"}})
    as_agent = project.daemon.cli("call", "set_policy", arguments)
    assert (as_agent.returncode, json.loads(as_agent.stdout)["error"]) == (1, "forbidden")
    as_person = project.daemon.cli("call", "set_policy", "-", input=arguments, as_person=True)
    assert (as_person.returncode, json.loads(as_person.stdout)["written"]) == (0, f"project:{project.name}")
    assert "not JSON" in project.daemon.cli("call", "list_tasks", "{oops").stderr


def test_a_socket_path_that_is_too_long_gets_the_same_remedy_on_both_sides(daemon, tmp_path):
    env = {"VERDICTD_HOME": str(tmp_path / ("x" * 110))}
    for arguments in (["serve"], ["connect"], ["call", "list_tasks"]):
        done = daemon.cli(*arguments, env=env)
        assert (done.returncode, "Set VERDICTD_SOCKET to a shorter path" in done.stderr) == (1, True)


def test_without_a_daemon_each_client_says_how_to_start_one(daemon):
    env = {"VERDICTD_SOCKET": str(daemon.folder / "nobody.sock")}
    assert "verdictd serve" in daemon.cli("call", "list_tasks", env=env).stderr
    bridge = daemon.cli("connect", env=env, input=line(0, "initialize", INITIALIZE).decode())
    assert "verdictd serve" in json.loads(bridge.stdout)["error"]["message"]


def test_a_wait_through_the_bridge_outlasts_a_restart(own_daemon):
    with Project(own_daemon) as project, RawBridge(own_daemon) as client:
        task_id = project.take()
        client.shake_hands()
        client.send(tool_line(2, "wait_for_task", task_id=task_id))
        client.call("list_projects")  # So the wait has begun.
        assert own_daemon.stop() == 0
        own_daemon.start()
        project.connect()
        project.person.call("mark_failed", task_id=task_id, reason="not needed")
        assert body(client.read())["status"] == "FAILED"
