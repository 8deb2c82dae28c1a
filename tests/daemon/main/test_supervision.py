"""The daemon as systemd runs it: an inherited socket, a notify socket, a watchdog and SIGHUP."""

import resource
import shutil
import signal
import subprocess
from contextlib import ExitStack, closing

import pytest

from tests.support.daemon import TestDaemon
from tests.support.project import Project, says
from tests.support.service import NotifySocket, supervised
from verdictd.daemon.host.home import VERDICTD
from verdictd.protocol.limits import CONNECTIONS_MAX


@pytest.mark.skipif(not shutil.which("systemd-socket-activate"), reason="needs systemd's programs")
def test_the_first_client_starts_it_and_it_reports_to_systemd():
    with (
        closing(TestDaemon(env={"WATCHDOG_USEC": "400000"})) as daemon,
        closing((systemd := NotifySocket(daemon)).socket),
    ):
        passed = [f"--setenv={name}" for name in ("VERDICTD_HOME", "NOTIFY_SOCKET", "WATCHDOG_USEC")]
        activate = ["systemd-socket-activate", "--listen", daemon.home.socket, *passed, *VERDICTD, "serve"]
        # setpriv does what the unit's NoNewPrivileges does.
        daemon.process = subprocess.Popen(
            ["setpriv", "--no-new-privs", *activate], env=daemon.env, stderr=subprocess.PIPE
        )
        with daemon.process.stderr as errors:
            assert b"Listening on" in errors.readline()
            assert not daemon.home.journal.exists()
            with daemon.agent() as first:
                found = {finding["about"]: finding["state"] for finding in first.call("doctor")["findings"]}
            assert (found["socket"], found["sandbox"]) == ("ok", "ok")
            for message in ("READY=1", "WATCHDOG=1", "WATCHDOG=1"):
                systemd.wait_for(message)
            daemon.process.send_signal(signal.SIGTERM)
            systemd.wait_for("STOPPING=1")
            assert daemon.process.wait() == 0
        assert daemon.home.socket.is_socket(), "the socket is systemd's, and outlives the daemon"


def test_a_reload_takes_up_a_good_config_and_keeps_the_old_one_over_a_broken_one():
    with supervised(review="concurrency = 1") as (daemon, reload), Project(daemon) as project:
        good = daemon.home.config.read_text()
        running, go = project.signal("running"), project.signal("go")
        project.reviewer(f"echo > {running.path}; cat {go.path}\n{says('accept')}")
        first = project.take()
        project.report(first)
        running.wait()
        project.reviewer(says("accept"))
        second = project.take()
        project.report(second, paths=["app.txt"])

        assert "broken" in reload(good.replace("concurrency = 1", "concurency = 2"))
        [failure] = [entry for entry in daemon.log_entries() if entry["event"] == "reload_failed"]
        assert "config.toml, line 4: Unknown key `concurency`" in failure["error"]
        assert project.agent.call("wait_for_task", task_id=second, timeout_s=0)["stage"] == "queued"

        assert reload(good.replace("concurrency = 1", "concurrency = 2")) == "STATUS=Serving"
        assert project.wait(second)["status"] == "ACCEPTED"
        assert project.task(first)["status"] == "REPORTED"


@pytest.mark.slow
def test_every_connection_is_served_when_it_starts_under_a_low_file_limit():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as stack:
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, before)
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, before[1]))
        daemon = stack.enter_context(TestDaemon())
        resource.setrlimit(resource.RLIMIT_NOFILE, (2 * CONNECTIONS_MAX, before[1]))
        for _ in range(CONNECTIONS_MAX):
            assert stack.enter_context(daemon.agent()).call("list_projects")["items"] == []
