import json
import os
import pty
import shlex
import subprocess
from contextlib import suppress

import pytest
from click.testing import CliRunner

from verdictd.daemon.cli.root import cli
from verdictd.daemon.host.home import VERDICTD


class Shell:
    """Runs commands in this process, against the real daemon."""

    def __init__(self, daemon, token=None, session=None):
        self.env = {"VERDICTD_HOME": str(daemon.home.root), "VERDICTD_TOKEN": token, "VERDICTD_SESSION": session}

    def __call__(self, line, *more, exits=0):
        result = CliRunner().invoke(cli, [*shlex.split(line), *map(str, more)], env=self.env, catch_exceptions=False)
        assert result.exit_code == exits, result.output
        return result.output

    def json(self, line, *more, exits=0):
        return json.loads(self(line, *more, "--json", exits=exits))


@pytest.fixture
def person(project, monkeypatch):
    monkeypatch.chdir(project.repo.path)
    return Shell(project.daemon, token=project.daemon.user_token)


@pytest.fixture
def agent(project, person):
    return Shell(project.daemon, session=f"shell in {project.name}")


@pytest.fixture
def terminal(project):
    """Runs a real process on a real terminal, and gives all that it wrote there."""

    def run(line, *, python=(), **env):
        env = project.daemon.env | {"VERDICTD_TOKEN": project.daemon.user_token, "TERM": "xterm", "NO_COLOR": ""} | env
        ours, theirs = pty.openpty()
        argv = [VERDICTD[0], *python, *VERDICTD[1:], *shlex.split(line)]
        with subprocess.Popen(argv, env=env, cwd=project.repo.path, stdin=theirs, stdout=theirs, stderr=theirs):
            os.close(theirs)
            written = b""
            with suppress(OSError):  # How Linux says that the other end has closed.
                while chunk := os.read(ours, 65536):
                    written += chunk
        os.close(ours)
        return written.decode().replace("\r\n", "\n")

    return run
