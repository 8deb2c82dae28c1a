"""The person's subscription login beside runs of the real CLIs. The vendor is a mock whose refresh tokens work once."""

import json
import signal
import threading
import time

import pytest

from tests.agents.lab import ExecutorsDaemon, LabDaemon, each_cli
from tests.agents.mock_model import Hang, Say
from tests.agents.steps import READ, rules, shell
from tests.support.autopilot import on_branch, settled, turn_on
from tests.support.project import Project

pytestmark = pytest.mark.agents

NEARLY_OVER_S, HOURS_S = 60, 8 * 3600
EDIT = shell("claude", "echo two > app.txt")
LOGIN = ".claude/.credentials.json"


def persons_own_claude_works(lab):
    lab.model.play(Say("Hello."))
    return lab.run("claude", "-p", input="Hello?").stdout.strip() == "Hello."


def saved_login(lab):
    return json.loads((lab.home / LOGIN).read_text())["claudeAiOauth"]


def expire(lab, account):
    """The hours pass."""
    account.expires_at = int(time.time() - 1)
    lab.write(dict([account.login_file("claude")]))


def test_the_person_refreshes_while_an_executor_runs(lab):
    account = lab.subscribe("claude", HOURS_S)

    def refresh_first(_):
        if account.issued == 1:
            expire(lab, account)
            lab.run("claude", "auth", "status")
        return EDIT

    lab.model.play(refresh_first, Say("Done."))
    with ExecutorsDaemon(lab) as daemon, Project(daemon) as project:
        turn_on(project, executor="claude")
        task = settled(project, project.draft())
        assert (saved_login(lab)["refreshToken"], account.issued, account.refused) == (account.refresh, 2, [])
        assert (task["status"], task["returns"], on_branch(project, "app.txt")) == ("ACCEPTED", 0, "two")
    assert persons_own_claude_works(lab)


def test_a_run_refreshes_first_and_the_person_stays_logged_in_through_it_and_through_a_crash(lab):
    account = lab.subscribe("claude", NEARLY_OVER_S)
    lab.model.play(Hang())
    with ExecutorsDaemon(lab) as daemon, Project(daemon) as project:
        turn_on(project, executor="claude")
        project.draft()
        assert lab.model.is_hanging.wait(60)
        assert (account.issued, persons_own_claude_works(lab)) == (2, True)
        daemon.stop(signal.SIGKILL)
    assert (account.refused, saved_login(lab)["refreshToken"]) == ([], account.refresh)
    assert persons_own_claude_works(lab)


def test_a_daemon_that_is_killed_in_the_middle_of_a_refresh_loses_no_token(lab):
    account, killed = lab.subscribe("claude", NEARLY_OVER_S), threading.Event()
    with ExecutorsDaemon(lab) as daemon, Project(daemon) as project:
        turn_on(project, executor="claude")
        account.on_refresh = lambda: (daemon.stop(signal.SIGKILL), killed.set())
        project.draft()
        assert killed.wait(60)
        assert persons_own_claude_works(lab)
    assert (account.issued, account.refused, saved_login(lab)["refreshToken"]) == (2, [], account.refresh)


def test_an_executor_sees_no_refresh_token_and_its_access_token_is_hidden(lab):
    account = lab.subscribe("claude", HOURS_S)
    lab.model.play(
        shell("claude", "cat $CLAUDE_CONFIG_DIR/.credentials.json; echo two > app.txt"),
        lambda request: Say(request.results[0]),
    )
    with ExecutorsDaemon(lab) as daemon, Project(daemon) as project:
        turn_on(project, executor="claude")
        task_id = project.draft()
        settled(project, task_id)
        seen, stored = lab.model.requests[-1].text, daemon.cli("export").stdout
        assert (account.access in seen, account.refresh in seen) == (True, False)
        assert ("accessToken" in stored, account.access in stored + daemon.home.run_log(task_id).read_text()) == (
            True,
            False,
        )


@pytest.mark.parametrize("cli", ["claude", "codex", "opencode"])
def test_a_reviewers_login_is_refreshed_once_and_in_the_persons_own_file(lab, cli):
    account = lab.subscribe(cli, -1)
    lab.model.play(READ, rules("accept"))
    with LabDaemon(lab) as daemon, Project(daemon) as project:
        project.policy(reviewers=[cli])
        project.report(task_id := project.take())
        # The mock has no model behind OpenCode's subscription, so that review only gets as far as asking.
        project.wait_for_event(task_id, "ReviewMissed" if cli == "opencode" else "VerdictRecorded")
    saved = (lab.home / account.login_file(cli)[0]).read_text()
    assert (account.issued, account.refused, account.refresh in saved) == (2, [], True)


@each_cli
def test_nothing_that_an_executor_does_to_its_login_reaches_the_persons(lab, cli):
    lab.subscribe("claude", HOURS_S) if cli == "claude" else lab.write({".gemini/oauth_creds.json": {"a": "b"}})
    logins = {path: path.read_bytes() for path in lab.home.rglob("*.json")}
    names = "-name auth.json -o -name .credentials.json -o -name oauth_creds.json"
    spoil = f"for f in $(find {lab.home} {names}); do echo >> $f; echo spoilt >> app.txt; done"
    lab.model.play(shell(cli, spoil), Hang())
    with ExecutorsDaemon(lab) as daemon, Project(daemon) as project:
        turn_on(project, executor=cli)
        project.draft()
        assert lab.model.is_hanging.wait(60)
        assert [path for path in daemon.home.workspaces.rglob("app.txt") if "spoilt" in path.read_text()]
    assert {path: path.read_bytes() for path in logins} == logins
