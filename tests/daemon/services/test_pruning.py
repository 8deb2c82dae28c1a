import os
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime

import pytest

from tests.support.project import Project, replace_with_clone, says
from verdictd.daemon.host.git.store import GitStore
from verdictd.daemon.host.home import Home
from verdictd.daemon.journal.journal import open_journal
from verdictd.daemon.services import pruning


async def test_only_work_that_nobody_needs_is_dropped_and_only_when_it_is_old(own_daemon, monkeypatch):
    def review(project, verdict, text, task_id=None):
        project.reviewer(says(verdict, findings="no"))
        task = project.review({"app.txt": text}, task_id)
        blobs[text] = project.repo.git("hash-object", "app.txt")
        return task["task_id"]

    blobs = {}
    with Project(own_daemon) as project:
        review(project, "accept", "accepted", review(project, "rework", "an earlier round"))
        project.person.call("resolve_task", task_id=review(project, "failed", "dismissed"), action="dismiss")
        rechecked = review(project, "failed", "rechecked")
        project.reviewer(says("accept"))
        successor = project.person.call("resolve_task", task_id=rechecked, action="recheck")["successor"]
        assert project.wait(successor)["status"] == "ACCEPTED"
        review(project, "failed", "in the inbox")
        review(project, "rework", "open")
    own_daemon.stop()
    store, now = GitStore(own_daemon.home, project.name), datetime.now(UTC)
    with open_journal(own_daemon.home.journal.with_name("another.db")) as another:
        assert await pruning.spent_refs(another, store, now + 2 * pruning.SPENT_WORK_KEPT) == []
    with open_journal(own_daemon.home.journal) as journal:
        assert await pruning.spent_refs(journal, store, now) == []
        spent = await pruning.spent_refs(journal, store, now + 2 * pruning.SPENT_WORK_KEPT)

    def kept():
        store.git.text("fsck")
        present = store.git.sizes(blobs.values())
        return {text for text, blob in blobs.items() if blob in present}

    monkeypatch.setattr(pruning, "PACKS_MAX", 3)
    (store.path / "packed-refs.lock").touch()
    pruning.merge_packs(store)
    assert len(list(store.path.glob("objects/pack/*.pack"))) <= 3
    assert kept() == set(blobs)
    pruning.drop_work(store, spent)
    assert kept() == set(blobs) - {"dismissed"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("clone", "outcome"),
    [("--depth=1", "pruned"), ("--filter=blob:none", "pruning_failed"), ("--filter=tree:0", "pruning_failed")],
)
def test_the_daemon_prunes_by_itself_and_reviews_go_on(own_daemon, monkeypatch, clone, outcome):
    with Project(own_daemon) as project:
        replace_with_clone(project, clone)
        accepted = [project.review()["task_id"] for _ in range(3)]
        project.reviewer(says("failed", findings="no"))
        project.person.call("resolve_task", task_id=project.review()["task_id"], action="dismiss")
    own_daemon.stop()
    monkeypatch.setattr(pruning, "PACKS_MAX", 1)
    pruning.merge_packs(GitStore(own_daemon.home, project.name))
    with closing(sqlite3.connect(own_daemon.home.journal)) as db:
        db.executescript("UPDATE tasks SET updated_at = '2000-01-01T00:00:00Z'")
    own_daemon.start()
    while not (logged := [each["event"] for each in own_daemon.log_entries() if "prun" in each["event"]]):
        time.sleep(0.1)  # Pruning sends no signal.
    assert logged == [outcome]
    project.connect()
    with project:
        assert all(project.person.call("task_diff", task_id=task_id)["diff"] for task_id in accepted)
        project.reviewer(says("accept"))
        assert project.review(checks=["grep b away/b.txt"])["status"] == "ACCEPTED"


def test_the_caches_of_all_projects_share_one_budget(tmp_path, monkeypatch):
    home, now = Home(tmp_path), datetime.now(UTC).timestamp()
    ages_s = {"a/builds/new": 1, "b/packages/new": 2, "a/packages/over": 3, "b/builds/idle": 10**8}
    for name, age_s in ages_s.items():
        (folder := home.caches / name).mkdir(parents=True)
        (folder / "file").write_bytes(b"" if "idle" in name else os.urandom(100_000))
        os.utime(folder, (now - age_s, now - age_s))
    monkeypatch.setattr(pruning, "CACHE_BYTES_MAX", 250_000)
    pruning.trim_caches(home)
    assert sorted(home.caches.glob("*/*/*")) == [home.caches / "a/builds/new", home.caches / "b/packages/new"]
