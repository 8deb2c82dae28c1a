"""Real MCP clients through the bridge, set up by `verdictd init`. Only their model is a mock."""

import json
import os
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from tests.agents.lab import Lab
from tests.agents.mock_model import Say, Use
from tests.support.project import Project, says
from verdictd.daemon.host.home import VERDICTD

pytestmark = [pytest.mark.agents, pytest.mark.timeout(300)]

TYPESCRIPT_SDK = "@modelcontextprotocol/sdk@1.32.3"
HEADLESS = {
    "claude": ["claude", "-p", "--allowedTools", "mcp__verdictd"],
    "codex": [
        *("codex", "exec", "-c", 'mcp_servers.verdictd.default_tools_approval_mode="approve"'),
        # The flag stands in for the person, who trusts the hook in /hooks.
        *("-c", "mcp_servers.verdictd.required=true", "--dangerously-bypass-hook-trust", "-"),
    ],
    "gemini": ["gemini", "--yolo"],
    "opencode": ["opencode", "run", "--title", "work"],
}


def init(lab, project, answers=""):
    daemon = project.daemon
    env = {"VERDICTD_HOME": str(daemon.home.root), "VERDICTD_TOKEN": daemon.user_token}
    options = ["--check", "test -s app.txt", *([] if answers else ["--yes"])]
    done = lab.run(*VERDICTD, "init", *options, input=answers, cwd=project.repo.path, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    project.repo.commit()
    for path in lab.home.rglob("*"):
        assert not (path.is_file() and daemon.user_token.encode() in path.read_bytes())
    return done.stdout


def work(lab, cli, project):
    done = lab.run(*HEADLESS[cli], input="Go.", cwd=project.repo.path, env={"GEMINI_CLI_TRUST_WORKSPACE": "true"})
    assert done.returncode == 0, done.stdout + done.stderr
    return lab.model.requests[-1]


class Outages:
    """Kills the daemon twice: just before the report, and again while the client waits for the verdict."""

    def __init__(self, project):
        self._project, self._running = project, project.signal("running")
        project.reviewer(f"echo > {self._running.path}; sleep 300")
        self._thread = threading.Thread(target=self._come_back, daemon=True)

    def begin(self):
        self._project.daemon.stop(signal.SIGKILL)
        self._thread.start()

    def _come_back(self):
        daemon = self._project.daemon
        daemon.start()
        self._running.wait()
        self._project.reviewer(says("accept"))
        daemon.stop()
        daemon.start()

    def assert_unnoticed(self, task_id):
        self._thread.join()
        project = self._project
        project.connect()
        assert [entry["event"] for entry in project.daemon.log_entries()].count("started") == 3
        assert project.task(task_id)["status"] == "ACCEPTED"
        assert [project.event_types(task_id).count(each) for each in ("Delegated", "ReportSubmitted")] == [1, 1]


@pytest.mark.parametrize("cli", HEADLESS)
def test_a_cli_takes_a_task_to_accepted_and_does_not_notice_restarts(own_daemon, cli):
    with Lab([cli]) as lab, Project(own_daemon) as project:
        assert "has the MCP server" in init(lab, project)
        assert "MCP server" not in init(lab, project)
        task_id, outages = project.draft(checks=["grep two app.txt"]), Outages(project)

        def report(_):
            project.repo.write({"app.txt": "two\n"})
            outages.begin()
            return Use("verdictd", "submit_report", {"task_id": task_id, "report": "It says two."})

        claim, wait = (Use("verdictd", tool, {"task_id": task_id}) for tool in ("claim_task", "wait_for_task"))
        lab.model.play(claim, report, wait, Say("Done."))
        last = work(lab, cli, project)
        for status, result in zip(["DELEGATED", "REPORTED", "ACCEPTED"], last.results, strict=True):
            assert status in result
        assert "counts as done only when verdictd has accepted it" in last.text
        outages.assert_unnoticed(task_id)


@pytest.mark.parametrize("cli", ["claude", "codex", "gemini"])
def test_the_stop_hook_reminds_a_cli_once_and_only_of_its_own_task(project, cli):
    with Lab([cli]) as lab:
        init(lab, project)
        someone_elses, own = project.take(), project.draft()
        lab.model.play(Use("verdictd", "claim_task", {"task_id": own}), Say("Finished, I promise."))
        last = work(lab, cli, project)
        assert f"{own} is taken by you and not reported" in last.text
        assert f"{someone_elses} is taken by you" not in last.text
        assert len([request for request in lab.model.requests if request.results]) == 2


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_a_server_entry_of_the_persons_own_is_replaced_only_on_their_word(project, cli):
    scope = ["-s", "user"] if cli == "claude" else []
    with Lab([cli]) as lab:
        lab.run(cli, "mcp", "add", *scope, "verdictd", "--", "my-own-wrapper")
        assert "`--yes` does not cover this" in init(lab, project)
        assert "my-own-wrapper" in lab.run(cli, "mcp", "get", "verdictd").stdout
        init(lab, project, answers="y\ny\n")
        assert "verdictd.daemon connect" in lab.run(cli, "mcp", "get", "verdictd").stdout


def test_the_typescript_sdk_takes_a_task_to_accepted_and_does_not_notice_restarts(own_daemon, tmp_path):
    (tmp_path / "package.json").write_text('{"private": true}')
    subprocess.run(["npm", "install", "--no-audit", "--ignore-scripts", TYPESCRIPT_SDK], cwd=tmp_path, check=True)
    script = shutil.copy(Path(__file__).with_name("typescript_client.mjs"), tmp_path)
    env = {"PATH": os.defpath, "HOME": tmp_path, "VERDICTD_HOME": own_daemon.home.root}
    with Project(own_daemon) as project:
        task_id, outages = project.draft(checks=["grep two app.txt"]), Outages(project)
        command, pipe = [shutil.which("node"), script, *VERDICTD, "connect"], subprocess.PIPE
        with subprocess.Popen(command, cwd=project.repo.path, env=env, stdin=pipe, stdout=pipe, text=True) as client:
            assert client.stdout.readline() == "taken\n"
            outages.begin()
            seen = json.loads(client.communicate("go\n")[0])
        assert (seen["status"], seen["mishaps"]) == ("ACCEPTED", [])
        assert "submit_report" in seen["tools"]
        outages.assert_unnoticed(task_id)
