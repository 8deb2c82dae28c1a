"""Installing the daemon as a systemd user service or a launchd agent, from the files in systemd/."""

import os
import plistlib
import re
import shlex
import subprocess
import sys
import time
from importlib.resources import files
from pathlib import Path

from verdictd.daemon.host.home import VERDICTD, Home, SetupError
from verdictd.daemon.host.ownership import ensure_user_token
from verdictd.daemon.host.sandbox.environment import clean_environment

_SET_BY_THE_MANAGER = ("HOME", "USER", "LOGNAME")
_WHERE_LOGINS_ARE = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME")
_UNLOAD_S_MAX = 20


class Systemd:
    how_to_see_errors = "`journalctl --user -u verdictd` says why."
    _UNITS = ("verdictd.socket", "verdictd.service")

    @property
    def paths(self) -> list[Path]:
        folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "systemd/user")
        return [folder / unit for unit in self._UNITS]

    def render(self, home: Home) -> list[str]:
        variables = (f"Environment={_quoted(f'{name}={value}')}" for name, value in _environment(home).items())
        values = {
            "SOCKET": _literal(home.socket_address()),
            "COMMAND": " ".join(map(_quoted, VERDICTD)),
            "ENVIRONMENT": "\n".join(variables),
            "ENVIRONMENT_FILE": _literal(str(home.root / "service.env")),
        }
        return [re.sub(r"@([A-Z_]+)@", lambda blank: values[blank[1]], _template(unit)) for unit in self._UNITS]

    def is_running(self) -> bool:
        """Raises if systemd itself cannot be reached."""
        _must("systemctl", "--user", "show-environment", fix="Where systemd does not run, use `verdictd serve`.")
        return _run("systemctl", "--user", "is-active", self._UNITS[0]).returncode == 0

    def start(self) -> None:
        _must("systemctl", "--user", "daemon-reload")
        _must("systemctl", "--user", "enable", *self._UNITS)
        _must("systemctl", "--user", "restart", *self._UNITS, fix=self.how_to_see_errors)

    def stop(self) -> None:
        _must("systemctl", "--user", "disable", "--now", *self._UNITS)

    def remarks(self) -> list[str]:
        if _run("loginctl", "show-user", str(os.getuid()), "--property=Linger").stdout.strip() == "Linger=yes":
            return []
        return ["Linger is off, so the daemon stops when you log out. To keep it running: loginctl enable-linger"]


class Launchd:
    how_to_see_errors = "`verdictd serve` in a terminal says why."

    @property
    def paths(self) -> list[Path]:
        return [Path.home() / "Library/LaunchAgents/verdictd.plist"]

    def render(self, home: Home) -> list[str]:
        agent = plistlib.loads(_template("verdictd.plist").encode())
        agent |= {"ProgramArguments": [*VERDICTD, "serve"], "EnvironmentVariables": _environment(home)}
        return [plistlib.dumps(agent).decode()]

    def is_running(self) -> bool:
        return _run("launchctl", "print", f"gui/{os.getuid()}/verdictd").returncode == 0

    def start(self) -> None:
        self.stop()
        fix = "It needs a desktop login. Without one, use `verdictd serve`."
        _must("launchctl", "bootstrap", f"gui/{os.getuid()}", str(self.paths[0]), fix=fix)

    def stop(self) -> None:
        if self.is_running():
            _must("launchctl", "bootout", f"gui/{os.getuid()}/verdictd")
        # `bootout` can return before the agent is gone, and nothing tells when it is.
        deadline = time.monotonic() + _UNLOAD_S_MAX
        while self.is_running() and time.monotonic() < deadline:
            time.sleep(0.1)

    def remarks(self) -> list[str]:
        return []


Manager = Systemd | Launchd


def service_manager(name: str | None = None) -> Manager:
    return Launchd() if name == "launchd" or (name is None and sys.platform == "darwin") else Systemd()


def install(manager: Manager, home: Home) -> None:
    texts = manager.render(home)
    if not manager.is_running() and home.is_listening():
        raise SetupError(f"A daemon that was started by hand is listening at {home.socket}. Stop it first.")
    home.create()
    for path, text in zip(manager.paths, texts, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)  # A proxy's address can hold a password.
        path.write_text(text, encoding="utf-8")
    # The daemon may still be starting when a script's next command looks for the token.
    if not home.passphrase_hash.exists():
        ensure_user_token(home.user_token)
    manager.start()


def uninstall(manager: Manager) -> None:
    manager.stop()
    for path in manager.paths:
        path.unlink(missing_ok=True)


def _environment(home: Home) -> dict[str, str]:
    """Give what reviewers and checks need of this shell's, since a service starts with almost nothing."""
    carried = clean_environment(_WHERE_LOGINS_ARE)
    carried["PATH"] = os.pathsep.join(dict.fromkeys(filter(os.path.isabs, os.get_exec_path())))
    carried |= {"VERDICTD_HOME": str(home.root), **home.variables()}
    for name, value in carried.items():
        if not value.isprintable():
            raise SetupError(f"{name} holds a line break or another character that a service file cannot carry.")
    return {name: value for name, value in sorted(carried.items()) if name not in _SET_BY_THE_MANAGER}


def _template(name: str) -> str:
    return files("verdictd.systemd").joinpath(name).read_text(encoding="utf-8")


def _literal(text: str) -> str:
    return text.replace("%", "%%")


def _quoted(word: str) -> str:
    return '"' + _literal(word).replace("\\", "\\\\").replace('"', '\\"') + '"'


def _run(*argv: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    except OSError as error:
        return subprocess.CompletedProcess(argv, 127, "", f"{argv[0]}: {error.strerror}.")


def _must(*argv: str, fix: str = "") -> None:
    if (done := _run(*argv)).returncode:
        raise SetupError(f"`{shlex.join(argv)}` failed: {done.stderr.strip()}\n{fix}".strip())
