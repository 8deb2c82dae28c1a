"""Starting, stopping and being killed."""

import json
import os
import pty
import signal
import stat
import subprocess
import sys

import psutil
import pytest

from tests.support.daemon import TestDaemon
from tests.support.processes import ORPHANED, has_ended
from tests.support.project import Project, refused, says
from tests.support.raw import INITIALIZE, RawBridge, body, line, tool_line
from verdictd.daemon.home import SetupError
from verdictd.daemon.scratch import VERDICTD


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


def test_the_log_has_each_step_and_no_secret(project):
    task_id = project.draft()
    lease_id = project.agent.call("claim_task", task_id=task_id)["lease_id"]
    project.report(task_id, report="a private report", lease_id=lease_id)
    for wrong in (task_id, lease_id):
        with pytest.raises(Exception, match=r"judge|no task"):
            project.agent.call("accept", task_id=wrong)
    project.wait(task_id)
    entries = [entry for entry in project.daemon.log_entries() if entry.get("task_id") == task_id]
    assert [entry["status"] for entry in entries if entry["event"] == "transition"] == [
        "DELEGATED",
        "REPORTED",
        "ACCEPTED",
    ]
    assert [entry["stage"] for entry in entries if entry["event"] == "review_step"][-2:] == ["checks", "reviewer"]
    assert [entry["error"] for entry in entries if entry["event"] == "refused"] == ["self_acceptance"]
    home = project.daemon.home
    assert "a private report" not in home.log.read_text()
    stored = b"".join(path.read_bytes() for path in (home.log, *home.root.glob("journal.db*")))
    for secret in (lease_id, project.daemon.user_token, f"author of {project.name}"):
        assert secret.encode() not in stored


def test_the_log_is_rotated_under_its_own_name(tmp_path):
    code = (
        "import pathlib, structlog, sys; from verdictd.daemon import logs\n"
        "logs.configure_logs(pathlib.Path(sys.argv[1]))\n"
        "for n in range(60): structlog.get_logger().info('filler', n=n, text='x' * (logs.LOG_BYTES_MAX // 11))"
    )
    subprocess.run([sys.executable, "-P", "-c", code, tmp_path / "verdictd.log"], check=True, stderr=subprocess.DEVNULL)
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "verdictd.log",
        *(f"verdictd.log.{n}" for n in (1, 2, 3)),
    ]
    assert json.loads((tmp_path / "verdictd.log").read_text().splitlines()[-1])["n"] == 59


def test_call_prints_results_and_refusals_as_json(project):
    arguments = json.dumps({"project": project.name, "policy": {"name": "Mine"}})
    as_agent = project.daemon.cli("call", "set_policy", arguments)
    assert (as_agent.returncode, json.loads(as_agent.stdout)["error"]) == (1, "forbidden")
    as_person = project.daemon.cli("call", "set_policy", "-", input=arguments, as_person=True)
    assert (as_person.returncode, json.loads(as_person.stdout)["written"]) == (0, f"project:{project.name}")
    assert "not JSON" in project.daemon.cli("call", "list_tasks", "{oops").stderr


@pytest.mark.parametrize(("parent", "answer"), [("shell", b"unknown_project"), ("claude", b"forbidden")])
def test_the_cli_is_the_person_only_on_a_terminal_that_no_agent_owns(daemon, tmp_path, parent, answer):
    (tmp_path / parent).write_text('"$@"; true')
    arguments = ["call", "set_policy", '{"project": "none", "policy": {}}']
    ours, theirs = pty.openpty()
    command = [*ORPHANED, "sh", tmp_path / parent, *VERDICTD, *arguments]
    subprocess.run(command, env=daemon.env, stdin=theirs, stdout=theirs, stderr=theirs)
    output = b""
    while b"message" not in output:
        output += os.read(ours, 4096)
    for descriptor in (ours, theirs):
        os.close(descriptor)
    assert answer in output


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


def test_a_mistyped_config_key_is_named():
    with pytest.raises(SetupError, match=r"config\.toml.*concurency"), TestDaemon(review="concurency = 1"):
        pass


def test_a_mistyped_policy_key_is_named(project):
    with refused("invalid_argument") as caught:
        project.policy(cheks=["true"])
    assert "cheks" in caught.value.message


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
