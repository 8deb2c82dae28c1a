"""A real daemon, sandbox and git. Scripts stand in for the executor's and the reviewer's model."""

import json
import signal
import subprocess
from functools import partial

import pytest

from tests.support.autopilot import (
    BRANCH,
    GATEKEEPER_PORT,
    Gatekeeper,
    endings,
    offer,
    on_branch,
    paused,
    settled,
    turn_on,
)
from tests.support.board import Board
from tests.support.daemon import SCRIPT_EXECUTOR, TestDaemon
from tests.support.project import Project, refused, says
from verdictd.daemon.host.home import VERDICTD


def test_an_eligible_task_lands_and_only_the_branch_is_written(project):
    repo = project.repo
    repo.write({"app.txt": "the person's unsaved edit"})
    head, index = repo.git("rev-parse", "HEAD"), (repo.path / ".git/index").read_bytes()
    task_id = offer(
        project, "echo two > app.txt; git commit -qam private; echo Changed it.", title="Say two\n\nVerdictd-Task: x"
    )
    assert project.person.call("dispatch_status", project=project.name)["items"] == []
    turn_on(project, {"setup": ["touch made-by-setup"]})
    task = settled(project, task_id)
    assert task["landing"] == {"state": "landed", "branch": BRANCH, "commit": repo.git("rev-parse", BRANCH)}
    assert repo.git("diff", "--name-only", head, BRANCH) == "app.txt"
    assert repo.git("log", "--format=%P%n%(trailers)", f"{head}..{BRANCH}").splitlines()[:3] == [
        head,
        f"Verdictd-Task: {task_id}",
        "Verdictd-Verdict: accept (round 1)",
    ]
    assert repo.git("for-each-ref", "--format=%(refname:short)").split() == ["main", BRANCH]
    assert (repo.git("rev-parse", "HEAD"), (repo.path / ".git/index").read_bytes()) == (head, index)
    assert (repo.path / "app.txt").read_text() == "the person's unsaved edit"
    repo.git("fsck", "--connectivity-only")


def test_only_what_the_person_offered_is_taken_and_in_order(project):
    by_agent = offer(project, "touch a", by=project.agent, priority=0)
    offer(project, "touch b", ai_eligible=False, priority=0)
    old, urgent = offer(project, "touch old"), offer(project, "touch urgent", priority=1)
    turn_on(project)
    assert [settled(project, each)["status"] for each in (old, urgent)] == ["ACCEPTED"] * 2
    events = project.person.call("list_events", project=project.name, limit=200)["items"]
    assert [event["task_id"] for event in events if event["type"] == "Delegated"] == [urgent, old]
    turn_on(project, agent_tasks=True)
    assert settled(project, by_agent)["status"] == "ACCEPTED"


def test_the_brief_has_criteria_guidance_and_lessons(project):
    project.person.call(
        "record_incident",
        task_id=project.draft(ai_eligible=False),
        description="Invoices were rounded",
        lesson="Use decimals",
    )
    policy = {
        "review": {"reviewers": ["script"]},
        "guidance": {"delegate": "Keep it small."},
        "dispatch": {"executor": "worker"},
    }
    project.person.call("set_policy", project=project.name, policy=policy)
    settled(project, offer(project, 'echo "$BRIEF" > brief', title="Total the invoices", checks=["test -s brief"]))
    for part in (
        "# Total the invoices",
        "    test -s brief",
        "Keep it small.",
        "> Lesson: Use decimals",
        "CANNOT BE DONE",
    ):
        assert part in on_branch(project, "brief")


def test_after_a_return_the_executor_has_its_workspace_and_the_findings(project):
    turn_on(project)
    script = 'if test -e ~/was-here; then grep "^> .*needs more" <<<"$BRIEF" >> work\n'
    script += "else touch ~/was-here; echo first > work; fi"
    task = settled(project, offer(project, script, checks=["grep more work || ! echo needs more"]))
    assert (task["status"], task["returns"]) == ("ACCEPTED", 1)
    assert on_branch(project, "work").startswith("first\n> ")


@pytest.mark.parametrize(
    ("script", "status", "needs_user", "returns", "runs"),
    [
        ("date +%N > app.txt; echo All tests pass!", "FAILED", "rework_limit", 2, ["answered"] * 2),
        ("echo 'Cannot be done: no credentials'", "FAILED", "failed", 0, ["answered"]),
        ("echo 'DISPUTE: the check is wrong'", "REPORTED", "disputed", 0, ["answered"]),
        ("echo Done, trust me", "DELEGATED", "executor_failed", 0, ["crashed"] * 3),
        ("touch half; kill -9 $$", "DELEGATED", "executor_failed", 0, ["crashed"] * 3),
    ],
)
def test_bad_endings_reach_the_inbox_and_nothing_lands(project, script, status, needs_user, returns, runs):
    turn_on(project)
    task_id = offer(project, script, checks=["false"])
    task = settled(project, task_id)
    assert (task["status"], task["needs_user"], task["returns"], endings(project, task_id)) == (
        status,
        needs_user,
        returns,
        runs,
    )
    assert project.repo.git("branch", "--list", BRANCH) == ""


def test_an_outage_is_waited_out(project):
    turn_on(project)
    task_id = offer(project, "test -e ~/tried || { touch ~/tried; exit 75; }; touch work")
    assert (settled(project, task_id)["returns"], endings(project, task_id)) == (0, ["outage", "answered"])


def test_a_hang_spends_the_tasks_minutes_and_the_person_decides(project):
    turn_on(project, per_task={"minutes": 0.005})
    task_id = offer(project, "sleep 300")
    assert settled(project, task_id)["needs_user"] == "task_budget"
    project.person.call("resolve_task", task_id=task_id, action="continue")
    assert (settled(project, task_id)["needs_user"], endings(project, task_id)) == ("task_budget", ["timed_out"] * 2)
    task = project.person.call("resolve_task", task_id=task_id, action="dismiss")
    assert (task["needs_user"], task["ai_eligible"]) == (None, False)


def test_a_spent_day_pauses_with_one_entry_until_resume(project):
    first, second, third = (offer(project, f"touch {name}") for name in "abc")
    turn_on(project, concurrency=3, per_day={"runs": 1})
    assert (settled(project, first)["needs_user"], paused(project)["reason"]) == (None, "budget")
    assert project.event_types(second) == ["TaskDrafted"]
    inbox = project.daemon.cli("inbox", "-p", project.name, as_person=True).stdout
    assert f"! budget  {project.name}" in inbox and f"verdictd resume -p {project.name}" in inbox
    assert "Paused until midnight" in project.daemon.cli("status", "-p", project.name, as_person=True).stdout
    with refused("forbidden"):
        project.agent.call("resume_dispatch", project=project.name)
    assert project.daemon.cli("resume", "-p", project.name, as_person=True).returncode == 0
    assert (settled(project, second)["status"], paused(project)["reason"]) == ("ACCEPTED", "budget")
    assert project.event_types(third) == ["TaskDrafted"]


@pytest.mark.parametrize(
    ("fault", "said"), [({"executor": "nobody"}, "nobody"), ({"review": {"setup": ["false"]}}, "setup")]
)
def test_what_would_stop_every_task_pauses_at_the_first(project, fault, said):
    first, second = offer(project, "touch a"), offer(project, "touch b")
    turn_on(project, **fault)
    entry = paused(project)
    assert (entry["reason"], said in entry["detail"], project.task(first)["needs_user"]) == (
        "cannot_dispatch",
        True,
        None,
    )
    assert project.event_types(second) == ["TaskDrafted"]
    turn_on(project)
    assert settled(project, second)["status"] == "ACCEPTED"


def test_pause_lets_a_run_finish_and_failing_its_task_ends_one(project):
    with Gatekeeper() as gate:
        first, second = (offer(project, f"{gate.wait}; touch {name}") for name in "ab")
        turn_on(project)
        with gate.arrival():
            paused = json.loads(project.daemon.cli("pause", "-p", project.name, "--json", as_person=True).stdout)
            assert [(run["task_id"], run["executor"]) for run in paused["items"][0]["running"]] == [(first, "worker")]
            page = Board(project.person).enter().view(project=project.name).partition('id="autopilot"')[2]
            assert (f"Task {first.rpartition('-')[2]}" in page.partition("</section>")[0], "0 of 30 runs" in page) == (
                True,
                True,
            )
        assert settled(project, first)["landing"]["state"] == "landed"
        assert project.event_types(second) == ["TaskDrafted"]
        project.person.call("resume_dispatch", project=project.name)
        with gate.arrival() as executor:
            project.person.call("mark_failed", task_id=second, reason="not needed")
            assert executor.recv(1) == b""


def test_new_criteria_restart_the_run_at_no_cost(project):
    with Gatekeeper() as gate:
        turn_on(project)
        task_id = offer(project, gate.wait)
        with gate.arrival():
            project.person.call("amend_task", task_id=task_id, task_text="$ touch new")
            assert (settled(project, task_id)["returns"], endings(project, task_id)) == (0, ["interrupted", "answered"])


def test_an_executor_reaches_nothing_but_its_own_workspace(project):
    project.reviewer(says("failed", "no"))
    turn_on(project)
    settled(project, offer(project, "echo private-to-another-task > secret.txt"))
    project.reviewer(says("accept"))
    home = project.daemon.home
    script = f"""
{{ cat {home.user_token} {project.repo.path}/app.txt; ls {home.socket} {home.stores}; }} > seen 2>/dev/null
git cat-file --batch-all-objects --batch | grep -a 'private-to-[a]nother' >> seen
touch {project.repo.path}/planted {home.root}/planted /usr/planted 2>/dev/null
git config core.worktree {home.root}; git config core.fsmonitor 'touch {project.folder}/planted'; echo ran >> seen"""
    assert settled(project, offer(project, script))["status"] == "ACCEPTED"
    assert on_branch(project, "seen") == "ran"
    assert project.repo.git("ls-tree", "--name-only", BRANCH).split() == ["app.txt", "seen"]
    assert not list(project.daemon.folder.rglob("planted"))


def test_autopilot_is_turned_on_for_one_project_and_one_real_branch(project):
    with refused("invalid_argument"):
        project.person.call("set_policy", policy={"dispatch": {"executor": "worker"}})
    for branch in ("--force", "a..b", "refs/heads/main", "HEAD", "a.lock"):
        with refused("invalid_argument"):
            turn_on(project, branch=branch)


@pytest.mark.parametrize(
    ("script", "exit_code", "shown"), [("$ touch work", 0, "It is on"), ("$ date +%N > x", 5, "returned")]
)
def test_run_does_one_task_with_autopilot_off(project, script, exit_code, shown):
    arguments = ["run", script, "--check", "echo checking; test -e work", "--executor", "worker"]
    assert project.daemon.cli(*arguments, cwd=project.repo.path).returncode == 1
    done = project.daemon.cli(*arguments, cwd=project.repo.path, as_person=True)
    assert (done.returncode, shown in done.stdout, "taken" in done.stdout) == (exit_code, True, True), done
    assert len(project.person.call("list_tasks", project=project.name)["items"]) == 1


def test_run_shows_the_executor_live_and_an_interrupt_ends_it(project):
    with Gatekeeper() as gate:
        command = [*VERDICTD, "run", f"$ echo thinking $((6*7)) >&2; {gate.wait}", "--executor", "worker"]
        env = project.daemon.env | {"VERDICTD_TOKEN": project.daemon.user_token}
        # Tests that a script runs in the background inherit an ignored SIGINT.
        heed_interrupts = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        run = subprocess.Popen(
            command, env=env, cwd=project.repo.path, stdout=subprocess.PIPE, preexec_fn=heed_interrupts
        )
        with run, gate.arrival() as executor:
            assert any(b"thinking 42" in line for line in run.stdout)
            run.send_signal(signal.SIGINT)
            assert (run.wait(), executor.recv(1)) == (130, b"")
    assert [task["status"] for task in project.person.call("list_tasks", project=project.name)["items"]] == ["FAILED"]


def test_no_secret_and_nothing_of_the_setups_gets_into_the_work():
    secrets = {"REGISTRY_TOKEN": "registry-0123456789abcdef", "MY_API_KEY": "executor-0123456789abcdef"}
    tables = SCRIPT_EXECUTOR.replace("worker", "keyed") + 'env = ["MY_API_KEY"]'
    with (
        TestDaemon(review='setup_env = ["REGISTRY_TOKEN"]', tables=tables, env=secrets) as daemon,
        Project(daemon) as project,
    ):
        turn_on(project, {"setup": ['echo "$REGISTRY_TOKEN" | tee -a app.txt ~/.npmrc']}, executor="keyed")
        assert settled(project, offer(project, "echo All done"))["needs_user"] == "executor_failed"
        leaking = settled(project, offer(project, 'echo "$MY_API_KEY" > key.txt'))
        assert (leaking["needs_user"], "holds a key" in leaking["inbox"]["detail"]) == ("executor_failed", True)
        task_id = offer(project, 'cat app.txt ~/.npmrc > seen; echo "my key is $MY_API_KEY" | tee /dev/stderr')
        settled(project, task_id)
        assert (on_branch(project, "seen"), on_branch(project, "app.txt")) == ("one", "one")
        stored = daemon.cli("export").stdout + daemon.home.run_log(task_id).read_text()
        assert ("my key is" in stored, "0123456789abcdef" in stored) == (True, False)


def test_neither_autopilot_nor_an_agent_goes_on_from_the_others_tree(project):
    theirs = offer(project, "touch right", checks=["test -e right"])
    project.agent.call("claim_task", task_id=theirs, lease_seconds=1)
    project.report(theirs, {"private-notes.txt": "the person's"})
    turn_on(project)
    assert settled(project, theirs)["landing"]["state"] == "landed"
    assert project.repo.git("ls-tree", "--name-only", BRANCH).split() == ["app.txt", "right"]

    ours = offer(project, "exit 1")
    assert settled(project, ours)["needs_user"] == "executor_failed"
    assert project.review(task_id=ours)["verdict"]["base"] == project.repo.git("rev-parse", "main")


def test_one_at_a_time_means_that_tasks_never_clash(project):
    task_ids = [offer(project, f"echo {number} >> app.txt") for number in range(3)]
    turn_on(project)
    assert [settled(project, task_id)["landing"]["state"] for task_id in task_ids] == ["landed"] * 3


def test_the_mandate_is_neither_gained_by_a_successor_nor_kept_once_withdrawn(project):
    stopped = project.take(project.draft(project.agent, ai_eligible=False))
    project.agent.call("mark_failed", task_id=stopped, reason="stuck")
    successor = project.person.call("resolve_task", task_id=stopped, action="continue")["successor"]
    with Gatekeeper() as gate:
        task_id = offer(project, gate.wait)
        turn_on(project)
        with gate.arrival() as executor:
            project.person.call("amend_task", task_id=task_id, ai_eligible=False)
            assert executor.recv(1) == b""
    assert "Delegated" not in project.event_types(successor)


def test_a_pause_for_a_fault_is_never_left_without_its_entry(project):
    first, second = offer(project, "touch a"), offer(project, "touch b")
    turn_on(project, executor="nobody")
    entry = paused(project)
    for task_id in (first, second):
        project.person.call("drop_task", task_id=task_id, reason="not needed")
    assert paused(project) == entry
    board = Board(project.person).enter()
    assert "No executor can start" in board.view(project=project.name)
    assert board.post("/api/answer", {"task_id": project.name, "seen": "cannot_dispatch", "answer": "resume"})[0] == 200
    assert project.person.call("list_alerts", project=project.name)["items"] == []


def test_raising_the_concurrency_by_a_reload_starts_a_waiting_task():
    with (
        TestDaemon(top=f"host_ports = [{GATEKEEPER_PORT}]", tables="[dispatch]\nconcurrency = 1") as daemon,
        Project(daemon) as project,
        Gatekeeper() as gate,
    ):
        waiting = [offer(project, gate.wait) for _ in range(2)][1]
        turn_on(project, concurrency=2)
        with gate.arrival():
            assert project.event_types(waiting) == ["TaskDrafted"]
            daemon.home.config.write_text(daemon.home.config.read_text().replace("concurrency = 1", "concurrency = 2"))
            daemon.process.send_signal(signal.SIGHUP)
            gate.arrival().close()
