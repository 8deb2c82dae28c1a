import json

from tests.support.autopilot import offer, settled, turn_on
from tests.support.daemon import TestDaemon, path_without_agent_clis
from tests.support.project import Project

# Python reports each of these calls to the hook, on the thread that makes it.
WATCHER = """
import os, sys, threading

def note(event, arguments):
    if event in ("open", "os.scandir", "shutil.rmtree") and "serve" in sys.argv:
        thread = "loop" if threading.current_thread() is threading.main_thread() else "worker"
        os.write(calls, f"{thread} {event} {arguments[0]}\\n".encode(errors="replace"))

calls = os.open(os.path.join(os.path.dirname(__file__), "calls"), os.O_WRONLY | os.O_APPEND | os.O_CREAT)
sys.addaudithook(note)
"""
CLAUDE = """#!/bin/sh
echo edited >app.txt
echo '{"type": "result", "subtype": "success", "result": "Done."}'
"""


def test_logins_toolchains_and_an_executors_home_are_left_to_worker_threads(tmp_path):
    home, programs = tmp_path / "home", tmp_path / "tools/bin"
    for folder in (home / ".claude", programs, tmp_path / "tools/lib"):
        folder.mkdir(parents=True)
    (home / ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": {"accessToken": "made-up"}}))
    (programs / "claude").write_text(CLAUDE)
    (programs / "claude").chmod(0o755)
    (tmp_path / "sitecustomize.py").write_text(WATCHER)
    env = {"HOME": str(home), "PATH": f"{programs}:{path_without_agent_clis()}", "PYTHONPATH": str(tmp_path)}
    with TestDaemon(env=env) as daemon, Project(daemon) as project:
        (tmp_path / "calls").write_text("")
        turn_on(project, {"checks": ["true"]}, executor="claude")
        assert settled(project, offer(project, ""))["landing"]["state"] == "landed"
        calls = (tmp_path / "calls").read_text().splitlines()
    slow = (f"open {home}/", f"os.scandir {tmp_path}/tools", f"shutil.rmtree {daemon.home.workspaces}")
    assert all(any(call.startswith(f"worker {each}") for call in calls) for each in slow)
    assert [call for call in calls if call.startswith(("loop shutil.rmtree", *(f"loop {each}" for each in slow)))] == []
