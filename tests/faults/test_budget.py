import os
from datetime import UTC, datetime

from tests.support.project import Project, says
from verdictd.daemon.home import Home
from verdictd.daemon.journal.format import reading
from verdictd.daemon.review import budget
from verdictd.daemon.review.store import Store


def test_only_work_that_nobody_needs_is_dropped_and_only_when_it_is_old(own_daemon, monkeypatch):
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
        project.person.call("resolve_task", task_id=rechecked, action="recheck")
        review(project, "failed", "in the inbox")
        review(project, "rework", "open")
    own_daemon.stop()
    store, now = Store(own_daemon.home, project.name), datetime.now(UTC)
    refs = budget.work_refs(store)
    with reading(own_daemon.home.journal) as db:
        assert budget.spent_refs(db, project.name, refs, now) == []
        assert budget.spent_refs(db, "in another journal", refs, now + 2 * budget.SPENT_WORK_KEPT) == []
        spent = budget.spent_refs(db, project.name, refs, now + 2 * budget.SPENT_WORK_KEPT)

    def kept():
        store.git.text("fsck")
        present = store.git.sizes(blobs.values())
        return {text for text, blob in blobs.items() if blob in present}

    monkeypatch.setattr(budget, "PACKS_MAX", 3)
    (store.path / "packed-refs.lock").touch()
    budget.merge_packs(store)
    assert len(list(store.path.glob("objects/pack/*.pack"))) <= 3
    assert kept() == set(blobs)
    budget.drop_work(store, spent)
    assert kept() == set(blobs) - {"dismissed"}


def test_the_caches_of_all_projects_share_one_budget(tmp_path, monkeypatch):
    home, now = Home(tmp_path), datetime.now(UTC).timestamp()
    ages_s = {"a/builds/new": 1, "b/packages/new": 2, "a/packages/over": 3, "b/builds/idle": 10**8}
    for name, age_s in ages_s.items():
        (folder := home.caches / name).mkdir(parents=True)
        (folder / "file").write_bytes(b"" if "idle" in name else os.urandom(100_000))
        os.utime(folder, (now - age_s, now - age_s))
    monkeypatch.setattr(budget, "CACHE_BYTES_MAX", 250_000)
    budget.trim_caches(home)
    assert sorted(home.caches.glob("*/*/*")) == [home.caches / "a/builds/new", home.caches / "b/packages/new"]
