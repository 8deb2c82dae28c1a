"""An interactive bash on a real terminal, and someone who types into it."""

import fcntl
import os
import pty
import re
import signal
import struct
import subprocess
import termios
from contextlib import suppress

from verdictd.daemon.host.home import VERDICTD

PASSPHRASE = "correct horse é"
_PROMPT = re.compile(r"<exit (\d+)> \Z")
_QUESTION = re.compile(r"(passphrase[^\n]*:|\[Y/n\]:) \Z")


class Terminal:
    def __init__(self, env, cwd):
        self._line, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, 300, 0, 0))
        env = env | {"PS1": "<exit $?> ", "TERM": "dumb", "HISTFILE": os.devnull}
        argv = ["setsid", "--ctty", "bash", "--norc", "--noediting", "-i"]
        self.shell = subprocess.Popen(argv, env=env, cwd=cwd, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        self._read(())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.shell.send_signal(signal.SIGHUP)
        os.close(self._line)
        self.shell.wait()

    def run(self, line, *answers, exits=0):
        """All that the line printed. It must ask exactly as many questions as there are answers."""
        os.write(self._line, f"{line}\n".encode())
        screen, left = self._read(answers)
        assert (int(_PROMPT.search(screen)[1]), left) == (exits, []), screen
        return screen

    def _read(self, answers):
        screen, left = b"", list(answers)
        while not _PROMPT.search(text := screen.decode(errors="replace").replace("\r", "")):
            if _QUESTION.search(text):
                assert left, f"It asked one question too many:\n{text}"
                os.write(self._line, f"{left.pop(0)}\n".encode())
            screen += os.read(self._line, 65536)
        return text, left


def terminal_in(project, **env):
    """In the project's folder, with `verdictd` on PATH."""
    with suppress(FileExistsError):
        (project.folder / "bin").mkdir()
        (project.folder / "bin/verdictd").write_text(f'#!/bin/sh\nexec {" ".join(VERDICTD)} "$@"\n')
        (project.folder / "bin/verdictd").chmod(0o755)
    path = f"{project.folder}/bin:{project.daemon.env['PATH']}"
    return Terminal(project.daemon.env | {"PATH": path} | env, project.repo.path)


def choose_passphrase(project):
    """From then on, the project's `person` acts under a token of their own."""
    project.person_token = project.person.call("create_token", label="user", role="user")["token"]
    with terminal_in(project) as terminal:
        terminal.run("verdictd login", PASSPHRASE, PASSPHRASE)
    project.person.close()
    project.agent.close()
    project.connect()
