import json
import os
import shutil
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.daemon import TestDaemon
from tests.support.project import Project, says
from verdictd.daemon.host.home import VERDICTD


@pytest.fixture(scope="module")
def source():
    """A running daemon with an accepted task, a stopped one that blocks a draft, and a held one."""
    with TestDaemon() as daemon, Project(daemon) as project:
        accepted = project.review(task_text="Строка\u2028two \x1b[2J 😀")["task_id"]
        project.reviewer(says("failed", findings="It cannot work"))
        stopped = project.review()["task_id"]
        project.agent.call("link_tasks", from_task_id=stopped, to_task_id=project.draft(), kind="blocks")
        arguments = {"task_id": project.draft(), "executor": "inline"}
        lease_id = project.agent.call("delegate", **arguments, lease_seconds=86400)["lease_id"]
        daemon.story = {"accepted": accepted, "stopped": stopped, "lease_id": lease_id, "project": project}
        yield daemon


@pytest.fixture
def exported(source, run):
    return run(source.home.root, "export")


@pytest.fixture
def restore(run, tmp_path):
    def import_text(home, text, **options):
        (tmp_path / "export.jsonl").write_bytes(text.encode())
        return run(home, "import", tmp_path / "export.jsonl", **options)

    return import_text


@pytest.fixture
def copy(exported, restore, tmp_path):
    restore(tmp_path / "copy", exported)
    return tmp_path / "copy"


def dump(home):
    with closing(sqlite3.connect(home / "journal.db")) as db:
        return sorted(db.iterdump())


def test_an_export_restores_identically_and_holds_no_secret(source, exported, copy, run):
    assert dump(copy) == dump(source.home.root)
    assert run(copy, "export") == exported
    events = [json.loads(line) for line in exported.splitlines()]
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    for secret in (source.user_token, source.story["lease_id"], "author of app", "\x1b"):
        assert secret not in exported
    assert run(copy, "export", "--since", 3).splitlines() == exported.splitlines()[3:]
    assert "ends at event" in run(copy, "export", "--since", 10**6, fails=True)
    assert "The reported work of 2 task(s)" in run(copy, "verify")


def test_a_bom_crlf_and_blank_lines_change_nothing(exported, run, restore, tmp_path):
    restore(tmp_path / "home", f"\ufeff{exported}\n".replace("\n", "\r\n"))
    assert run(tmp_path / "home", "export") == exported


def edited(**changes):
    return lambda line: json.dumps(json.loads(line) | changes).encode()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda line: line[:50].encode(), "truncated"),
        (lambda line: line.encode("utf-16"), "not UTF-8"),
        (lambda line: b"[" * 100_000, "Expected `object`"),
        (edited(seq=99), "events are missing or repeated"),
        (edited(format=99), "upgrade it"),
        (edited(at="2026-01-01T00:00:00"), "timezone"),
        (edited(type="TaskEvent"), "no event type"),
        (edited(payload={"executor": 5}), "$.executor"),
        (edited(payload={"executor": "x", "colour": 1}), "no field 'colour'"),
        (edited(type="Accepted", payload={"outcome": "accepted"}), "Accepted cannot happen to app/"),
        (edited(type="ReviewRequested", payload={}), "which is DRAFT"),
        (edited(type="TaskLinked", payload={"to_task_id": "app/x", "kind": "blocks"}), "before app/x was drafted"),
        (edited(type="ProjectRegistered", payload={"name": "../x", "root_path": "/x"}), "only a-z"),
        (edited(task_id="app/x"), "before app/x was drafted"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_imported(exported, run, tmp_path, spoil, cause):
    lines = exported.splitlines()
    index = next(index for index, line in enumerate(lines) if '"Delegated"' in line)
    (file := tmp_path / "bad.jsonl").write_bytes("\n".join([*lines[:index], ""]).encode() + spoil(lines[index]))
    said = run(tmp_path / "home", "import", file, fails=True)
    assert f"{file}, line {index + 1}: " in said and cause in said
    assert run(tmp_path / "home", "export") == ""


def test_an_import_needs_events_an_empty_home_and_no_daemon(source, exported, copy, restore, tmp_path):
    assert "holds no events" in restore(tmp_path / "home", "", fails=True)
    assert "already holds" in restore(copy, exported, fails=True)
    assert "Stop it first" in restore(source.home.root, exported, fails=True)


def test_a_killed_import_changes_nothing(exported, run, restore, tmp_path):
    event = json.loads(exported.splitlines()[0]) | {"type": "IncidentRecorded"}
    env = os.environ | {"VERDICTD_HOME": str(tmp_path)}
    with subprocess.Popen([*VERDICTD, "import", "-"], stdin=subprocess.PIPE, env=env) as process:
        # More than SQLite's cache holds, so part of it is on disk.
        for seq in range(1, 50):
            line = event | {"seq": seq, "payload": {"description": "x" * 10**6, "lesson": ""}}
            process.stdin.write(f"{json.dumps(line)}\n".encode())
        process.stdin.flush()
        process.kill()
    assert (tmp_path / "journal.db-wal").stat().st_size > 10**6
    assert run(tmp_path, "export") == ""
    restore(tmp_path, exported)


def test_follow_goes_on_as_events_are_committed(daemon, project):
    since = project.events(project.draft())[0]["seq"]
    command = [*VERDICTD, "export", "--follow", "--since", str(since - 1)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=daemon.env) as process:
        try:
            assert json.loads(process.stdout.readline())["seq"] == since
            task_id = project.draft()
            assert task_id in (json.loads(line)["task_id"] for line in process.stdout)
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        ("UPDATE tasks SET status = 'ACCEPTED' WHERE number = 2", "status is 'ACCEPTED', and the events give 'FAILED'"),
        (
            "UPDATE tasks SET state = json_set(state, '$.title', 'x')",
            "state.title is 'x', and the events give 'Task t1'",
        ),
        ("DELETE FROM links", "is missing"),
        ("INSERT INTO registry_events VALUES (999)", "seq=999 follows from no event"),
        ("DROP TRIGGER events_refuse_delete; DELETE FROM events WHERE seq = 3", "Event 3 cannot be replayed"),
        ("DROP TRIGGER events_refuse_update; UPDATE events SET payload = '{' WHERE seq = 4", "Event 4 cannot be"),
        (
            "PRAGMA writable_schema = ON; UPDATE sqlite_master SET sql = replace(sql, '(project)', '(via)') "
            "WHERE name = 'events_by_project'",
            "is damaged: row 1 missing from index events_by_project",
        ),
    ],
)
def test_verify_names_the_first_difference(copy, run, damage, named):
    with closing(sqlite3.connect(copy / "journal.db")) as db:
        db.executescript(damage)
    assert named in run(copy, "verify", fails=True)


def test_commands_that_read_make_no_home(run, tmp_path):
    for command in ("export", "verify", "backup"):
        assert "There is no journal" in run(tmp_path / "none", command, fails=True)
    assert not any(tmp_path.iterdir())


def test_a_backup_of_a_running_daemon_is_a_home_with_the_work_in_it(source, run, tmp_path):
    assert run(source.home.root, "verify").endswith("their replay equals the projections.\n")
    folder = tmp_path / "backup"
    assert run(source.home.root, "backup", folder) == f"{folder}\n"
    assert {path.name for path in folder.iterdir()} == {"journal.db", "stores", "config.toml"}
    assert folder.stat().st_mode & 0o077 == 0
    assert dump(folder) == dump(source.home.root)
    assert "replaces nothing" in run(source.home.root, "backup", folder, fails=True)

    restored = TestDaemon()
    shutil.copytree(folder, restored.home.root, dirs_exist_ok=True)
    (restored.scripts / "app.sh").write_text(says("accept"))
    with restored, restored.person() as person:
        assert run(restored.home.root, "verify").endswith("their replay equals the projections.\n")
        assert person.call("search_precedents", query="строки")["tasks"][0]["task_id"] == source.story["accepted"]
        person.call("resolve_task", task_id=source.story["stopped"], action="recheck")
        successor = person.call("get_task", task_id=source.story["stopped"])["task"]["successor"]
        assert person.call("wait_for_task", task_id=successor)["status"] == "ACCEPTED"


@pytest.mark.slow
def test_a_review_whose_work_stayed_behind_goes_to_the_person(source, exported, restore):
    lines = exported.splitlines()
    reported = next(index for index, line in enumerate(lines) if '"ReportSubmitted"' in line)
    restored = TestDaemon()
    (restored.scripts / "app.sh").write_text(says("accept"))
    assert "is not in" in restore(restored.home.root, "\n".join(lines[: reported + 1]))
    with restored, restored.person() as person:
        task = person.call("wait_for_task", task_id=source.story["accepted"])
        assert task["status"] == "REPORTED" and task["needs_user"]


@pytest.mark.slow
def test_backups_taken_during_reviews_are_whole_and_follow_outlives_a_restart(own_daemon, run):
    home, command = own_daemon.home.root, [*VERDICTD, "export", "--follow"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=own_daemon.env, text=True) as follower:
        try:
            with Project(own_daemon) as project, ThreadPoolExecutor() as pool:
                reviews, backups = pool.submit(lambda: [project.review() for _ in range(5)]), []
                while not (backups and reviews.done()):
                    backups.append(run(home, "backup").strip())
                    run(home, "verify")
                assert {task["status"] for task in reviews.result()} == {"ACCEPTED"}
            for backup in backups:
                assert run(backup, "verify").endswith("their replay equals the projections.\n")
            own_daemon.stop()
            own_daemon.start()
            with own_daemon.person() as person:
                person.call("record_incident", description="A restart", lesson="None")
            lines = run(home, "export").splitlines(keepends=True)
            assert [follower.stdout.readline() for _ in lines] == lines
        finally:
            follower.kill()
