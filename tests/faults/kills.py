"""SIGKILL at seeded moments. `python -m tests.faults.kills` makes 200; with arguments, it runs those seeds."""

import itertools
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, suppress
from random import Random

import psutil

from tests.support.daemon import TestDaemon
from tests.support.processes import has_ended
from tests.support.project import Project, says
from tests.support.raw import RawSocket
from verdictd.daemon.host.home import VERDICTD, Home
from verdictd.daemon.journal.format import FORMAT_VERSION
from verdictd.daemon.journal.projections import are_current
from verdictd.daemon.transfer.verify import verify

KILLS = {"serving": 14, "rebuilding": 2, "importing": 2, "migrating": 2}
_EVENT_OF = {
    "draft_task": "TaskDrafted",
    "delegate": "Delegated",
    "submit_report": "ReportSubmitted",
    "record_artifact": "ArtifactRecorded",
}
# The real migration is too quick to be cut off, so this stands in for a long one.
_MIGRATE = """
import pathlib, sys
from verdictd.daemon.journal.format import MIGRATIONS, connect_writer
def step(db):
    db.execute("CREATE TABLE later AS SELECT * FROM events WHERE 0")
    for _ in range(10):
        db.execute("INSERT INTO later SELECT * FROM events")
print(flush=True)
connect_writer(pathlib.Path(sys.argv[1]), [*MIGRATIONS, step])
"""


class Agent:
    """Like a bridge, it sends again what was not answered. It also sends its last answered call again."""

    def __init__(self, name, calls):
        self.name, self._calls = name, calls
        self.answered, self._unanswered, self._answer = [], None, None

    def work(self, daemon, *, only_resend=False):
        with suppress(OSError, ValueError), RawSocket(daemon, session=self.name, name=self.name) as client:
            if self.answered:
                key, tool, arguments, first = self.answered[-1]
                again = client.call(tool, key, **arguments)
                assert [again.get(field) for field in ("error", "id", "lease_id")] == first, (again, first)
            while self._unanswered or not only_resend:
                self._unanswered = self._unanswered or (f"k{len(self.answered)}", *self._calls.send(self._answer))
                key, tool, arguments = self._unanswered
                answer = self._answer = client.call(tool, key, **arguments)
                assert "error" not in answer, answer
                self.answered.append((key, tool, arguments, [None, answer.get("id"), answer.get("lease_id")]))
                self._unanswered = None
                if tool == "submit_report":
                    client.call("wait_for_task", task_id=arguments["task_id"], timeout_s=0.3)

    def check(self, db):
        """Each answered call has one event, and the call that was cut off has at most one."""
        query = "SELECT request_key, type FROM events WHERE actor_name = ? AND request_key IS NOT NULL ORDER BY seq"
        stored = [(key.split()[1], kind) for key, kind in db.execute(query, [self.name])]
        answered = [(key, _EVENT_OF[tool]) for key, tool, *_ in self.answered]
        cut_off = [(self._unanswered[0], _EVENT_OF[self._unanswered[1]])] if self._unanswered else []
        assert stored in (answered, answered + cut_off), (self.name, stored[-3:], answered[-3:])
        return stored != answered


def _tasks(project, name):
    for slug in (f"{name}-{number}" for number in itertools.count()):
        draft = {"project": project.name, "slug": slug, "title": slug, "task_text": "Add the file."}
        task_id = (yield "draft_task", draft)["task_id"]
        yield "delegate", {"task_id": task_id, "executor": "inline"}
        project.repo.write({slug: slug})
        yield "submit_report", {"task_id": task_id, "report": "Done.", "paths": [slug]}


def _notes(project):
    while True:
        yield "record_artifact", {"project": project.name, "kind": "note", "title": "Note", "body": "word " * 200}


def _query(home, query):
    with closing(sqlite3.connect(f"{home.journal.as_uri()}?mode=ro", uri=True)) as db:
        return query(db) if callable(query) else db.execute(query).fetchall()


def _verify(home):
    [said] = verify(home)  # A second line would name work that is missing.
    assert "is sound" in said


def _kill_with_children(daemon):
    """Those that it leaves: its descendants, and the reviewers' children that have been orphaned."""
    daemon.process.send_signal(signal.SIGSTOP)
    children = set(psutil.Process(daemon.process.pid).children(recursive=True))
    daemon.stop(signal.SIGKILL)
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("SCRIPTS") == str(daemon.scripts):
                children.add(process)
    return children


def _kill_serving(daemon, agents, random, counts):
    with ThreadPoolExecutor(len(agents)) as pool:
        working = [pool.submit(agent.work, daemon) for agent in agents]
        time.sleep(random.uniform(0, 1.2))
        children = _kill_with_children(daemon)
    for each in working:
        each.result()
    counts["writes on disk but not yet answered"] += _query(daemon.home, lambda db: sum(a.check(db) for a in agents))
    counts["kills in a review"] += bool(_query(daemon.home, "SELECT 1 FROM tasks WHERE state LIKE '%\"reviewing\"%'"))
    counts["children left"] += len(children)
    _verify(daemon.home)
    daemon.start()
    assert all(map(has_ended, children)), children


def _kill_within(process, seconds, random):
    with process:
        time.sleep(random.uniform(0, seconds))
        process.kill()


def _wait_for_file(path, process):
    while not path.exists():
        assert process.poll() is None
        time.sleep(0.001)


def _kill_rebuilding(daemon, random, replay_s):
    with closing(sqlite3.connect(daemon.home.journal)) as db:
        db.executescript("DELETE FROM meta WHERE name = 'projections'")
    daemon.home.socket.unlink(missing_ok=True)
    process = subprocess.Popen([*VERDICTD, "serve"], env=daemon.env, stderr=subprocess.DEVNULL)
    _wait_for_file(daemon.home.socket, process)
    _kill_within(process, replay_s, random)
    _verify(daemon.home)
    return not _query(daemon.home, are_current)


def _kill_importing(daemon, random, replay_s):
    home, export = Home(daemon.folder / "imported"), daemon.folder / "export.jsonl"
    shutil.rmtree(home.root, ignore_errors=True)
    shutil.copytree(daemon.home.stores, home.stores)
    command, env = [*VERDICTD, "import", export], daemon.env | {"VERDICTD_HOME": str(home.root)}
    process = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL)
    _wait_for_file(home.journal, process)
    _kill_within(process, 1.5 * replay_s, random)
    again = subprocess.run(command, env=env, capture_output=True, text=True)
    assert again.returncode == 0 or "already holds" in again.stderr, again.stderr
    assert _query(home, "SELECT * FROM events") == _query(daemon.home, "SELECT * FROM events")
    _verify(home)
    return again.returncode == 0


def _kill_migrating(daemon, random, replay_s):
    home = Home(daemon.folder / "migrated")
    shutil.rmtree(home.root, ignore_errors=True)
    shutil.copytree(daemon.home.root, home.root, ignore=shutil.ignore_patterns("*.sock", "runs"))
    process = subprocess.Popen([sys.executable, "-P", "-c", _MIGRATE, home.journal], stdout=subprocess.PIPE)
    process.stdout.readline()
    _kill_within(process, replay_s, random)
    events = _query(daemon.home, "SELECT * FROM events")
    assert _query(home, "SELECT * FROM events") == events
    for backup in home.root.glob("*.bak"):
        assert _query(Home(home.root, journal=backup), "SELECT * FROM events") == events
    if was_cut_off := _query(home, "PRAGMA user_version") == [(FORMAT_VERSION,)]:
        assert not _query(home, "SELECT 1 FROM sqlite_master WHERE name = 'later'")
    else:
        assert _query(home, "SELECT count(*) FROM later") == [(10 * len(events),)]
        with closing(sqlite3.connect(home.journal)) as db:
            db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    _verify(home)
    return was_cut_off


def kill_round(seed, kills=KILLS):
    """One home, from its first write to the end of its last review. Gives what happened."""
    random, counts = Random(seed), Counter()
    with TestDaemon() as daemon:
        with Project(daemon) as project:
            project.policy(checks=["test -f app.txt"])
            project.reviewer(f"setsid sleep 300 >/dev/null 2>&1 &\nsleep 0.1\n{says('accept')}")
        agents = [Agent(name, _tasks(project, name)) for name in ("a", "b")]
        agents += [Agent(name, _notes(project)) for name in ("c", "d")]
        for _ in range(kills["serving"]):
            _kill_serving(daemon, agents, random, counts)
        for agent in agents:
            agent.work(daemon, only_resend=True)
            assert not _query(daemon.home, agent.check)
        project.connect()
        with project:
            for (task_id,) in _query(daemon.home, "SELECT task_id FROM events WHERE type = 'ReportSubmitted'"):
                task = project.wait(task_id)
                assert (task["status"], task["returns"]) == ("ACCEPTED", 0), task
                assert project.event_types(task_id).count("VerdictRecorded") == 1
                counts["reviews"] += 1
        daemon.stop()
        (daemon.folder / "export.jsonl").write_text(daemon.cli("export", check=True).stdout)
        started = time.monotonic()
        _verify(daemon.home)
        replay_s = time.monotonic() - started
        for name, kill in {
            "importing": _kill_importing,
            "migrating": _kill_migrating,
            "rebuilding": _kill_rebuilding,
        }.items():
            counts[f"cut off {name}"] += sum(kill(daemon, random, replay_s) for _ in range(kills[name]))
        daemon.start()
        assert "replay equals" in daemon.cli("verify", check=True).stdout
    return counts + Counter({"kills": sum(kills.values()), "answered writes": sum(len(a.answered) for a in agents)})


if __name__ == "__main__":
    seeds, total = [int(seed) for seed in sys.argv[1:]] or range(10), Counter()
    with ProcessPoolExecutor(min(os.cpu_count(), 4)) as rounds:
        for seed, counts in zip(seeds, rounds.map(kill_round, seeds), strict=True):
            print(f"seed {seed}: {dict(counts)}", flush=True)
            total += counts
    print(f"No promise was broken: {dict(total)}")
