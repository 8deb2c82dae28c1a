"""A real daemon whose home is on a small disk. test_storage.py runs these in a mount namespace."""

import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress

import pytest

from tests.support.daemon import TestDaemon
from tests.support.project import Project, refused, says
from verdictd.daemon.host.home import SetupError


@pytest.fixture
def daemon():
    daemon = TestDaemon()
    home, config = daemon.home, daemon.home.config.read_text()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m,mode=700", "small", home.root], check=True)
    home.config.write_text(config)
    with daemon:
        yield daemon
        daemon.stop()
        subprocess.run(["umount", "--lazy", home.root], check=True)


@contextmanager
def full(daemon):
    filler = daemon.home.root / "filler"
    with suppress(OSError), filler.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(1 << 20))
    assert shutil.disk_usage(filler).free == 0
    yield
    filler.unlink()


def test_writes_are_refused_reads_go_on_and_writes_resume(daemon, project):
    held = project.take()
    with full(daemon):
        for _ in range(100):  # Enough to fill the log's last block too.
            with refused("storage"):
                project.draft(task_text="x" * 100_000)
        with refused("storage"):
            project.report(held)
        assert [task["task_id"] for task in project.person.call("list_tasks")["items"]] == [held]
    project.report(held)
    assert project.wait(held)["status"] == "ACCEPTED"
    assert project.person.call("search_precedents", query="make")["tasks"]
    assert daemon.log_entries()[-1]
    assert daemon.cli("verify").returncode == 0


def test_a_check_that_meets_a_full_disk_costs_no_return(daemon, project):
    project.policy(checks=["grep -q one app.txt || head -c 12000000 /dev/zero > built"])
    (taken := daemon.home.root / "taken").write_bytes(bytes(18_000_000))
    task_id = project.take()
    project.report(task_id)
    missed = project.wait_for_event(task_id, "ReviewMissed")["payload"]
    assert missed["is_outage"] and "MiB free" in missed["problem"]
    subprocess.run(["mount", "-o", "remount,size=100m", taken.parent], check=True)
    task = project.wait(task_id)
    assert (task["status"], task["returns"]) == ("ACCEPTED", 0)


@pytest.mark.parametrize(
    ("filling", "size"),
    [
        ("cat /dev/zero > big", "40m"),
        ("while head -c 300000 /dev/zero > $((n += 1)); do :; done", "400m"),
        ("yes > /tmp/a & yes > ~/b & yes > c & yes > d", "400m"),
    ],
)
def test_a_check_that_fills_the_disk_costs_one_return_and_nobody_else_notices(daemon, project, filling, size):
    subprocess.run(["mount", "-o", f"remount,size={size}", daemon.home.root], check=True)
    with Project(daemon, "other") as other:
        task_id, beside = project.take(checks=[f"{filling}; sleep 1; exit 1"]), other.take(checks=["sleep 1"])
        other.report(beside)
        project.report(task_id)
        while project.task(task_id)["status"] == "REPORTED":
            project.draft()
            assert "ReviewMissed" not in project.event_types(task_id)
        task = project.wait(task_id)
        assert (task["returns"], "`[caps] disk_mib`" in task["verdict"]["findings"][0]) == (1, True)
        assert (other.wait(beside)["status"], "ReviewMissed" in other.event_types(beside)) == ("ACCEPTED", False)


def test_a_review_under_way_ends_well_once_there_is_room(daemon, project):
    started, go = project.signal("started"), project.signal("go")
    project.reviewer(f"echo > {started.path}; cat {go.path}\n{says('accept')}")
    task_id = project.take()
    project.report(task_id)
    started.wait()
    with full(daemon):
        go.send()
        assert project.agent.call("wait_for_task", task_id=task_id, timeout_s=2)["status"] == "REPORTED"
        project.reviewer(says("accept"))
    task = project.wait(task_id)
    assert (task["status"], task["returns"]) == ("ACCEPTED", 0)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_starting_on_a_full_disk_works_or_says_why_and_loses_nothing(daemon, project, how):
    kept = project.draft()
    daemon.stop(how)
    with full(daemon):
        try:
            daemon.start()
        except SetupError as error:
            assert "Make room, and start again" in str(error) and "Traceback" not in str(error)
        daemon.stop()
    daemon.start()
    with daemon.person() as person:
        assert person.call("get_task", task_id=kept)


def test_a_home_on_a_read_only_disk_is_named(daemon):
    daemon.stop()
    subprocess.run(["mount", "-o", "remount,ro", daemon.home.root], check=True)
    with pytest.raises(SetupError, match=r"start: Error: .*Read-only file system.*Make it writable"):
        daemon.start()
