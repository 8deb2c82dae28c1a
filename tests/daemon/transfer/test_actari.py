"""The journals here are built from Actari's documented format. Actari itself does not run."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.daemon import TestDaemon
from tests.support.project import refused

AT = "2026-03-01 10:00:00"
STRICT = {"schemaVersion": 1, "name": "Mine", "enforce": {"accept_requires_evidence": True, "odd": 1}, "review": 5}


class Actari:
    def __init__(self, folder):
        folder.mkdir()
        self.path = folder / "journal.db"
        self.db = sqlite3.connect(self.path, isolation_level=None)
        self.db.executescript(
            """PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
            CREATE TABLE events (seq INTEGER PRIMARY KEY AUTOINCREMENT, task_id TEXT NOT NULL, type TEXT NOT NULL,
                                 payload TEXT NOT NULL DEFAULT '{}', at TEXT NOT NULL)"""
        )
        self.add("_general", "ProjectRegistered", name="app", root_path="/work/app")

    def add(self, task_id, event_type, at=AT, **payload):
        self.db.execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?)", [task_id, event_type, json.dumps(payload), at])

    def task(self, name, *steps):
        self.add(f"app/{name}", "TaskDrafted", project="app", title=name, task_text=f"Кэш for {name}")
        for step in steps:
            self.add(f"app/{name}", step)

    def artifact(self, title="Plan", task_id="_general"):
        self.add(task_id, "ArtifactRecorded", project="app", kind="note", title=title, body="verdict: accept")


@pytest.fixture
def actari(tmp_path):
    with closing((made := Actari(tmp_path / "actari")).db):
        yield made


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


def events(run, home):
    return [json.loads(line) for line in run(home, "export").splitlines()]


def test_a_journal_with_every_legacy_variant_is_usable_here(actari, run):
    actari.add("_general", "ProjectRegistered", name="cloud", root_path="/work/cloud", cloud_workspace_id="w1")
    actari.add("_general", "ProjectRegistered", name="cloud", root_path="/work/moved")
    actari.task("done", "Delegated", "ReportSubmitted", "ReworkRequested", "TaskDrafted", "Delegated")
    actari.add("app/done", "ReportSubmitted", report={"half": "\ud83d"}, duration_minutes=5)
    actari.add("app/done", "Accepted", at="2026-03-02T12:00:00.000+02:00", outcome=None, verify_commit="abc123")
    actari.artifact("acceptance: app/done", "app/done")
    actari.artifact(task_id="app/never-drafted")
    actari.add("app/never-drafted", "IncidentRecorded", description="Кэш упал", lesson="Warm it")
    actari.add("app/done", "UsageRecorded", project="app", role="executor", source="subagent", total_tokens=7)
    actari.add("_general", "Released", project="app", items=["app/done", "x"], notes=[{"item": "x", "title": "X"}])
    actari.task("reported", "Delegated", "ReportSubmitted")
    actari.task("held", "Delegated")
    actari.task("failed", "Delegated", "Failed")
    actari.task("waiting")
    for source, target in [("reported", "waiting"), ("reported", "waiting"), ("waiting", "reported")]:
        actari.add(f"app/{source}", "TaskLinked", to_task_id=f"app/{target}", kind="blocks")
    policies = {"projects": {"app": STRICT, "cloud": STRICT}, "workspaces": {"w1": {"body": {"name": "Team"}}}}
    actari.path.with_name("policy.json").write_text(json.dumps(policies), encoding="utf-8-sig")

    daemon = TestDaemon()
    said = run(daemon.home.root, "import", "--actari", actari.path)
    assert "2 policies" in said and "in a cycle" in said and "1 reported task(s) wait in your inbox" in said
    with daemon, daemon.person() as person, daemon.agent() as agent:
        tasks = {task["task_id"][4:]: task for task in person.call("list_tasks")["items"]}
        done = tasks["done"]
        assert (done["status"], done["outcome"], done["evidence"]) == ("ACCEPTED", "accepted", "abc123")
        assert (done["imported"], done["accept_state"]) == (True, None)
        assert (done["created_at"], done["updated_at"]) == ("2026-03-01T10:00:00Z", "2026-03-02T10:00:00Z")
        assert {name: task["needs_user"] for name, task in tasks.items() if task["needs_user"]} == {
            "reported": "no_reviewer"
        }
        assert person.call("get_artifact", id=1)["title"] == "imported acceptance: app/done"
        assert person.call("get_artifact", id=2)["task_id"] == "app/never-drafted"
        [incident] = person.call("search_precedents", query="кэша", project="app")["incidents"]
        assert (incident["id"], incident["lesson"]) == (1, "Warm it")
        assert [person.call("get_policy", project=name)["policy"]["name"] for name in ("app", "cloud")] == [
            "Mine",
            "Team",
        ]
        with refused("not_found"):
            agent.call("claim_task", project="app")
        with refused("not_eligible"):
            agent.call("delegate", task_id="app/held", executor="inline")
        with refused("blocked"):
            person.call("delegate", task_id="app/waiting", executor="inline")
        person.call("accept", task_id="app/reported", evidence="I ran it")
        for name in ("waiting", "held"):
            person.call("delegate", task_id=f"app/{name}", executor="inline")
        assert "ReviewStarted" not in [event["type"] for event in events(run, daemon.home.root)]
        daemon.stop()

        actari.add("app/reported", "ReworkRequested", reason="Too late")
        assert "app/reported has gone on here" in run(daemon.home.root, "import", "--actari", actari.path)
        actari.artifact()
        assert "its id 3 is taken here" in run(daemon.home.root, "import", "--actari", actari.path, fails=True)
        assert "by +1" in run(daemon.home.root, "import", "--actari", actari.path, "--renumber")
        run(daemon.home.root, "verify")


def test_a_second_run_adds_only_what_is_new_and_the_source_is_only_read(actari, home, run):
    actari.task("a", "Delegated", "ReportSubmitted")
    actari.artifact()
    actari.path.with_name("policy.json").write_text(json.dumps({"default": STRICT}))
    run(home, "import", "--actari", actari.path)
    first = events(run, home)
    assert "0 new events and 0 policies" in run(home, "import", "--actari", actari.path)
    assert events(run, home) == first

    actari.add("app/a", "Accepted")
    actari.artifact()
    actari.db.close()
    files = {path: path.read_bytes() for path in actari.path.parent.iterdir()}
    run(home, "import", "--actari", actari.path)
    assert [event["type"] for event in events(run, home)[len(first) :]] == ["Accepted", "ArtifactRecorded"]
    assert {path: path.read_bytes() for path in actari.path.parent.iterdir()} == files


@pytest.mark.parametrize(
    ("event_type", "payload", "cause"),
    [
        ("Accepted", {}, "Accepted cannot happen to app/a, which is DRAFT"),
        ("Teleported", {}, "this type of event is unknown"),
        ("TaskLinked", {"to_task_id": "app/a", "kind": "loves"}, "$.kind"),
        ("Dropped", {"at": "soon"}, "'soon'"),
    ],
)
def test_a_bad_event_is_named_and_nothing_is_imported(actari, home, run, event_type, payload, cause):
    actari.task("a")
    actari.add("app/a", event_type, **payload)
    said = run(home, "import", "--actari", actari.path, fails=True)
    assert f"{actari.path}, event 3 ({event_type}): " in said and cause in said
    assert events(run, home) == []


def test_a_bad_policy_or_another_file_is_named(actari, home, run):
    policy = actari.path.with_name("policy.json")
    policy.write_text('{"default": {"enforce": {"accept_requires_evidence": "yes"}}}')
    assert f"{policy}, in `default`: Expected `bool`" in run(home, "import", "--actari", actari.path, fails=True)
    assert events(run, home) == []
    assert "cannot be read as an Actari journal" in run(home, "import", "--actari", policy, fails=True)
    assert "is a verdictd journal" in run(home, "import", "--actari", home / "journal.db", fails=True)
