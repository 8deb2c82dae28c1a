"""The journal's files and its disk, failing under a real daemon."""

import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.namespaces import run_cases
from tests.support.project import Project, refused
from verdictd.daemon.journal.guard import WAL_BYTES_MAX

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux namespaces")


def files_of(daemon):
    return [Path(f"{daemon.home.journal}{suffix}") for suffix in ("", "-wal", "-shm")]


def restore_from(daemon, source):
    """What the refusal tells the person to do."""
    daemon.stop()
    for file in files_of(daemon):
        file.unlink(missing_ok=True)
    shutil.copyfile(source, daemon.home.journal)
    assert daemon.cli("verify").returncode == 0
    daemon.start()


def fill_the_main_file(project):
    """Writes reach it only at a checkpoint, once the log is full."""
    for _ in range(2 * WAL_BYTES_MAX // 1_000_000):
        project.draft(task_text="x" * 1_000_000)
    assert project.daemon.home.journal.stat().st_size > WAL_BYTES_MAX // 2


@pytest.mark.parametrize(
    "loss", ["replaced", *(pytest.param(loss, marks=pytest.mark.slow) for loss in ("", "-wal", "-shm"))]
)
def test_a_journal_that_loses_its_name_stops_the_writes_and_is_rescued(own_daemon, loss):
    daemon, backup = own_daemon, own_daemon.folder / "backup"
    with Project(daemon) as project:
        if loss == "replaced":
            daemon.cli("backup", backup, check=True)
        kept = project.draft()
        if loss == "replaced":
            (backup / "journal.db").replace(daemon.home.journal)
        else:
            os.unlink(f"{daemon.home.journal}{loss}")
        for _ in range(2):
            with refused("storage") as caught:
                project.draft()
        assert project.task(kept)["status"] == "DRAFT"
    if loss == "replaced":
        daemon.stop(signal.SIGKILL)
        assert "sound: 2 events" in daemon.cli("verify").stdout, "the old log must not be played into the new journal"
    restore_from(daemon, re.search(r"copy (\S+) there", caught.value.message)[1])
    with daemon.person() as person:
        assert [task["task_id"] for task in person.call("list_tasks")["items"]] == [kept]


@pytest.mark.slow
def test_a_deleted_journal_is_rescued_even_if_nobody_writes_again(own_daemon):
    with Project(own_daemon) as project:
        project.draft()
    own_daemon.home.journal.unlink()
    assert own_daemon.stop() == 0
    [rescued] = own_daemon.home.root.glob("rescued-*")
    with closing(sqlite3.connect(rescued)) as db:
        assert db.execute("SELECT count(*) FROM events").fetchone() == (3,)


@pytest.mark.slow
@pytest.mark.parametrize("damage", ["overwritten by a backup", "noise", "cut short", "log cut short"])
def test_a_damaged_journal_stops_the_writes_and_says_how_to_restore(own_daemon, damage):
    daemon, backup = own_daemon, own_daemon.folder / "backup/journal.db"
    with Project(daemon) as project:
        kept = project.draft()
        daemon.cli("backup", backup.parent, check=True)
        fill_the_main_file(project)
        journal, wal, _ = files_of(daemon)
        if damage == "overwritten by a backup":
            shutil.copyfile(backup, journal)
        elif damage == "noise":
            with journal.open("r+b") as file:
                file.seek(8192)
                file.write(b"\xa5" * 2_000_000)
        else:
            os.truncate(wal if "log" in damage else journal, 8192)
        for _ in range(2):
            with refused("storage") as caught:
                project.draft()
            assert "To restore it" in caught.value.message
        assert daemon.process.poll() is None
    restore_from(daemon, backup)
    with daemon.person() as person:
        assert person.call("get_task", task_id=kept)


def test_a_backup_tools_checkpoint_stops_nothing_and_the_log_stays_small(own_daemon):
    with Project(own_daemon) as project:
        with closing(sqlite3.connect(own_daemon.home.journal)) as db:
            assert db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0
        own_daemon.home.journal.touch()
        fill_the_main_file(project)
        assert files_of(own_daemon)[1].stat().st_size < WAL_BYTES_MAX + 2_000_000


@linux_only
@pytest.mark.slow
@pytest.mark.parametrize("since", ["now", "the start"])
def test_a_read_only_journal_refuses_writes_until_it_is_writable(own_daemon, since):
    daemon = own_daemon
    with Project(daemon) as project:
        kept = project.draft()
    if since == "the start":
        daemon.stop()
    daemon.home.journal.chmod(0o400)
    if since == "the start":
        daemon.launcher = ["unshare", "--map-user=1000"]  # Root could write all the same.
        daemon.start()
    project.connect()
    with project:
        with refused("storage") as caught:
            project.draft()
        assert project.task(kept)["status"] == "DRAFT"
        subprocess.run(re.search("`(chmod .*)`", caught.value.message)[1], shell=True, check=True)
        project.draft()


@linux_only
@pytest.mark.slow
def test_a_full_disk():
    run_cases(Path(__file__).with_name("full_disk_cases.py"), "--mount")
