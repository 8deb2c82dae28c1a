"""`install` and `uninstall`, in a temporary HOME. `systemctl` and `launchctl` are stand-ins that note their calls."""

import os
import plistlib
import shutil
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from verdictd.daemon.host.home import VERDICTD

STAND_INS = {
    "systemctl": 'case "$2" in is-active) exit 3;; show-environment) echo "$NO_BUS" >&2; test -z "$NO_BUS";; esac',
    "loginctl": 'echo "Linger=${LINGER:-no}"',
    "launchctl": 'case "$1" in print) test -e "$HOME/loaded";; bootstrap) : > "$HOME/loaded";; '
    'bootout) /bin/rm "$HOME/loaded";; esac',
}


class Machine:
    def __init__(self, folder):
        self.home = folder / "a b %h $X"
        self.bin = self.home / "bin"
        self.bin.mkdir(parents=True)
        for name, script in STAND_INS.items():
            (self.bin / name).write_text(f'#!/bin/sh\necho {name} "$@" >> "$HOME/calls"\n{script}\n')
            (self.bin / name).chmod(0o755)
        self.path = f'{self.bin}:/opt/100% "sure"\\x'
        self.env = {"HOME": str(self.home), "PATH": f"{self.path}:.", "AN_API_KEY": "made-up"}
        self.units = self.home / ".config/systemd/user"

    def run(self, *arguments, command=VERDICTD, **env):
        return subprocess.run([*command, *arguments], env=self.env | env, capture_output=True, text=True)

    def calls(self):
        return (self.home / "calls").read_text().splitlines()


@pytest.fixture
def machine():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Machine(Path(folder).resolve())


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd's programs")
def test_systemd_itself_reads_the_units_with_odd_paths_intact(machine):
    (machine.home / "venv").symlink_to(sys.prefix)
    python = machine.home / "venv/bin/python"
    assert machine.run("install", command=[python, *VERDICTD[1:]]).returncode == 0
    env = {"HOME": machine.home, "XDG_RUNTIME_DIR": machine.home.parent, "SYSTEMD_LOG_LEVEL": "debug"}
    verify = [shutil.which("systemd-analyze"), "--user", "--recursive-errors=yes", "verify"]
    done = subprocess.run([*verify, "verdictd.socket", "verdictd.service"], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    parsed = [line.strip() for line in done.stdout.splitlines()]
    state = machine.home / ".verdictd"
    for expected in (
        f"ListenStream: {state}/verdictd.sock",
        f"Environment: PATH={machine.path}",
        f"Environment: VERDICTD_HOME={state}",
        f"EnvironmentFile: -{state}/service.env",
        'Command Line: "{}" -P -m verdictd.daemon serve'.format(str(python).replace("$", "\\$")),
        "Type: notify",
        "Restart: on-failure",
    ):
        assert expected in parsed


def test_install_starts_the_units_and_uninstall_keeps_the_data(machine):
    assert "loginctl enable-linger" in machine.run("install").stdout
    both = "verdictd.socket verdictd.service"
    assert machine.calls()[2:5] == [
        f"systemctl --user {call}" for call in ("daemon-reload", f"enable {both}", f"restart {both}")
    ]
    service = machine.units / "verdictd.service"
    assert stat.S_IMODE(service.stat().st_mode) == 0o600
    assert "made-up" not in service.read_text()
    assert "linger" not in machine.run("install", LINGER="yes").stdout.lower()

    assert machine.run("uninstall").returncode == 0
    assert machine.calls()[-1] == f"systemctl --user disable --now {both}"
    assert list(machine.units.iterdir()) == []
    assert (machine.home / ".verdictd").is_dir()


def test_a_dry_run_prints_the_files_and_changes_nothing(machine):
    printed = machine.run("install", "--dry-run").stdout
    assert "Type=notify" in printed and "ListenStream=" in printed
    assert list(machine.home.iterdir()) == [machine.bin]


def test_install_writes_nothing_without_systemd_or_beside_a_running_daemon(machine, daemon):
    no_systemd = machine.run("install", NO_BUS="Failed to connect to bus")
    assert no_systemd.returncode == 1
    assert "Failed to connect to bus" in no_systemd.stderr and "verdictd serve" in no_systemd.stderr
    assert "Stop it first" in machine.run("install", VERDICTD_HOME=str(daemon.home.root)).stderr
    assert not machine.units.exists()


def test_the_launchd_agent(machine):
    for _ in range(2):
        assert machine.run("install", "--manager", "launchd").returncode == 0
    path = machine.home / "Library/LaunchAgents/verdictd.plist"
    agent = plistlib.loads(path.read_bytes())
    assert agent["ProgramArguments"] == [*VERDICTD, "serve"]
    assert agent["EnvironmentVariables"]["PATH"] == machine.path
    assert agent["KeepAlive"] == {"SuccessfulExit": False}
    machine.run("uninstall", "--manager", "launchd")
    domain = f"gui/{os.getuid()}"
    changes = [call for call in machine.calls() if " print " not in call]
    assert changes == [f"launchctl bootstrap {domain} {path}", f"launchctl bootout {domain}/{agent['Label']}"] * 2
    assert not path.exists()
