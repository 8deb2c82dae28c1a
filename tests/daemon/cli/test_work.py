"""Giving, doing and judging work from the command line."""

import json
import re
import shlex
import subprocess
import sys
from datetime import datetime

import pytest

from tests.support.project import says
from verdictd.daemon.cli.root import cli
from verdictd.daemon.host.home import VERDICTD
from verdictd.daemon.mcp.toolbox import all_tools
from verdictd.daemon.wording.steps import command_for
from verdictd.protocol.inbox import ENTRIES


def lease_hours(task):
    expires, claimed = (datetime.fromisoformat(task[name]) for name in ("claim_expires_at", "claimed_at"))
    return (expires - claimed).total_seconds() / 3600


def test_a_task_goes_from_add_to_accepted_under_its_slug(project, person, agent):
    person('add "Fix the café login!" "It must say two." --ai -c "grep -q two app.txt"')
    assert "It must say two." in agent("claim")
    project.repo.write({"app.txt": "three\n"})
    assert "returned" in agent('report fix-the-cafe-login "Done." --wait', exits=3)
    assert "✗ grep -q two app.txt" in person("show fix-the-cafe-login")
    retaken = agent.json("claim fix-the-cafe-login")
    assert (lease_hours(retaken), retaken["verdict"]["verdict"]) == (1, "rework")
    assert "from 1s to 7d" in agent("renew fix-the-cafe-login --for 8d", exits=2)
    project.repo.write({"app.txt": "two\n"})
    assert "✓ accepted: verified" in agent('report fix-the-cafe-login "Now it does." --wait')
    shown = person("show fix-the-cafe-login --diff")
    for part in ("Now it does.", "✓ grep -q two app.txt", "I read it", "Timeline", "\n-one\n+two\n"):
        assert part in shown
    assert "✗" not in shown
    assert "✗" in person("show fix-the-cafe-login --full")


def test_an_agent_in_a_shell_reports_what_it_claimed_and_another_needs_the_lease_id(project):
    def run(*arguments, **options):
        return project.daemon.cli(*arguments, cwd=project.repo.path, **options)

    project.draft()
    lease_id = re.search(r"--lease-id (\w+)", run("claim", "t1").stdout)[1]
    assert run("renew", "t1", "--for", "2h").returncode == 0
    project.repo.write({"app.txt": "two\n"})
    stranger = {"VERDICTD_SESSION": "another agent"}
    assert "not the latest holder" in run("report", "t1", "Mine!", env=stranger).stderr
    assert run("report", "t1", "-f", "-", "--lease-id", lease_id, "--wait", env=stranger, input="Done.").returncode == 0


def test_a_script_is_one_holder_after_the_leader_of_its_session_has_ended(project):
    task_id = project.draft()
    verdictd = shlex.join(VERDICTD)
    script = f"exec 3<&0; (read go <&3; {verdictd} claim t1 && {verdictd} renew t1 --for 2h; true) &"
    options = {"env": project.daemon.env, "cwd": project.repo.path, "start_new_session": True}
    with subprocess.Popen(["sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options) as leader:
        leader.wait()
        leader.communicate(b"go\n")
    assert round(lease_hours(project.task(task_id))) == 2


def test_an_agent_cli_is_one_holder_across_its_shells_and_another_run_of_it_is_not(project):
    def run_agent(*lines):
        """A stand-in that only has an agent CLI's name. Like the real ones, it starts a session for each command."""
        steps = [[*VERDICTD, *line.split(), "--json"] for line in lines]
        script = project.folder / "codex.py"
        script.write_text(f"import subprocess\nfor step in {steps}: subprocess.run(step, start_new_session=True)")
        return subprocess.check_output(
            [sys.executable, script], env=project.daemon.env, cwd=project.repo.path, text=True
        )

    own, other = project.draft(), project.draft()
    project.repo.write({"app.txt": "two\n"})
    run_agent("claim t1", "report t1 Done", "claim t2")
    assert (project.wait(own)["status"], project.task(other)["claimed_by"]) == ("ACCEPTED", "codex")
    assert json.loads(run_agent("report t2 Mine"))["error"] == "lease_held"


def test_the_person_holds_for_a_day_and_their_own_work_never_shows_as_verified(project, person):
    project.policy(reviewers=["human"])
    person('add "By hand"')
    assert lease_hours(person.json("claim by-hand")) == 24
    project.repo.write({"app.txt": "two\n"})
    person('report by-hand "Did it." --wait', exits=4)
    assert "--done-by-user" in person("accept by-hand", exits=1)
    person("accept by-hand --done-by-user")
    for shown in (person("wait by-hand", exits=7), person("list"), person("show by-hand"), person("log")):
        assert "not reviewed" in shown
        assert not re.search("✓|accepted|verified", shown)
    status, total = person.json("status"), person.json("stats")["total"]
    assert (status["counts"]["verified"], status["counts"]["unreviewed"]) == (0, 1)
    assert status["work_tree"] == {"task_id": None}
    assert (total["accepted"], total["unreviewed"], total["first_pass_rate"]) == (0, 1, None)


def test_the_inbox_gives_commands_that_answer_it(project, person):
    project.policy(reviewers=["human"])
    project.review()
    assert "verdictd accept t1" in person("inbox --here")
    person('rework t1 "Not yet"')
    project.review(task_id=person.json("show t1")["task"]["task_id"])
    person('rework t1 "Still not"')
    assert 'verdictd resolve t1 continue "COMMENT"' in person("inbox --here")
    person("wait t1", exits=5)
    project.policy()
    assert "t1-2" in person("resolve t1 recheck")
    person("wait t1-2")
    assert person("inbox --here") == "Nothing needs you.\n"


def test_retry_accept_fail_drop_release_and_link(project, person, agent):
    project.reviewer("echo nonsense")
    project.review()
    assert person.json("retry t1")["needs_user"] is None
    person("wait t1", exits=4)
    assert "verdictd login" in agent("retry t1", exits=1)
    assert person.json('accept t1 "I ran it"')["evidence"] == "I ran it"
    project.draft(), project.draft()
    person("link t2 blocks t3")
    assert agent.json("claim t3", exits=1)["error"] == "blocked"
    agent("claim t2")
    person("wait t2 --timeout 0", exits=6)
    assert agent.json("release t2")["claimed_by"] is None
    agent("claim t2")
    assert agent.json('fail t2 "Cannot"')["needs_user"] == "failed"
    assert "verdictd resolve" not in agent("show t2")
    assert person.json("drop t3")["status"] == "DROPPED"


def test_amend_changes_only_what_it_is_told(project, person, monkeypatch):
    project.draft(checks=["true"])
    monkeypatch.setenv("VISUAL", 'sh -c \'echo " Twice." >> "$0"\'')
    person("amend t1 --edit --no-ai --priority 0")
    task = person.json("show t1")["task"]
    assert task["task_text"].split() == ["Make", "it", "so.", "Twice."]
    assert (task["title"], task["checks"], task["ai_eligible"], task["priority"]) == ("Task t1", ["true"], False, 0)
    person("amend t1 --no-checks")
    assert person.json("show t1")["task"]["checks"] == []
    assert "Say what to change" in person("amend t1", exits=2)


def test_adding_a_title_twice_keeps_both_tasks(person):
    ids = [person.json("add", title)["task_id"] for title in ("Same", "Same", "Починить", "Проверить")]
    assert [task_id.split("-", 3)[3] for task_id in ids] == ["same", "same-2", "task", "task-2"]


def test_a_slug_stands_for_one_task_or_is_refused(project, person, monkeypatch, tmp_path):
    old, new = (project.draft(task_id=f"{project.name}/2026-01-0{day}-twin", slug=None) for day in (1, 2))
    refusal = person("drop twin", exits=1)
    assert old in refusal and new in refusal
    person("drop 2026-01-01-twin")
    assert person.json("show twin")["task"]["task_id"] == new
    assert "To see the ids, run `verdictd list`" in person("show nothing", exits=1)
    project.repo.git("worktree", "add", "-q", tmp_path / "linked")
    monkeypatch.chdir(tmp_path / "linked")
    assert person.json("status")["project"] == project.name
    monkeypatch.chdir(tmp_path)
    assert "verdictd init" in person("add Lost", exits=1)
    assert person.json(f"show {project.name}/twin")["task"]["task_id"] == new


def test_stats_count_first_passes_and_returns_by_executor(project, person):
    project.review()
    project.reviewer(says("rework", "wrong"))
    returned = project.review()["task_id"]
    project.reviewer(says("accept"))
    project.review(task_id=returned)
    project.agent.call("mark_failed", task_id=project.take(), reason="No.")
    project.take()
    [inline] = person.json("stats")["executors"]
    assert inline.pop("mean_verdict_s") > 0
    wanted = {"executor": "inline", "accepted": 2, "first_pass": 1, "returns": 1, "failed": 1, "unreviewed": 0}
    assert inline == wanted | {"first_pass_rate": 0.3333}
    used = {"project": project.name, "role": "executor", "source": "headless", "total_tokens": 1200, "cost_usd": 0.5}
    project.agent.call("log_usage", task_id=returned, **used)
    assert "inline\t2\t33%\t1\t1\t0" in person("stats")
    assert "1,200 tokens, $0.50" in person("stats")
    assert "1,200 tokens, $0.50" in person("show t2")


@pytest.mark.parametrize("reason", [reason for reason in ENTRIES if ENTRIES[reason][1]])
def test_every_inbox_answer_is_a_command_that_parses(reason):
    for action in ENTRIES[reason][1]:
        name, *arguments = shlex.split(command_for(action.step, task="a name", seen="--round 1"))
        cli.get_command(None, name).make_context(name, arguments)


def test_refusals_name_commands_and_not_tools(project, person, agent):
    project.take()
    project.draft()
    lines = ["report t2 Done", "accept t1", "retry t1", "resolve t1 dismiss", "renew t2", "drop t1", "list -p none"]
    for line in lines:
        for shell in (person, agent):
            message = shell(line, exits=1)
            assert not [tool for tool in all_tools() if "_" in tool and tool in message], message
