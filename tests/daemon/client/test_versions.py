"""A client and a daemon of different versions."""

import json
import subprocess
import sys

from tests.support.daemon import TestDaemon
from tests.support.raw import INITIALIZE, RawBridge, body, line, tool_line
from verdictd.daemon import __version__
from verdictd.daemon.client import scratch

UPGRADED = (
    sys.executable,
    "-c",
    "import verdictd.daemon as d; d.__version__ = '99.0'; from verdictd.daemon.__main__ import main; main()",
)


def test_the_cli_and_the_bridge_name_a_mismatch_and_nothing_is_written(project):
    def run(*arguments, stdin=b""):
        done = subprocess.run([*UPGRADED, *arguments], env=project.daemon.env, input=stdin, capture_output=True)
        return done.stdout.decode()

    draft = {"project": project.name, "slug": "new", "title": "New", "task_text": "New."}
    session = line(0, "initialize", INITIALIZE) + line(None, "notifications/initialized")
    session += line(1, "tools/list") + tool_line(2, "draft_task", **draft)
    replies = {reply["id"]: reply for reply in map(json.loads, run("connect", stdin=session).splitlines())}
    from_bridge = [replies[1]["error"]["message"], body(replies[2])["message"]]
    for said in (*from_bridge, run("call", "draft_task", json.dumps(draft)), run("doctor")):
        assert f"verdictd 99.0 and the running daemon is {__version__}" in said
    assert project.person.call("list_tasks", project=project.name)["items"] == []


def test_a_session_that_is_under_way_goes_on_with_an_upgraded_daemon(monkeypatch):
    with TestDaemon() as daemon, RawBridge(daemon) as bridge:
        bridge.shake_hands()
        assert bridge.call("list_projects")["items"] == []
        daemon.stop()
        monkeypatch.setattr(scratch, "VERDICTD", UPGRADED)
        daemon.start()
        assert bridge.call("list_projects")["items"] == []
        assert "Version mismatch" in daemon.cli("call", "list_projects").stdout
