"""What the daemon logs, and where."""

import json
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.daemon import TestDaemon
from verdictd.daemon.host.home import VERDICTD


def test_the_log_has_each_step_and_no_secret(project):
    task_id = project.draft()
    lease_id = project.agent.call("claim_task", task_id=task_id)["lease_id"]
    project.report(task_id, report="a private report", lease_id=lease_id)
    for wrong in (task_id, lease_id):
        with pytest.raises(Exception, match=r"judge|no task"):
            project.agent.call("accept", task_id=wrong)
    project.wait(task_id)
    entries = [entry for entry in project.daemon.log_entries() if entry.get("task_id") == task_id]
    assert [entry["status"] for entry in entries if entry["event"] == "transition"] == [
        "DELEGATED",
        "REPORTED",
        "ACCEPTED",
    ]
    assert [entry["stage"] for entry in entries if entry["event"] == "review_step"][-2:] == ["checks", "reviewer"]
    assert [entry["error"] for entry in entries if entry["event"] == "refused"] == ["self_acceptance"]
    home = project.daemon.home
    assert "a private report" not in home.log.read_text()
    stored = b"".join(path.read_bytes() for path in (home.log, *home.root.glob("journal.db*")))
    for secret in (lease_id, project.daemon.user_token, f"author of {project.name}"):
        assert secret.encode() not in stored


def test_standard_error_gets_each_commit_while_it_runs_and_the_whole_log_by_the_stop():
    with closing(TestDaemon()) as daemon:
        daemon.process = subprocess.Popen([*VERDICTD, "serve"], env=daemon.env, stderr=subprocess.PIPE, text=True)
        with daemon.process.stderr as errors:
            shown = [errors.readline()]
            assert json.loads(shown[0])["event"] == "started"
            with daemon.person() as person:
                for _ in range(2):
                    person.call("record_incident", description="It broke", lesson="Test it")
                    shown.append(errors.readline())
                    assert json.loads(shown[-1])["type"] == "IncidentRecorded"
                person.call("record_incident", description="Just before the stop", lesson="Flush")
            assert daemon.stop() == 0
            assert "".join(shown) + errors.read() == daemon.home.log.read_text()


def test_the_log_is_rotated_under_its_own_name(tmp_path):
    code = (
        "import pathlib, structlog, sys; from verdictd.daemon.main import logs\n"
        "logs.configure_logs(pathlib.Path(sys.argv[1]))\n"
        "for n in range(60): structlog.get_logger().info('filler', n=n, text='x' * (logs.LOG_BYTES_MAX // 11))"
    )
    subprocess.run([sys.executable, "-P", "-c", code, tmp_path / "verdictd.log"], check=True, stderr=subprocess.DEVNULL)
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "verdictd.log",
        *(f"verdictd.log.{n}" for n in (1, 2, 3)),
    ]
    assert json.loads((tmp_path / "verdictd.log").read_text().splitlines()[-1])["n"] == 59


def test_a_standard_error_that_nobody_reads_holds_nothing_up():
    with (
        closing(TestDaemon()) as daemon,
        subprocess.Popen([*VERDICTD, "serve"], env=daemon.env, stderr=subprocess.PIPE) as process,
    ):
        daemon.process = process
        assert b"started" in process.stderr.readline()
        with daemon.agent("a name that fills the pipe " * 7) as agent:
            for _ in range(600):
                agent.call("record_incident", description="One more line", lesson="None")
        assert (daemon.stop(), daemon.home.log.stat().st_size > 200_000) == (0, True)
