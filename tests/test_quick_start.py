"""The README's quick start, word for word, on a terminal in a clean HOME. Only systemd is stood in for."""

import os
import re
import shutil
import signal
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.checkout import ROOT, copy_of_the_checkout
from tests.support.daemon import path_without_agent_clis
from tests.support.repository import Repository
from tests.support.terminal import PASSPHRASE, Terminal
from verdictd.daemon.host.sandbox.environment import clean_environment

# It starts what the installed units name, through systemd's own socket activator.
SYSTEMCTL = r"""#!/bin/bash
units=~/.config/systemd/user
case $2 in
is-active) exit 3 ;;
restart)
    socket=$(sed -n 's/^ListenStream=//p' $units/verdictd.socket)
    command=$(sed -n 's/^ExecStart=://p' $units/verdictd.service)
    mkdir -p "$(dirname "$socket")"
    mkfifo ~/said
    eval "setsid systemd-socket-activate -E HOME -E PATH -l $socket $command </dev/null >/dev/null 2>~/said &"
    echo $! > ~/daemon.pid
    exec 3<~/said
    read -r <&3
    setsid cat <&3 >/dev/null 2>&1 &
esac
"""


@pytest.fixture
def home():
    folder = Path(tempfile.mkdtemp(prefix="vd-", dir="/tmp"))  # A socket's path has to be short.
    yield folder
    with suppress(OSError):
        os.kill(int((folder / "daemon.pid").read_text()), signal.SIGKILL)
    shutil.rmtree(folder, ignore_errors=True)


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_it_gets_a_newcomer_to_an_accepted_task(home):
    steps = re.search(r"## Quick start.*?```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    Repository.create(home / "your-repo", {"hello.py": "print('hello')\n"})
    (home / ".gitconfig").write_text("[user]\nname = newcomer\nemail = newcomer@localhost\n")
    (home / "bin").mkdir()
    for name, script in (("systemctl", SYSTEMCTL), ("loginctl", "#!/bin/sh\n")):
        (home / "bin" / name).write_text(script)
        (home / "bin" / name).chmod(0o755)
    env = clean_environment() | {"HOME": str(home), "PATH": f"{home}/bin:{path_without_agent_clis()}", "NO_COLOR": "1"}

    answers = {"verdictd install": [PASSPHRASE] * 2, "verdictd init --reviewer checks": ["", ""]}
    with Terminal(env, copy_of_the_checkout(home / "clone")) as terminal:
        screen = "".join(terminal.run(step, *answers.get(step, ())) for step in steps.splitlines())
    assert ("As the person" in screen, "accepted: verified by its review" in screen) == (True, True), screen
    assert not (home / ".verdictd/user.token").exists()
