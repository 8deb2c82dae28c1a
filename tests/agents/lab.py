"""The real agent CLIs, logged in with made-up keys in a temporary HOME, with only a mock model to talk to.

Each CLI on `Lab.env["PATH"]` enters a network namespace that has loopback and nothing else, whoever starts it.
"""

import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.agents.mock_account import MockAccount
from tests.agents.mock_model import MockModel
from tests.support.daemon import AGENT_CLIS, TestDaemon, path_without_agent_clis
from verdictd.daemon.host.home import Home

INSTALLED = Path(__file__).parents[2] / ".agents/node_modules/.bin"
KEY = "made-up-key"
each_cli = pytest.mark.parametrize("cli", AGENT_CLIS)

# Raises loopback, hands a listening socket out of the namespace, and keeps the namespace until the test hangs up.
_KEEPER = """
import fcntl, socket, struct
SET_FLAGS, UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SET_FLAGS, struct.pack("16sH22x", b"lo", UP))
listener, test = socket.create_server(("127.0.0.1", 0)), socket.socket(fileno=0)
socket.send_fds(test, [b"."], [listener.fileno()])
listener.close()
test.recv(1)
"""


class Lab:
    def __init__(self, clis=AGENT_CLIS):
        assert INSTALLED.is_dir(), "Run tests/agents/install first."
        self.folder = Path(tempfile.mkdtemp(prefix="vd-lab-", dir="/tmp"))
        self.home, self.bin, self.empty = (self.folder / name for name in ("home", "bin", "empty"))
        for folder in (self.home, self.bin, self.empty):
            folder.mkdir()
        self._line, theirs = socket.socketpair()
        with theirs:
            self._keeper = subprocess.Popen(["unshare", "-rn", sys.executable, "-c", _KEEPER], stdin=theirs)
        listeners = socket.recv_fds(self._line, 1, 1)[1]
        assert listeners, "These tests need `unshare -rn` to work."
        self.enter = [shutil.which("nsenter"), "-t", str(self._keeper.pid), "-U", "-n", "--preserve-credentials"]
        """Runs the command that follows it in the namespace."""
        self.model = MockModel(socket.socket(fileno=listeners[0]))
        self.env = {
            "PATH": f"{self.bin}{os.pathsep}{path_without_agent_clis()}",
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": KEY,
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_API_KEY": KEY,
        }
        for cli in clis:
            self._put_on_path(cli)
        self._configure()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.model.close()
        self._line.close()
        self._keeper.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def run(self, *argv, input="", cwd=None, env=None):
        """Run a command to its end, with `self.env` and `env` as its whole environment."""
        options = {"cwd": cwd or self.empty, "env": self.env | (env or {}), "capture_output": True, "text": True}
        return subprocess.run(argv, input=input, timeout=110, **options)

    def write(self, files):
        """Put files into the temporary HOME. A dict is written as JSON."""
        for name, content in files.items():
            (self.home / name).parent.mkdir(parents=True, exist_ok=True)
            (self.home / name).write_text(content if isinstance(content, str) else json.dumps(content))

    def subscribe(self, cli, life_s):
        """Log that CLI in to a mock account in place of a key, with an access token that lasts this long."""
        account = self.model.account = MockAccount(self.folder)
        account.issue(life_s)
        self.write(dict([account.login_file(cli)]))
        if cli == "opencode":
            self.write({".config/opencode/opencode.json": {"model": "openai/gpt-5.5"}})
        del self.env["ANTHROPIC_API_KEY"]
        self.env |= {"HTTPS_PROXY": self.model.url, "NO_PROXY": "127.0.0.1"}
        self.env |= dict.fromkeys(("NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE"), str(account.certificate))
        return account

    def _put_on_path(self, cli):
        quiet = ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "OPENCODE_DISABLE_MODELS_FETCH=1"]
        node = f"PATH=$PATH:{shlex.quote(os.path.dirname(shutil.which('node')))}"
        command = shlex.join([*self.enter, str(INSTALLED / cli)])
        script = f'#!/bin/sh\nexport {node} {shlex.join(quiet)}\nexec {command} "$@"\n'
        (self.bin / cli).write_text(script)
        (self.bin / cli).chmod(0o755)

    def _configure(self):
        url = f"{self.model.url}/v1"
        provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": url}, "models": {"mock": {}}}
        self.write(
            {
                ".codex/auth.json": {"auth_mode": "apikey", "OPENAI_API_KEY": KEY},
                ".codex/config.toml": 'model_provider = "mock"\n[model_providers.mock]\nname = "mock"\n'
                f'base_url = "{url}"\nwire_api = "responses"\nrequires_openai_auth = true\n',
                ".gemini/settings.json": {
                    "security": {"auth": {"selectedType": "gemini-api-key"}},
                    "model": {"name": "gemini-2.5-pro"},
                },
                ".config/opencode/opencode.json": {"model": "mock/mock", "provider": {"mock": provider}},
                ".local/share/opencode/auth.json": {"mock": {"type": "api", "key": KEY}},
            }
        )


class LabDaemon(TestDaemon):
    """It has only the lab's environment, and lives in the lab's HOME as a person's daemon does in theirs."""

    def __init__(self, lab, **config):
        super().__init__(**config)
        home = Home(lab.home / ".verdictd")
        self.home.root.rename(home.root)
        self.home = home
        self.env = lab.env | {"SCRIPTS": str(self.scripts), "TZ": self.env["TZ"], "VERDICTD_HOME": str(home.root)}


class ExecutorsDaemon(LabDaemon):
    """A sandbox cannot enter another namespace, so here the whole daemon runs in the lab's."""

    def __init__(self, lab):
        super().__init__(lab, top=f"host_ports = [{lab.model.socket.getsockname()[1]}]")
        (node := lab.folder / "node").mkdir()
        (node / "node").symlink_to(shutil.which("node"))
        self.launcher = lab.enter
        self.env["PATH"] = os.pathsep.join([str(INSTALLED), str(node), path_without_agent_clis()])
