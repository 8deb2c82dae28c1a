"""The trackers and workflow engines that verdictd is compared with.

Each is installed by name into the cache, and runs on loopback with a temporary HOME and its telemetry off.
"""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from secrets import token_hex

from benchmarks.measure import SCRATCH, Measure, Step, rate, run
from benchmarks.sessions import Session, on_stdio
from benchmarks.texts import REPORT, TASK_TEXT

BACKLOG, BACKLOG_WITHOUT_GIT, TASK_MASTER = "Backlog.md", "Backlog.md with --no-git", "Task Master"
DBOS, TEMPORAL = "DBOS, in-process", "Temporal's dev server"
_NPM, _VENV, _CONDA = SCRATCH / "npm", SCRATCH / "venv", SCRATCH / "temporal"
_NPM_PACKAGES = ("backlog.md@1.52.0", "task-master-ai@0.43.1")
_PYPI_PACKAGES = ("dbos==3.9.0", "temporalio")
_QUIET = {"DO_NOT_TRACK": "1", "TASKMASTER_SKIP_AUTO_UPDATE": "1"}


@cache
def _install() -> None:
    def once(mark: Path, *commands: list[str]) -> None:
        if not mark.exists():
            for command in commands:
                print("$", *command)
                run(command, os.environ)

    npm = ["npm", "install", "--prefix", str(_NPM), "--no-audit", "--no-fund", "--ignore-scripts"]
    once(_NPM / "package-lock.json", [*npm, *_NPM_PACKAGES])
    pip = [str(_VENV / "bin/pip"), "install", "--quiet"]
    once(_VENV / "bin/dbos", [sys.executable, "-m", "venv", str(_VENV)], [*pip, *_PYPI_PACKAGES])
    if shutil.which("micromamba"):
        once(
            _CONDA / "bin/temporal",
            ["micromamba", "create", "-y", "-p", str(_CONDA), "-c", "conda-forge", "temporalio-cli"],
        )


def lifecycles() -> dict[str, Measure]:
    _install()
    found = {
        DBOS: _dbos,
        BACKLOG: partial(_backlog, True),
        BACKLOG_WITHOUT_GIT: partial(_backlog, False),
        TASK_MASTER: _task_master,
    }
    return found | ({TEMPORAL: _temporal} if (_CONDA / "bin/temporal").exists() else {})


@contextmanager
def _home() -> Iterator[tuple[Path, dict[str, str]]]:
    with tempfile.TemporaryDirectory(prefix="peer-", dir="/tmp") as folder:  # On the disk that ours uses.
        (project := Path(folder, "project")).mkdir()
        yield project, {"PATH": os.environ["PATH"], "HOME": folder, **_QUIET}


@contextmanager
def backlog_project(*, with_git: bool) -> Iterator[Callable[[], AbstractContextManager[Session]]]:
    """Its own binary, without the Node.js launcher. A git repository is its default, and it is faster without."""
    _install()
    program = str(next(_NPM.glob("node_modules/backlog.md-*/backlog")))
    with _home() as (project, env):
        if with_git:
            run(["git", "init", "--quiet"], env, project)
        options = ["--defaults", "--integration-mode", "none", *([] if with_git else ["--no-git"])]
        run([program, "init", "bench", *options], env, project)
        yield partial(on_stdio, [program, "mcp", "start"], env, project)


def _backlog(with_git: bool, clients: int, seconds: float) -> float:
    @contextmanager
    def client(_: int) -> Iterator[Step]:
        with connect() as server:

            def live() -> None:
                created = server.text("task_create", title=token_hex(8), description=TASK_TEXT)
                task_id = re.search(r"Task (\S+-\d+)", created)[1]
                server.text("task_edit", id=task_id, status="In Progress", assignee=["bench"])
                server.text("task_edit", id=task_id, finalSummary=REPORT)
                server.text("task_edit", id=task_id, status="Done")

            yield live

    with backlog_project(with_git=with_git) as connect:
        return rate(client, clients, seconds)


def _task_master(clients: int, seconds: float) -> float:
    """It has no way to store a report without a model, so its third write only sets the status."""

    @contextmanager
    def client(_: int) -> Iterator[Step]:
        command = ["node", str(_NPM / "node_modules/task-master-ai/dist/mcp-server.js")]
        with on_stdio(command, env | {"TASK_MASTER_TOOLS": "all"}, project) as server:

            def live() -> None:
                # Several servers on one project lose tasks and time out on its lock. Such a life counts all the same.
                with suppress(RuntimeError):
                    added = server.call("add_task", projectRoot=str(project), title=token_hex(8), description=TASK_TEXT)
                    task_id = str(added["data"]["taskId"])
                    for status in ("in-progress", "review", "done"):
                        server.text("set_task_status", projectRoot=str(project), id=task_id, status=status)

            yield live

    with _home() as (project, env):
        (project / ".taskmaster/tasks").mkdir(parents=True)
        (project / ".taskmaster/tasks/tasks.json").write_text(json.dumps({"master": {"tasks": []}}))
        (project / ".taskmaster/config.json").write_text(json.dumps({"global": {"anonymousTelemetry": False}}))
        return rate(client, clients, seconds)


def _script(name: str, env: dict[str, str], cwd: Path, *arguments: object) -> float:
    command = [str(_VENV / "bin/python"), "-P", str(Path(__file__).with_name(name)), *map(str, arguments)]
    return float(run([*command, TASK_TEXT, REPORT], env, cwd).split()[-1])


def _dbos(clients: int, seconds: float) -> float:
    with _home() as (project, env):
        return _script("on_dbos.py", env, project, clients, seconds)


def _temporal(clients: int, seconds: float) -> float:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = ["--headless", "--ip", "127.0.0.1", "--port", str(port), "--db-filename", "temporal.db"]
    command = [str(_CONDA / "bin/temporal"), "server", "start-dev", *options, "--sqlite-pragma", "journal_mode=WAL"]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with _home() as (project, env), subprocess.Popen(command, env=env, cwd=project, **output) as server:
        try:
            server.stdout.readline()  # It says nothing until it is serving.
            return _script("on_temporal.py", env, project, port, clients, seconds)
        finally:
            server.kill()
